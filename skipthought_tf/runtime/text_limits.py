"""How much of a text an export reads, and saying so when it reads less than the whole."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

from skipthought_tf.text.wordpiece import MAX_BYTES

logger = logging.getLogger(__name__)


class TextLimits(NamedTuple):
    """The tokenizer ignores whatever follows either limit."""

    tokens: int
    bytes: int

    @classmethod
    def of(cls, spelling: Mapping[str, Any]) -> Self:
        """Return the limits that an export's `spelling` states."""
        rules = spelling.get("rules") or {"max_bytes": MAX_BYTES, **spelling}  # Or a transformer's.
        return cls(rules["max_tokens"], rules["max_bytes"])


_CUTS: ContextVar[Counter[TextLimits] | None] = ContextVar("cuts", default=None)


@contextmanager
def one_job() -> Iterator[Counter[TextLimits]]:
    """Treat a block's calls to `encode` as one job.

    They show no progress bar of their own, and one warning at the end counts the texts they cut.
    """
    if (cuts := _CUTS.get()) is not None:
        yield cuts
        return
    cuts = Counter()
    outside = _CUTS.set(cuts)
    try:
        yield cuts
    finally:
        _CUTS.reset(outside)
    for limits, count in (+cuts).items():
        logger.warning(
            f"{count:,} {'text' if count == 1 else 'texts'} reached the model's limit of "
            f"{limits.tokens:,} tokens or {limits.bytes:,} bytes. What follows it is cut."
        )


def within_job() -> bool:
    """Tell whether a `one_job` block is open."""
    return _CUTS.get() is not None
