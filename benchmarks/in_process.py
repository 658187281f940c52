"""What no command reports: latency, and the input pipeline.

It also writes the real batches that the peers read.

python benchmarks/in_process.py CORPUS MODEL BATCHES.npz
"""

import json
import sys

import numpy as np
from workload import BATCH_SIZE, SHORT_SENTENCE, latency, rate

import skipthought_tf as st

_PEER_BATCHES, _PIPELINE_BATCHES = 48, 1000


def main(corpus_path: str, model: str, batches_path: str) -> None:
    corpus, config = st.Corpus.open(corpus_path), st.preset("bi-T-skip")
    dataset = st.make_dataset(corpus, st.make_vocabulary(corpus, config), config).repeat()
    batches = list(dataset.take(_PEER_BATCHES).as_numpy_iterator())
    ids = np.stack([batch["ids"] for batch in batches])
    targets = np.stack([batch["targets"][:, 0] for batch in batches])
    np.savez(batches_path, ids=ids, targets=targets)

    iterator, encoder = iter(dataset), st.load(model)
    measured = {
        "words": float((ids > 0).sum(axis=2).mean()),
        "target_words": float((targets > 0).sum(axis=2).mean()),
        "pipeline": rate(lambda _: next(iterator), range(_PIPELINE_BATCHES), BATCH_SIZE),
        **latency(lambda: encoder.encode([SHORT_SENTENCE])),
    }
    print(json.dumps(measured))


if __name__ == "__main__":
    main(*sys.argv[1:])
