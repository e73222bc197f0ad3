"""Two sources' versions of a story, side by side."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import Document, Selection, latest_documents
from crosscurrent.query.question import frame, question
from crosscurrent.query.stories import describe_story
from crosscurrent.store.texts import tokenizer_of

_REPORTS = 200  # of each source, the latest
_CHARACTERS = 5_000  # of a report
_WORDS = 12


@dataclass(frozen=True)
class Version:
    source: str
    reports: list[Document]  # in order of time
    own_words: list[str]  # its most used, of those that are in none of the other source's reports


def _report_rows(analysis: Analysis, sides: list[Version]) -> pd.DataFrame:
    return frame((vars(report) for side in sides for report in side.reports), "source id time title text url")


@question("versions", _report_rows)
def compare_versions(analysis: Analysis, story: int, source: str, against: str) -> list[Version]:
    """Set two sources' reports of a story side by side, with the words that only one of them uses.

    Args:
        against: The other source.
    """
    story = describe_story(analysis, story).story
    reports = {
        name: latest_documents(analysis, Selection(story=story, source=name), _REPORTS) for name in (source, against)
    }
    texts = {name: [f"{one.title or ''}\n{one.text[:_CHARACTERS]}" for one in own] for name, own in reports.items()}
    words = {name: _words(analysis, own) for name, own in texts.items()}
    return [
        Version(
            name, reports[name][::-1], [word for key, word in words[name].items() if key not in words[other]][:_WORDS]
        )
        for name, other in ((source, against), (against, source))
    ]


def _words(analysis: Analysis, texts: list[str]) -> dict[int, str]:
    """Return the spellings of the texts' words by their hashes, the most used first."""
    tokens = tokenizer_of(analysis.snapshot).tokenize(texts)
    return {int(tokens.words[n]): tokens.spellings[n] for n, _ in Counter(tokens.indices.tolist()).most_common()}
