"""Measure whether training a base would beat keeping it frozen, on validation queries.

python benchmarks/base_training.py DATA/scifact=MODEL DATA/faq-covid=OTHER_MODEL [--cache FILE]

Each MODEL is a search model with a base. The base is trained on the collection's cloze task, and
then takes the mean of its trained and its original weights. Its share stays as it was.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
from parents import Vectors, cached, own_part
from scipy.stats import bootstrap
from search_quality import dated

import skipthought_tf as st
from skipthought_tf.export.base_onnx import write_onnx
from skipthought_tf.models.transformer.batches import cloze_dataset
from skipthought_tf.runtime.base import open_session
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.scoring.datasets.collection import Collection
from skipthought_tf.scoring.protocols.document_retrieval import DEPTH, DocumentRetrieval
from skipthought_tf.scoring.protocols.index_ranking import indexed
from skipthought_tf.text.wordpiece import Role

STEPS, BATCH_SIZE, PIECES, LEARNING_RATE = 60, 32, 64, 3e-5


def with_trained_base(model: st.SentenceEncoder, documents: Sequence[str]) -> Vectors:
    """Return the model's vectors with the trained base, in int8, in the frozen one's place."""
    keras.utils.set_random_seed(0)
    backbone = st.load_backbone(f"hf://{model.card.base['name']}", trainable=True)
    config = st.preset("search", batch_size=BATCH_SIZE, max_length=PIECES)
    batches = cloze_dataset([[text] for text in documents], backbone.vocabulary, config)
    original, cloze = backbone.get_weights(), st.Cloze(backbone)
    cloze.compile(keras.optimizers.AdamW(LEARNING_RATE))
    start = time.process_time()
    cloze.fit(batches.repeat(), steps_per_epoch=10, epochs=STEPS // 10, verbose=2)
    print(f"Training took {time.process_time() - start:.0f} CPU seconds")
    backbone.set_weights(
        [(a + b) / 2 for a, b in zip(original, backbone.get_weights(), strict=True)]
    )
    with tempfile.TemporaryDirectory() as scratch:
        write_onnx(backbone.parts[0].encoder, Path(scratch, "base.onnx"), int8=True)
        run = open_session(Path(scratch, "base.onnx"))
    base, known = model.onnx_base, dict[bytes, np.ndarray]()
    assert base

    def embed(ids: np.ndarray) -> np.ndarray:
        if (key := ids.tobytes()) not in known:
            known[key] = run(ids)
        return known[key]

    def joined(texts: Sequence[str], role: Role) -> np.ndarray:
        trained = unit_rows([embed(base.token_ids(text, role)) for text in texts])
        own = own_part(model, texts, role)
        return np.hstack([(1 - base.share) ** 0.5 * own, base.share**0.5 * trained])

    return Vectors(joined)


def per_query(
    collection: Collection, model: st.SentenceEncoder, encoder: st.SentenceEncoder | Vectors
) -> dict[str, np.ndarray]:
    """Return each query's nDCG@10, by the vector and by the index."""
    task = DocumentRetrieval(collection, None)
    by_cosine = task.rank_by_cosine(encoder)
    with indexed(collection, model, encoder) as index:
        rankings = {"The served vector": by_cosine, "The index": index.ranking(DEPTH)}
    return {name: 100 * task.measure(each)["ndcg10"] for name, each in rankings.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="FOLDER=MODEL")
    parser.add_argument("--cache", type=Path, metavar="FILE", help="keeps the base's vectors")
    arguments = parser.parse_args()
    for folder, _, path in (run.partition("=") for run in arguments.runs):
        collection, model = dated(Path(folder), "validation"), st.load(path)
        with cached(model, arguments.cache):
            frozen = per_query(collection, model, model)
            trained = per_query(collection, model, with_trained_base(model, collection.documents))
        for name, before in frozen.items():
            gains = trained[name] - before
            low, high = bootstrap([gains], np.mean, method="percentile", rng=0).confidence_interval
            print(
                f"{Path(folder).name}, {name}: frozen {before.mean():.1f}, trained "
                f"{trained[name].mean():.1f}, gain {gains.mean():+.1f} ({low:+.1f} to {high:+.1f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
