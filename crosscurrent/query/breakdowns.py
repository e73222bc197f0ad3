"""Documents broken down by the tone of their passages, or by any attribute."""

from dataclasses import replace
from typing import Literal

import pandas as pd

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import source_index
from crosscurrent.query.documents import Selection, selected
from crosscurrent.query.filters.tone import TONE_LABEL, TONES
from crosscurrent.query.mentions import chosen_mentions
from crosscurrent.query.question import question
from crosscurrent.query.scores import TONE
from crosscurrent.query.splits import Split, TopicSplit, split_by

_SOURCES = 12


def split_by_tone(analysis: Analysis, selection: Selection | None = None) -> Split:
    """Count the selected documents by tone. As in a filter, a document counts under each tone that it has."""
    selection, periods = selection or Selection(), analysis.axis.periods
    largest = [source for source, _ in analysis.volume.most_common(_SOURCES)]
    counts = ", ".join(f"count(DISTINCT number) FILTER (label = '{tone}')" for tone in TONES)
    rows = analysis.snapshot.execute(
        f"""SELECT grouping(topic, place, period), coalesce(topic, place, period), count(DISTINCT number), {counts}
        FROM (SELECT number, topic, {TONE_LABEL} AS label FROM {chosen_mentions(analysis, selection.topic, None)})
        RIGHT JOIN (SELECT number, {source_index(largest)} AS place, {analysis.axis.column} AS period
                    FROM {selected(analysis, selection)}) USING (number)
        GROUP BY GROUPING SETS (topic, place, period, ()) ORDER BY 3 DESC, 2"""
    ).fetchall()

    def grouped(grouping: int) -> dict[int, tuple[int, dict[str, int]]]:
        """Return one grouping's rows. DuckDB sets a bit for each of topic, place and period not grouped by."""
        return {key: (size, dict(zip(TONES, own, strict=True))) for bits, key, size, *own in rows if bits == grouping}

    [(documents, values)], by_period = grouped(0b111).values(), grouped(0b110)
    return Split(
        attribute=TONE,
        numeric=False,
        documents=documents,
        values=values,
        filters={tone: f"{TONE}:{tone}" for tone in TONES},
        mean=None,
        topics=[
            TopicSplit(topic, analysis.entry(topic).name, size, own, None, None)
            for topic, (size, own) in grouped(0b011).items()
            if topic is not None
        ],
        sources={largest[place]: own for place, (_, own) in grouped(0b101).items() if place is not None},
        periods=periods,
        timeline={
            tone: [by_period[n][1][tone] if n in by_period else 0 for n in range(1, len(periods) + 1)] for tone in TONES
        },
    )


def _split_rows(analysis: Analysis, split: Split) -> pd.DataFrame:
    if split.per == "period":
        cells = (
            (period.start, value, documents[n])
            for n, period in enumerate(split.periods)
            for value, documents in split.timeline.items()
        )
        return pd.DataFrame(cells, columns=["start", "value", "documents"])
    ends = {"": "value", "_low": "low", "_high": "high"}
    estimates = [(name, end) for name in ("mean", "pull") for end in ends if split.numeric]
    rows = [
        [topic.topic, topic.name, topic.documents, *topic.values.values()]
        + [getattr(getattr(topic, name), ends[end], float("nan")) for name, end in estimates]
        for topic in split.topics
    ]
    values = (f"{split.attribute}={value}" for value in split.values)
    table = pd.DataFrame(rows, columns=["topic", "name", "documents", *values, *map("".join, estimates)])
    table.attrs = {"values": split.values, "mean": split.mean and vars(split.mean)}
    return table


@question("split_by", _split_rows)
def split_documents(
    analysis: Analysis,
    by: str = "source",
    *,
    selection: Selection,
    per: Literal["topic", "period"] = "topic",
    order: Literal["down", "up"] | None = None,
) -> Split:
    """Count documents by the values of one of your own columns, or by `source`, `language` or `tone`.

    Args:
        by: The column's name.
        per: What a row is: a `topic` or a `period`. For a number, a topic also has its `mean` and its `pull` on the
            overall mean, with their 95% confidence intervals.
        order: Put first the topics that pull the mean `down`, or `up`. By default the largest come first.
    """
    analysis = analysis.with_all_periods() if per == "period" else analysis
    is_tone, sign = by == TONE and analysis.snapshot.has_mentions, {None: 0, "down": 1, "up": -1}[order]
    found = split_by_tone(analysis, selection) if is_tone else split_by(analysis, by, selection)
    return replace(found, per=per, topics=sorted(found.topics, key=lambda t: sign * t.pull.value if t.pull else 0))
