"""Fine-tunes the vectors on positive pairs, so that their cosine ranks the right answers first."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.narrowing import narrow, write_back
from skipthought_tf.finetuning.fine_tuning import CLIP_NORM, TuningSettings, fine_tune
from skipthought_tf.finetuning.gain import measure_gain
from skipthought_tf.finetuning.known_pairs import Known
from skipthought_tf.models.matching import Anchor, Matches, Matching
from skipthought_tf.scoring.datasets.collection import Collection, JudgedQuery
from skipthought_tf.scoring.metrics import Outcome
from skipthought_tf.scoring.protocols.document_retrieval import DocumentRetrieval

logger = logging.getLogger(__name__)

METRIC = "ndcg10"


def train_on_pairs(
    bundle: Bundle, known: Known, settings: TuningSettings, state: Path
) -> dict[str, Any]:
    """Change the bundle's weights in place. Return the facts for the card."""
    whole, documents = known.collection, known.collection.documents
    logger.info(f"Ranking {len(documents):,} documents for {len(whole.queries):,} queries")
    ranking, test = _ranking(whole, bundle), whole.with_queries(known.test)
    anchors = [_anchor(whole.queries[row], ranking[row], len(documents)) for row in known.train]
    anchors = [anchor for anchor in anchors if anchor.answers]
    # Each check ranks only the documents that were close, and those that training pulls closer.
    answers = {row for anchor in anchors for row in anchor.answers}
    validation = _among(
        whole.with_queries(known.validation), {*ranking[known.validation].flat, *answers}
    )

    rows = answers.union(*(anchor.negatives for anchor in anchors))
    seen = [*(each.text for each in whole.queries), *(documents[row] for row in rows)]
    working = Bundle(narrow(bundle.model, [*seen, *validation.documents]))
    model = Matching(working.model, clip_norm=CLIP_NORM)
    rate = settings.learning_rate * min(part.rate_factor for part in model.learners())

    def validate() -> float:
        outcome = _outcome(validation, _ranking(validation, working, quiet=True))
        return outcome.measure(np.arange(outcome.size))[METRIC]

    batches = Matches(anchors, documents, settings.batch_size, settings.seed)
    chosen, steps = fine_tune(
        model, batches, validate, replace(settings, learning_rate=rate), state
    )
    write_back(working.model, bundle.model)

    after = _ranking(whole.with_queries([*known.test, *known.validation]), bundle)
    before, cut = ranking[[*known.test, *known.validation]], len(known.test)
    familiar = whole.with_queries(known.validation)
    scores = measure_gain(_outcome(familiar, before[cut:]), _outcome(familiar, after[cut:]), METRIC)
    return {
        "documents": len(documents),
        "training_rows": len(known.train),
        "validation_rows": len(known.validation),
        "test_rows": len(known.test),
        "steps": steps,
        "chosen_step": chosen,
        "validation_gain": scores["gain"],
        **measure_gain(_outcome(test, before[:cut]), _outcome(test, after[:cut]), METRIC),
    }


def _ranking(collection: Collection, bundle: Bundle, quiet: bool = False) -> np.ndarray:
    return DocumentRetrieval(collection, None).rank_by_cosine(bundle, quiet=quiet)


def _outcome(collection: Collection, ranking: np.ndarray) -> Outcome:
    return DocumentRetrieval(collection, None).outcome(ranking)


def _anchor(query: JudgedQuery, ranked: np.ndarray, documents: int) -> Anchor:
    answers = [row for row in query.gains if row < documents]
    negatives = [row for row in ranked.tolist() if row >= 0 and row not in query.gains]
    return Anchor(query.text, answers, negatives, query.own_row)


def _among(collection: Collection, rows: set[int]) -> Collection:
    """Return the same queries over a smaller collection: these rows and the queries' answers."""
    rows = rows.union(*(query.gains for query in collection.queries))
    # An answer that the collection lacks has a row past its end, and keeps one.
    places = {row: place for place, row in enumerate(sorted(row for row in rows if row >= 0))}
    return Collection(
        [collection.documents[row] for row in places if row < len(collection.documents)],
        [
            JudgedQuery(
                query.text,
                {places[row]: gain for row, gain in query.gains.items()},
                None if query.own_row is None else places.get(query.own_row),
            )
            for query in collection.queries
        ],
    )
