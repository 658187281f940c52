"""Times contestants in turns, since a machine's speed wanders, and prints the rows of one table."""

import statistics
import time
from collections.abc import Callable, Mapping

HEADER = "| Task | Input | This package | Peer | Ratio |\n|---|---|---|---|---|"
SIZES = ("small", "large")


def seconds_of(work: Callable[[], object]) -> float:
    """Return how long a call takes."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(timers: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Return the median of the seconds that each contestant's timer returns."""
    turns = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: statistics.median(turn[name] for turn in turns) for name in timers}


def print_row(task: str, given: str, ours: float, peer: float) -> None:
    """Print both times, and our speed as a multiple of the peer's."""
    times = (f"{each:.1f} s" if each >= 10 else f"{1000 * each:,.0f} ms" for each in (ours, peer))
    print("|", " | ".join([task, given, *times, f"{peer / ours:.1f}"]), "|", flush=True)
