"""Timing work side by side, and printing the results."""

import resource
from collections.abc import Callable, Iterable, Sequence
from statistics import median
from typing import TypeVar

Result = TypeVar("Result")


def cpu_seconds() -> float:
    """Used by this process and its finished children. Unlike the clock, it hardly depends on what else is running."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The median CPU seconds of some runs, and the last one's result."""
    seconds = []
    for _ in range(repeats):
        started = cpu_seconds()
        result = work()
        seconds.append(cpu_seconds() - started)
    return median(seconds), result


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row at a time, so that a long benchmark shows its progress."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
