"""The paper's retrieval experiment: 1,000 queries against a million sentences.

python benchmarks/search.py saved_models/books CORPUS

The index is written to a temporary folder, and takes 4 bytes for each dimension of each sentence.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import skipthought_tf

TOP = 10


def peak_gigabytes() -> float:
    """Return the peak resident memory so far, mapped pages included."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def draw_queries(corpus: Path, count: int) -> list[str]:
    held_out = skipthought_tf.Corpus.open(corpus).split("validation")
    rows = np.random.default_rng(0).permutation(len(held_out))[:count]
    return [held_out.text(row) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time indexing and searching.")
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="a prepared corpus")
    parser.add_argument("--sentences", type=int, default=1_000_000, metavar="N")
    parser.add_argument("--queries", type=int, default=1000, metavar="N")
    parser.add_argument("--approximate", action="store_true", help="also time the vector index")
    arguments = parser.parse_args()

    encoder = skipthought_tf.load(arguments.model)
    queries = draw_queries(arguments.corpus, arguments.queries)
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        index = skipthought_tf.SearchIndex.build(
            encoder,
            arguments.corpus,
            Path(scratch) / "index",
            limit=arguments.sentences,
            approximate=arguments.approximate,
        )
        print(
            f"Indexed {len(index):,} sentences of {encoder.dimension:,} dimensions "
            f"in {time.perf_counter() - start:,.1f} s"
        )
        results = []
        for exact in (True, False) if arguments.approximate else (True,):
            start = time.perf_counter()
            results.append(index.search(queries, TOP, exact=exact))
            middle = time.perf_counter()
            index.search(queries[0], TOP, exact=exact)
            print(
                f"{'Exact' if exact else 'Approximate'} search: {len(queries):,} queries in "
                f"{middle - start:,.1f} s, one more in {time.perf_counter() - middle:.2f} s"
            )
    print(f"Peak resident memory: {peak_gigabytes():.2f} GB")
    if arguments.approximate:
        recall = [
            np.mean([hit[:2] in {each[:2] for each in rough} for hit in true])
            for true, rough in zip(*results, strict=True)
        ]
        print(f"Approximate search finds {np.mean(recall):.1%} of the exact top {TOP}")

    for query, hits in zip(queries[:8], results[0], strict=False):
        print(f"\n{query}")
        for hit in [hit for hit in hits if hit.text != query][:3]:
            print(f"  {hit.score:.3f}  {hit.text}  [{hit.document_id}]")


if __name__ == "__main__":
    main()
