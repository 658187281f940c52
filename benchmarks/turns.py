"""Times contestants in turns, since a machine's speed wanders, and prints the rows of one table."""

import statistics
from collections.abc import Callable, Sequence

HEADER = "| Task | Input | This package | Peer | Ratio |\n|---|---|---|---|---|"
SIZES = ("small", "large")


def in_turns(timers: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Return the median of the seconds that each contestant's timer returns."""
    turns = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*turns, strict=True)]


def print_row(task: str, given: str, ours: float, peer: float) -> None:
    """Print both times, and our speed as a multiple of the peer's."""
    times = (f"{each:.1f} s" if each >= 10 else f"{1000 * each:,.0f} ms" for each in (ours, peer))
    print("|", " | ".join([task, given, *times, f"{peer / ours:.1f}"]), "|", flush=True)
