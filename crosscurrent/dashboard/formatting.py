"""Figures, times and users' text, as the templates show them."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from urllib.parse import urlsplit

import numpy as np
import Stemmer
from markupsafe import Markup, escape

from crosscurrent.ingest.language.scripts import count_letters, main_script
from crosscurrent.ingest.language.table import LANGUAGES
from crosscurrent.query.filters.matching import spellings_pattern, term_spans
from crosscurrent.store.mention_views import NEUTRAL

_DURATIONS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))
_LEAD_IN = 60  # characters of an excerpt before its first key word
_DECIMALS = 9  # anything smaller is a rounding error
_LONGEST_WORD = 40
_JUDGED = 300  # characters of a text, for its script
_RIGHT_TO_LEFT = ("arabic", "hebrew", "syriac", "thaana", "nko")
_LATIN_WORD = r"[A-Za-z0-9À-ɏ]+"
_CAPITALISED = re.compile(r"[A-Z]?[a-z]+")


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "–"
    if isinstance(value, int) or abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return np.format_float_positional(round(value, _DECIMALS) + 0.0, digits, fractional=False, trim="-")


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def duration(seconds: float) -> str:
    """Format a length of time in its largest unit and the next, such as "2 h 5 min"."""
    parts: list[str] = []
    rest = round(seconds)
    for unit, size in _DURATIONS:
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(parts[:2]).strip() or "0 s"


def moment(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M}"


def day(time: date) -> str:
    return f"{time.day} {time:%b %Y}"


def stretch(start: datetime, end: datetime) -> str:
    """Format a period, as in "18 to 24 Feb 2015". The end itself is left out."""
    if start.hour or start.minute or end.hour or end.minute:
        return f"{moment(start)} to {f'{end:%H:%M}' if start.date() == end.date() else moment(end)}"
    last = end - timedelta(days=1)
    if start.date() == last.date():
        return day(start)
    first = day(start) if start.year != last.year else f"{start.day}{f' {start:%b}' * (start.month != last.month)}"
    return f"{first} to {day(last)}"


def signed(value: float) -> str:
    size = number(abs(value), 2)
    return size if size == "0" else ("+" if value > 0 else "−") + size


def score(value: float | None, signed: bool = False, decimals: int = 2) -> str:
    """Format a mean rating or tone, or a difference in one."""
    if value is None:
        return "–"
    value = round(value, decimals)
    return ("−" if value < 0 else "+" * (signed and value > 0)) + f"{abs(value):,.{decimals}f}"


def tone(value: float | None) -> str:
    return "neutral" if value is None or abs(value) < NEUTRAL else "negative" if value < 0 else "positive"


def direction(text: str) -> str:
    """Return the direction of most of a text's letters. A browser goes by the first, which is often an "RT"."""
    return "ltr" if text.isascii() or main_script(count_letters(text[:_JUDGED])) not in _RIGHT_TO_LEFT else "rtl"


def language_tag(text: str, stored: str | None = None) -> str:
    """Return a text's `lang`, by which a browser draws Han characters as Chinese or as Japanese."""
    return stored or ("zh" if main_script(count_letters(text[:_JUDGED])) == "cjk" else "")


def language_name(code: str) -> str:
    return LANGUAGES[code].names.split()[0].title() if code in LANGUAGES else code


def web_link(url: str | None) -> str | None:
    """Return a URL if it is a web address, and else None, so that `javascript:` and its kin stay text."""
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    return parts.geturl() if parts.scheme in ("http", "https") and parts.netloc else None


def highlighted(text: str, words: Sequence[str], length: int | None = None, filters: Sequence[str] = ()) -> Markup:
    """Return escaped text, with any form of the words and the filters' terms marked.

    With `length`, an excerpt of whole words that includes the first term.
    """

    def spans(text: str, words: Sequence[str]) -> list[tuple[int, int]]:
        return sorted([*_matches(text, words), *(span for where in filters for span in term_spans(where, text))])

    start, end = 0, len(text)
    if length is not None and end > length:
        first = next(iter(spans(text, ()) if filters else []), (0, 0))[0]
        start = _word_edge(text, first - _LEAD_IN, 1) if first > length - _LEAD_IN else 0
        end = _word_edge(text, start + length, -1) if start + length < end else end
    shown, pieces, done = text[start:end], [], 0
    for left, right in spans(shown, words):
        if left >= done:
            pieces += [escape(shown[done:left]), Markup("<mark>%s</mark>") % shown[left:right]]
            done = right
    return Markup().join(["…" * (start > 0), *pieces, shown[done:], "…" * (end < len(text))])


def _word_edge(text: str, place: int, step: int) -> int:
    """Return the nearest edge of a word in one direction, or `place` if no space is near, as in Chinese."""
    for edge in range(place, place + step * _LONGEST_WORD, step):
        if 0 < edge < len(text) and text[edge - 1 if step > 0 else edge].isspace():
            return edge
    return place


def _matches(text: str, words: Sequence[str]) -> Iterator[tuple[int, int]]:
    stemmer = Stemmer.Stemmer("english")
    plain = {word for word in words if re.fullmatch(_LATIN_WORD, word)}
    stems = set(stemmer.stemWords([word.lower() for word in plain]))
    exact = sorted(filter(str.strip, {*words} - plain), key=len, reverse=True)
    literals = "|".join("(?<![A-Za-z0-9])" * term[0].isascii() + spellings_pattern(term) for term in exact)

    def is_key(word: str) -> bool:
        return stemmer.stemWord(word.lower()) in stems

    for match in re.finditer(f"((?i:{literals or '(?!)'}))|{_LATIN_WORD}", text):
        if match[1] or is_key(match[0]):
            yield match.span()
        elif text[match.start() - 1 : match.start()] == "#":  # the parts of a hashtag are words
            parts = _CAPITALISED.finditer(text, *match.span())
            yield from (part.span() for part in parts if is_key(part[0]))
