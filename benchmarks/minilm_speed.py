"""all-MiniLM-L6-v2's speed on sentences, in float32 PyTorch and in int8 under ONNX Runtime.

python benchmarks/minilm_speed.py SENTENCES.txt
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from minilm import BATCH_SIZE, MiniLM
from minilm_int8 import Int8MiniLM
from workload import SHORT_SENTENCE, latency, rate

_SENTENCES = 2048


def main(path: str) -> None:
    # Sorted by length, as sentence-transformers does.
    lines = sorted(Path(path).read_text("utf-8").split("\n")[:_SENTENCES], key=len)

    def batches(size: int) -> list[list[str]]:
        return [lines[start : start + size] for start in range(0, len(lines), size)]

    exact, shared, each = MiniLM(), Int8MiniLM(), Int8MiniLM(threads=1)
    with ThreadPoolExecutor(os.cpu_count()) as cores:
        # The best of: all cores on each batch, and a batch on each core.
        int8 = max(
            rate(work, [batches(size)[:2], batches(size)], len(lines))
            for size in (8, BATCH_SIZE)
            for work in (
                lambda every: list(map(shared.token_states, every)),
                lambda every: list(cores.map(each.token_states, every)),
            )
        )
    float32 = rate(exact.mean_states, [lines[:BATCH_SIZE], *batches(BATCH_SIZE)], BATCH_SIZE)
    measured = {
        "float32 PyTorch": {
            "encode": float32,
            **latency(lambda: exact.mean_states([SHORT_SENTENCE])),
        },
        "int8 ONNX Runtime": {"encode": int8, **latency(lambda: shared.vector_of(SHORT_SENTENCE))},
    }
    print(json.dumps(measured))


if __name__ == "__main__":
    main(sys.argv[1])
