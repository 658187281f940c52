"""nDCG@10 of the search preset on validation queries, with one thing taken out of its vector.

python benchmarks/retrieval_ablation.py DATA/scifact=MODEL DATA/codiesp-es=OTHER_MODEL
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

import skipthought_tf
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.scoring.datasets.collection import read_beir
from skipthought_tf.scoring.protocols.document_retrieval import DocumentRetrieval


def columns_of(bundle: Bundle, columns: slice) -> Any:
    return SimpleNamespace(encode=lambda texts: bundle.encode(texts)[:, columns])


def variants(model: Path) -> Iterator[tuple[str, Any]]:
    bundle = Bundle.restore(model)
    bag = bundle.model.parts[0].encoder
    yield "Whole", bundle
    yield "Untrained", skipthought_tf.model_baselines(model)["untrained"]
    yield "Only the learnt half", columns_of(bundle, slice(bag.width))
    yield "Only the hashed half", columns_of(bundle, slice(bag.width, -1))
    yield "Without the length", columns_of(bundle, slice(-1))
    for name, table, value in (("emphasis", bag.terms.emphasis, 1), ("pairs", bag.terms.pairs, 0)):
        before = table.numpy()
        table.assign(np.full_like(before, value))
        yield f"Without {name}", bundle
        table.assign(before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="FOLDER=MODEL")
    columns: dict[str, dict[str, float]] = {}
    for run in parser.parse_args().runs:
        folder, model = map(Path, run.split("=", 1))
        task = DocumentRetrieval(read_beir(folder, "validation"), None)
        columns[folder.name] = {}
        for name, encoder in variants(model):
            ((_, ranking),) = task.rankings(encoder, {}, bm25=False)
            columns[folder.name][name] = 100 * task.measure(ranking)["ndcg10"].mean()
    print(pd.DataFrame(columns).round(1).to_string())


if __name__ == "__main__":
    main()
