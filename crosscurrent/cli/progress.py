"""Shows how long work is going: a bar on a terminal, and an occasional line anywhere else."""

import sys
import threading
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tqdm import tqdm

from crosscurrent.cluster.observer import Observer
from crosscurrent.logs import counted, log
from crosscurrent.models.kernel_cache import compiled_kernels

if TYPE_CHECKING:
    from crosscurrent.actors.messages import RoundResult
    from crosscurrent.pipeline.progress import JobProgress

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_LOOKS, _SECONDS_OF_LOOKING = 2, 180
_NOTHING_IN_COMMON = "there are no topics, as the documents have too few words in common. More of them may help."
_WHY_NO_TOPICS = {
    "no usable words": "there are no topics, as the texts are empty, or hold only numbers, symbols, links and stop "
    "words. If the wrong column was read, name the right one with --set fields.text=NAME."
}


class ProgressBar(Observer):
    def __init__(self) -> None:
        self.bar = tqdm(unit=" documents", leave=False, disable=not sys.stderr.isatty(), dynamic_ncols=True)
        self.last_line, self.last_time = "", 0.0
        self.layouts: set[str] = set()  # already shown
        self.closed = threading.Event()
        threading.Thread(target=self._show_compiling, args=[time.time()], daemon=True).start()

    def show(self, done: int, total: int | None = None, note: str = "") -> None:
        self.bar.total, self.bar.n = total, done
        self.bar.set_postfix_str(note)
        line = f"{done:,}" + (f" of {total:,}" if total else "") + " documents" + (f", {note}" if note else "")
        if self.bar.disable and line != self.last_line and time.monotonic() - self.last_time > _SECONDS_BETWEEN_LINES:
            log.info(line)
            self.last_line, self.last_time = line, time.monotonic()

    def on_round(self, result: "RoundResult", progress: "JobProgress") -> None:
        for line in {line for state in progress.shards.values() for line in state.health.layouts} - self.layouts:
            log.info("%s", line)
            self.layouts.add(line)
        lag = sum(state.health.lag or 0 for state in progress.shards.values())
        self.show(progress.total_documents, note=f"{lag:,} waiting" if lag else "")

    def close(self) -> None:
        self.closed.set()
        self.bar.close()

    def _show_compiling(self, began: float) -> None:
        """Say how many kernels have been compiled. Any process may compile them, so their cache is watched."""
        shown = 0
        while not self.closed.wait(_SECONDS_BETWEEN_LOOKS) and time.time() - began < _SECONDS_OF_LOOKING:
            if (compiled := len(compiled_kernels(since=began))) > shown:
                shown = compiled
                self.show(
                    self.bar.n, self.bar.total, f"compiling for this machine, once: {counted(shown, 'kernel')} done"
                )


def summarise(output: str) -> None:
    """Log what a run holds, and anything about it that needs attention."""
    from crosscurrent.query import health, topics
    from crosscurrent.query.analysis import Latest

    analysis = Latest(output).analysis()
    summary, snapshot = topics.summarise(analysis), analysis.snapshot
    log.info("%s holds %s.", output, summary)
    if summary.documents and not analysis.catalogue.entries:
        log.warning("%s", _WHY_NO_TOPICS.get(health.usual_reason_for_no_topic(analysis), _NOTHING_IN_COMMON))
    if announced := health.announced_stories(analysis):
        log.info("Stories announced: %s.", f"{announced:,}")
    if namesakes := _near_namesakes(snapshot.manifest.progress.documents):
        more = f" The same goes for {counted(len(namesakes) - 1, 'more name')}." if namesakes[1:] else ""
        names = " and ".join(map(repr, namesakes[0]))
        log.warning("%s count as different sources. If they are one, spell it one way.%s", names, more)
    for count, reason, position, detail in health.rejects_by_reason(analysis):
        log.warning("%s in `rejects` as %s, such as %s: %s", counted(count, "record"), reason, position, detail)
    for name, status in snapshot.manifest.progress.inputs.items():
        if status.error:
            log.warning("%s is failing: %s", name, status.error)
        if status.lost:
            log.warning("%s of %s expired or vanished before being read", counted(status.lost, "record"), name)


def _near_namesakes(sources: Iterable[str]) -> list[list[str]]:
    """Return the groups of names that differ only in case, width, spaces or punctuation."""
    alike = defaultdict(list)
    for source in sorted(sources):
        alike["".join(filter(str.isalnum, unicodedata.normalize("NFKC", source).casefold()))].append(source)
    return [names for names in alike.values() if len(names) > 1]
