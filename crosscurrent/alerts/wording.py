"""Alerts as plain text, for people."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from crosscurrent.alerts.finding import Alert
from crosscurrent.ingest.feeds.settings import is_web_url
from crosscurrent.logs import counted, printable

_HEADINGS = {
    "story": "New stories",
    "turn": "Turns",
    "pace": "Gathering pace",
    "burst": "Bursts",
    "watch": "Watches",
    "test": "Test",
}
_FIRST = {"sure": "First", "tied": "Joint first", "unsure": "First, but not sure"}
_LINE_CHARACTERS = 200


def subject(alerts: Sequence[Alert]) -> str:
    """Return a line that counts the alerts. It holds no document's text, since it becomes an e-mail's header."""
    kinds = Counter(alert["kind"] for alert in alerts)
    watched = sum(alert["documents"] for alert in alerts if alert["kind"] == "watch")
    parts = {
        "story": f"{kinds['story']:,} new {'story' if kinds['story'] == 1 else 'stories'}",
        "turn": counted(kinds["turn"], "turn"),
        "pace": f"{kinds['pace']:,} gathering pace",
        "burst": counted(kinds["burst"], "burst"),
        "watch": counted(watched, "watched document"),
        "test": "a test",
    }
    return f"{alerts[0]['rule'] or 'Crosscurrent'}: {', '.join(part for kind, part in parts.items() if kinds[kind])}"


def body(alerts: Sequence[Alert], zone: ZoneInfo, most: int | None = None) -> str:
    """Return the text of the first `most` alerts of each kind."""
    sections = []
    for kind, heading in _HEADINGS.items():
        if own := [alert for alert in alerts if alert["kind"] == kind]:
            lines = [line for alert in own[:most] for line in _lines(alert, zone)]
            more = [f"... and {len(own) - most:,} more"] if most and len(own) > most else []
            sections.append("\n".join([heading, *lines, *more]))
    return "\n\n".join(sections)


def _lines(alert: Alert, zone: ZoneInfo) -> Iterator[str]:
    yield f"- {_one_line(alert['title'])}"
    if alert["kind"] == "story":
        first = f"{_one_line(alert['first_source'])}, {_local(alert['first_time'], zone)}"
        size = f"{counted(alert['documents'], 'document')} in {counted(alert['sources'], 'source')}"
        yield f"  {size}. {_FIRST[alert.get('first_standing', 'sure')]}: {first}."
    elif alert["kind"] == "turn":
        since, began = _local(alert["since"], zone), _local(alert["first_time"], zone)
        yield f"  Since {since}, in a story of {counted(alert['sources'], 'source')} that began on {began}."
    elif alert["kind"] == "pace":
        yield f"  {alert['pace']} sources in the hour up to {_local(alert['time'], zone)}."
    elif alert["kind"] == "burst":
        usual = "almost none" if alert["expected"] < 1 else f"about {alert['expected']:,.0f}"
        size, since = counted(alert["documents"], "document"), _local(alert["since"], zone)
        yield f"  {size} since {since}, where {usual} would be usual."
    for example in alert["examples"][: None if alert["kind"] == "watch" else 1]:
        if "story" not in alert:
            yield f'  "{_one_line(example["title"] or example["text"] or "")}" ({_one_line(example["source"])})'
        if (url := example["url"]) and is_web_url(url) and url.isprintable() and " " not in url:
            yield f"  {url}"


def _one_line(text: str) -> str:
    line = " ".join(printable(text).split())
    return (
        line
        if len(line) <= _LINE_CHARACTERS
        else f"{line[:_LINE_CHARACTERS].rpartition(' ')[0] or line[:_LINE_CHARACTERS]}…"
    )


def _local(time: str, zone: ZoneInfo) -> str:
    moment = datetime.fromisoformat(time).astimezone(zone)
    return f"{moment.day} {moment:%b}" + (f" {moment:%H:%M %Z}" if moment.hour or moment.minute else "")
