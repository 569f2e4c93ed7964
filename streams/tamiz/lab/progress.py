"""How the lab's long tasks say how far they are."""

from collections.abc import Callable

Report = Callable[[float], None]  # takes the share that is done


def unreported(share_done: float) -> None:
    """For a caller that shows no progress."""


def stage(report: Report, start: float, end: float) -> Report:
    """For a part of the work, which goes from one share of the whole to another."""
    return lambda share_done: report(start + (end - start) * share_done)
