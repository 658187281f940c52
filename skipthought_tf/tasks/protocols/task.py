"""The interface between a task and the code that runs it."""

from collections.abc import Sequence
from typing import Protocol

from skipthought_tf.tasks.metrics import Outcome
from skipthought_tf.tasks.representations import Representation


class Task(Protocol):
    """Examples, already split, and the protocol that scores a representation on them."""

    @property
    def protocol(self) -> str:
        """One sentence for the report."""

    @property
    def sentences(self) -> Sequence[str]:
        """Every sentence that `run` needs a vector for."""

    def run(self, representation: Representation) -> Outcome: ...
