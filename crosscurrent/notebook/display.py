"""The methods that `Run` and the estimators share. matplotlib is loaded only when one of them plots."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from crosscurrent.query.analysis import Analysis
from crosscurrent.store.snapshot import Snapshot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Displayable:
    def _displayed(self) -> Snapshot:
        raise NotImplementedError

    def _repr_html_(self) -> str | None:
        from crosscurrent.notebook.summary import summary

        return summary(Analysis(self._displayed()), repr(self))

    def plot_words(self, topics: Sequence[int] | int = 8, words: int = 8) -> "Figure":
        """Draw a bar chart of each topic's key words.

        Args:
            topics: Topic ids, or how many of the largest to show.
            words: Key words a topic.
        """
        from crosscurrent.notebook import plots

        return plots.words(Analysis(self._displayed()), topics, words)

    def plot_timeline(self, topics: Sequence[int] | int = 6) -> "Figure":
        """Draw each topic's documents over time, or over rounds if they have no times.

        Args:
            topics: Topic ids, or how many of the largest to show.
        """
        from crosscurrent.notebook import plots

        return plots.timeline(Analysis(self._displayed()), topics)

    def plot_sources(self, topics: Sequence[int] | int = 20, sources: int = 12) -> "Figure":
        """Draw a heat map of the share of each source's documents that each topic holds.

        Args:
            topics: Topic ids, or how many of the largest to show.
            sources: How many of the largest sources to show. Those with under 30 documents are left out.
        """
        from crosscurrent.notebook import plots

        return plots.sources(Analysis(self._displayed()), topics, sources)

    def plot_tree(self, topics: Sequence[int] | int = 40) -> "Figure":
        """Draw the order in which the model joins topics into themes. Each theme has a colour.

        Args:
            topics: Topic ids, or how many of the largest to show.
        """
        from crosscurrent.notebook import plots

        return plots.tree(Analysis(self._displayed()), topics)

    def plot_map(self, topics: Sequence[int] | int = 60) -> "Figure":
        """Draw topics as circles, near one another if they share key words or a theme. Area shows documents.

        Args:
            topics: Topic ids, or how many of the largest to show.
        """
        from crosscurrent.notebook import plots

        return plots.topic_map(Analysis(self._displayed()), topics)
