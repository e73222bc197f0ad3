"""Two sources' versions of a story, side by side."""

from dataclasses import dataclass

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import Document, Selection, latest_documents
from crosscurrent.query.word_counts import count_words

_REPORTS = 200  # of each source, the latest
_COUNTED_WORDS, _WORDS = 60, 12


@dataclass(frozen=True)
class Version:
    source: str
    reports: list[Document]  # in order of time
    own_words: list[str]  # its most telling, of those that are in none of the other source's reports


def compare_versions(analysis: Analysis, story: int, source: str, against: str) -> list[Version]:
    """Return what each of two sources wrote of a story."""
    reports = {name: latest_documents(analysis, Selection(story=story, source=name), _REPORTS) for name in (source, against)}
    texts = {name: " ".join(f"{one.title or ''} {one.text}" for one in own).casefold() for name, own in reports.items()}
    whole = Selection(story=story)
    words = count_words(analysis, {whole: list(reports)}, _COUNTED_WORDS).get(whole, {})
    return [
        Version(name, reports[name][::-1], [w for w in words.get(name, {}) if w.casefold() not in texts[other]][:_WORDS])
        for name, other in ((source, against), (against, source))
    ]
