"""A run's results, from Python."""

from crosscurrent.results.run import Run, open_run

__all__ = ["Run", "open_run"]
