"""Figures, times and users' text, as the templates show them."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import Stemmer
from markupsafe import Markup, escape

from crosscurrent.store.queries.wording import HAN

_DURATIONS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))
_LEAD_IN = 60  # characters of an excerpt before its first key word
_LATIN_WORD = r"[A-Za-z0-9À-ɏ]+"
_CAPITALISED = re.compile(r"[A-Z]?[a-z]+")


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def duration(seconds: float) -> str:
    """In its largest unit and the next, such as "2 h 5 min"."""
    parts: list[str] = []
    rest = round(seconds)
    for unit, size in _DURATIONS:
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(parts[:2]).strip() or "0 s"


def moment(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M}"


def whole_days(bounds: tuple[datetime | None, datetime | None]) -> tuple[str, str] | None:
    """The first and last date of a span, unless it starts or ends in mid-day. An open end is blank."""
    if any(bound and (bound.hour or bound.minute) for bound in bounds):
        return None
    since, until = bounds
    return str(since.date() if since else ""), str(until.date() - timedelta(days=1) if until else "")


def web_link(url: str | None) -> str | None:
    """Only web addresses become links: `javascript:` and its kin stay text."""
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    return parts.geturl() if parts.scheme in ("http", "https") and parts.netloc else None


def highlighted(text: str, words: Sequence[str], prefixes: Sequence[str] = (), length: int | None = None) -> Markup:
    """Escaped text, with any form of the words, and whatever starts with a prefix, marked.

    With `length`, an excerpt that includes the first prefix.
    """
    start, end = 0, len(text)
    if length is not None and end > length:
        first = next(_matches(text, (), prefixes), (0, 0))[0]
        start = first - _LEAD_IN if first > length - _LEAD_IN else 0
        end = min(end, start + length)
    shown, pieces, done = text[start:end], [], 0
    for left, right in _matches(shown, words, prefixes):
        pieces += [escape(shown[done:left]), Markup("<mark>%s</mark>") % shown[left:right]]
        done = right
    return Markup().join(["…" * (start > 0), *pieces, shown[done:], "…" * (end < len(text))])


def _matches(text: str, words: Sequence[str], prefixes: Sequence[str]) -> Iterator[tuple[int, int]]:
    stemmer = Stemmer.Stemmer("english")
    plain = {word for word in words if re.fullmatch(_LATIN_WORD, word)}
    stems = set(stemmer.stemWords([word.lower() for word in plain]))
    exact = sorted(filter(None, {*words} - plain | {*prefixes}), key=len, reverse=True)
    literals = "|".join(("" if HAN.match(term) else "(?<![A-Za-z0-9])") + re.escape(term) for term in exact)

    def is_key(word: str) -> bool:
        return stemmer.stemWord(word.lower()) in stems

    for match in re.finditer(f"((?i:{literals or '(?!)'}))|{_LATIN_WORD}", text):
        if match[1] or is_key(match[0]):
            yield match.span()
        elif text[match.start() - 1 : match.start()] == "#":  # the parts of a hashtag are words
            parts = _CAPITALISED.finditer(text, *match.span())
            yield from (part.span() for part in parts if is_key(part[0]))
