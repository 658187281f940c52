"""The weights of the ranking signals, and fitting them to queries with known answers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from skipthought_tf.runtime.sentence_encoder import SentenceEncoder

Weights: TypeAlias = Mapping[str, float]

# A few words; a sentence or so; a long text that asks for something; and a document that may have
# duplicates.
KINDS = ("query", "long_query", "question", "report")
# By what the model was trained on, and then by the kind of query. docs/retrieval.md says how they
# were fitted. That of `alone` is set to outweigh all.
WEIGHTS: dict[str, dict[str, Weights]] = {
    "documents": {
        "query": {"cosine": 16.0, "letters": 0.6, "pairs": 1.2, "alone": 20.0},
        "long_query": {
            "cosine": 16.0,
            "letters": 0.3,
            "pairs": 0.4,
            "alone": 20.0,
            "headline": 1.0,
        },
        "question": {"cosine": 16.0, "letters": 0.1, "headline": 0.5, "crowding": -4.0},
        "report": {"cosine": 13.4, "headline": 5.4, "crowding": -6.6, "gap": -0.35},
    },
    "sentences": {
        "query": {"cosine": 4.0, "letters": 1.15, "pairs": 1.0, "alone": 20.0},
        "report": {"cosine": 2.8, "letters": 0.39, "headline": 4.7, "crowding": -3.8, "gap": -0.42},
    },
}
_COSINES = ("cosine", "crowding")
# A set without weights for a kind uses those of another, as earlier releases did.
_SUBSTITUTES = {"long_query": "query", "question": "report"}


def weights_of(model: SentenceEncoder, kind: str) -> Weights:
    """Return the weights that `finetune` fitted for a kind of query, or else the default ones."""
    default = WEIGHTS["documents" if model.reads_documents else "sentences"]
    names = kind, _SUBSTITUTES.get(kind, kind)
    weights = next(each[n] for each in (model.card.ranking, default) for n in names if n in each)
    return with_base(weights, base_share(model))


def with_base(weights: Weights, share: float) -> Weights:
    """Return the weights for a base of this share. The model's own cosine counts as before."""
    return {
        name: each / (1 - share) if name in _COSINES else each for name, each in weights.items()
    }


def base_share(model: SentenceEncoder) -> float:
    """Return the share of the cosine that a model's base has, which is 0 if it has none."""
    return model.card.base.get("share", 0.0)


class Example(NamedTuple):
    """The signals of a query's candidates, as `[candidates, signals]`, and their relevance."""

    signals: np.ndarray
    gains: np.ndarray


def fit_weights(examples: Sequence[Example], default: Weights, l2: float) -> dict[str, float]:
    """Return the weights that minimise the cross-entropy of a softmax over the candidates.

    Args:
        default: The weights to start from, in the order of the examples' signals.
        l2: The L2 penalty on leaving them. It weighs about as much as this many queries.
    """
    # Importing these takes longer than a search does.
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    start = np.array([*default.values()])
    if not (examples := [each for each in examples if each.gains.any()]):
        return dict(default)
    deviation = np.concatenate([each.signals - each.signals.mean(axis=0) for each in examples]).std(
        0
    )
    deviation[deviation < 1e-6] = 1

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = l2 * change @ change, 2 * l2 * change
        for signals, gains in examples:
            logs, wanted = log_softmax(signals @ (start + change / deviation)), gains / gains.sum()
            total -= wanted @ logs
            gradient += (np.exp(logs) - wanted) @ signals / deviation
        return total, gradient

    change = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B").x
    return dict(zip(default, (start + change / deviation).round(4).tolist(), strict=True))
