"""Whether "who had it first" and each source's wording are true, on streams whose stories are labelled.

A topic or a story is judged if at least half of its labelled documents share one label.
"""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.story_streams import STREAMS, argument_parser
from benchmarks.timing import print_table
from crosscurrent.query import arrivals, stories, trends
from crosscurrent.query.analysis import Analysis, Latest
from crosscurrent.query.documents import Document
from crosscurrent.query.wording import FEWEST_FOR_WORDING
from harness.jobs import command_line

ZONES = ("UTC", "America/Los_Angeles", "Asia/Shanghai")
FEWEST_DOCUMENTS = 8


def fitted_run(stream: Path, folder: Path) -> Path:
    """Return the stream's run in the folder, fitting it first if it is not there."""
    if not (path := folder / stream.name.partition(".")[0]).exists():
        subprocess.run(command_line("fit", stream, "--out", path, "--batch-size", "200"), check=True)
    return path


def labelled_documents(analysis: Analysis, stream: Path) -> pd.DataFrame:
    """In order of time."""
    labels = pd.read_json(stream, lines=True, dtype=False).rename(columns={"story": "label"})[["id", "label"]]
    stored = analysis.snapshot.execute("SELECT id, source, topic, story FROM documents ORDER BY time, number").df()
    return stored.merge(labels, on="id").dropna(subset="label")


def judged_groups(documents: pd.DataFrame, level: str) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each with the column `belongs`: whether a document has the group's main label."""
    for group, own in documents.groupby(level):
        belongs = own.label == own.label.mode()[0]
        if len(own) >= FEWEST_DOCUMENTS and belongs.mean() >= 0.5:
            yield int(group), own.assign(belongs=belongs)


def named_firsts(analysis: Analysis, level: str, groups: Sequence[int]) -> Sequence[Document | None]:
    if level == "topic":
        return [first for _, first in arrivals.topic_arrivals(analysis, [(topic, None) for topic in groups])]
    return [story.first_report for story in stories.describe_stories(analysis, groups).values()]


def score_firsts(
    analysis: Analysis, documents: pd.DataFrame, level: str, only_sure: bool = False
) -> tuple[object, ...]:
    """The earliest document is on the story exactly when it is the right answer, so it has one figure."""
    groups, rows = dict(judged_groups(documents, level)), []
    if only_sure:
        described = stories.describe_stories(analysis, groups)
        groups = {story: own for story, own in groups.items() if described[story].first_standing != "unsure"}
    for own, first in zip(groups.values(), named_firsts(analysis, level, list(groups)), strict=True):
        if first and first.id in set(own.id):  # or else it has no label
            right = own[own.belongs]
            rows.append((own.belongs.iloc[0], first.id in set(right.id), first.id == right.id.iloc[0]))
    return len(rows), *(f"{share:.0%}" for share in pd.DataFrame(rows).mean())


def score_agreement(run: Latest) -> tuple[str, str]:
    """New topics whose burst names their page's first source; and bursting ones that name the same in every zone."""
    new, leaders = [], []
    for zone in ZONES:
        analysis = run.analysis(zone)
        found = trends.list_bursts(analysis)
        pages = named_firsts(run.analysis(), "topic", [rise.topic for rise in found])
        for rise, page in zip(found, pages, strict=True):
            if rise.kind == "new":
                new.append(rise.first_document.source == page.source)
            else:
                leaders.append((zone, rise.topic, rise.start.start.timestamp(), rise.last.end.timestamp(), rise))
    pairs = [
        first.first_document.source == second.first_document.source
        for zone, topic, start, end, first in leaders
        for other_zone, other_topic, other_start, other_end, second in leaders
        if zone < other_zone and topic == other_topic and start < other_end and other_start < end
    ]
    return f"{sum(new)} of {len(new)}", f"{sum(pairs)} of {len(pairs)}"


def score_wording(analysis: Analysis, documents: pd.DataFrame) -> tuple[str, str]:
    """Of the stored lists of words that are shown, and of those withheld: how many come from strays alone."""
    stored = set(analysis.snapshot.execute("SELECT topic, source FROM topic_words WHERE source IS NOT NULL").fetchall())
    misplaced: dict[bool, list[bool]] = {True: [], False: []}
    for topic, own in judged_groups(documents, "topic"):
        for source, theirs in own.groupby("source"):
            if (topic, source) in stored:
                misplaced[analysis.totals[topic][source] >= FEWEST_FOR_WORDING].append(not theirs.belongs.any())
    shown, withheld = (f"{sum(own)} of {len(own)}" for own in misplaced.values())
    return shown, withheld


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which to fit each stream once, and find it again")
    arguments = parser.parse_args(argv)
    firsts, others = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for name in STREAMS:
            stream = arguments.streams / f"{name}.jsonl.gz"
            run = Latest(fitted_run(stream, arguments.keep or Path(scratch)))
            documents = labelled_documents(run.analysis(), stream)
            firsts += [(name, level, *score_firsts(run.analysis(), documents, level)) for level in ("topic", "story")]
            firsts.append((name, "story, if sure", *score_firsts(run.analysis(), documents, "story", only_sure=True)))
            others.append((name, *score_agreement(run), *score_wording(run.analysis(), documents)))
    print_table(("", "", "judged", "the earliest is on the story", "ours is", "ours is the earliest that is"), firsts)
    header = ("", "new topics agree with their page", "rises agree across zones", "strays' words shown", "withheld")
    print_table(header, others)


if __name__ == "__main__":
    main()
