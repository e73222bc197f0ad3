"""Documents counted by the tone of their passages."""

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import source_index
from crosscurrent.query.documents import Selection, selected
from crosscurrent.query.filters.tone import TONE_LABEL, TONES
from crosscurrent.query.mentions import chosen_mentions
from crosscurrent.query.scores import TONE
from crosscurrent.query.splits import Split, TopicSplit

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
