"""Fits the weights of an index's ranking signals to known pairs."""

import logging
from typing import Any

from skipthought_tf.finetuning.known_pairs import Known
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.scoring.protocols.document_retrieval import DEPTH, DocumentRetrieval
from skipthought_tf.scoring.protocols.index_ranking import indexed, ranking_by
from skipthought_tf.scoring.representations import Encoder
from skipthought_tf.search.signal_weights import KINDS, Weights, fit_weights, weights_of

logger = logging.getLogger(__name__)

_L2_PENALTY = 20.0  # On the distance from the default weights.
_MOST_QUERIES = 2000


def tune_ranking(
    frozen: SentenceEncoder, tuned: Encoder | None, known: Known
) -> tuple[dict[str, Any], dict[str, Weights] | None]:
    """Return the facts for the card, and the fitted weights if they help the held-out queries.

    They are fitted with the frozen vectors, since the tuned ones have memorised the training pairs.
    """
    logger.info("Fitting the weights of the index's ranking")
    held_out = known.collection.with_queries([*known.test, *known.validation])
    with indexed(known.collection, frozen) as index:
        rows = known.train[:_MOST_QUERIES]
        training = [index.ask(known.collection.queries[row]) for row in rows]
        checks = [] if tuned else list(map(index.ask, held_out.queries))
    if tuned:
        with indexed(known.collection, frozen, tuned) as index:
            checks = list(map(index.ask, held_out.queries))

    default = {kind: weights_of(frozen, kind) for kind in KINDS}
    fitted: dict[str, Weights] = {
        kind: fit_weights(
            [each.example for each in training if each.kind == kind], weights, _L2_PENALTY
        )
        for kind, weights in default.items()
    }
    measure = DocumentRetrieval(held_out, None).measure
    rankings = (ranking_by(weights, checks, DEPTH) for weights in (default, fitted))
    before, after = (100 * float(measure(each)["ndcg10"].mean()) for each in rankings)
    record = {
        "rows": len(checks),
        "usual": before,
        "fitted": after,
        "is_kept": after > before,
    }
    return record, fitted if after > before else None
