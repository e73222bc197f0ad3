"""Which of a feed's entries are new, and the id of each.

An id comes from the normalised link, else from the content. A feed's own ids are too often repeated or changed to be
trusted: they only help to tell an edit from a second story at the same link.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import xxhash

from crosscurrent.ingest.feeds.parsing import Entry
from crosscurrent.ingest.feeds.settings import is_web_url

_REMEMBERED_MARKS = 4_000  # beyond those of the entries still listed; an entry has up to four
_TRACKING = re.compile(r"(utm_\w+|at_(medium|campaign)|wt_mc|fbclid|gclid|mc_[ce]id|spm)(=|$)", re.IGNORECASE)


class _Marks(NamedTuple):
    """Hashes by which an entry is known again. Each includes the link."""

    link: str
    content: str
    title: str
    guid: str | None


def digest(*parts: str) -> str:
    return xxhash.xxh3_64_hexdigest("\0".join(parts).encode(errors="replace"))


def normalise_link(link: str) -> str:
    """Without what varies between two links to one page. The fragment stays: some blogs keep a day's posts on one."""
    if not is_web_url(link):
        return link
    parts = urlsplit(link)
    host = re.sub(r"^www\.|:(80|443)$", "", parts.netloc.rpartition("@")[2].lower())
    query = "&".join(sorted(pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair)))
    return unquote(f"{host}{parts.path.rstrip('/')}?{query}#{parts.fragment}", encoding="latin-1")


def find_new(entries: Sequence[Entry], remembered: Sequence[str]) -> tuple[dict[str, Entry], list[str]]:
    """The entries not met before, by id, and what to remember for the next poll."""
    guids = Counter(entry.guid for entry in entries)
    all_marks = [_marks(entry, has_own_guid=guids[entry.guid] == 1) for entry in entries]
    stories_at = Counter(link for link, _ in {(marks.link, marks.content) for marks in all_marks})
    known, listed, new = set(remembered), {}, {}
    for entry, marks in zip(entries, all_marks, strict=True):
        if marks.content not in known:
            if marks.link not in known:
                new[marks.link] = entry
            elif not _is_edit(marks, known, is_alone=stories_at[marks.link] == 1):
                new[marks.content] = entry
        present = dict.fromkeys(mark for mark in marks if mark)
        known.update(present)
        listed.update(present)
    return new, [mark for mark in remembered if mark not in listed][-_REMEMBERED_MARKS:] + list(listed)


def _marks(entry: Entry, has_own_guid: bool) -> _Marks:
    link = normalise_link(entry.link)
    content = digest("content", link.partition("#")[0], entry.title, entry.text)
    if not link:
        return _Marks(content, content, content, None)
    guid = digest("guid", link, normalise_link(entry.guid)) if entry.guid and has_own_guid else None
    return _Marks(digest("link", link), content, digest("title", link, entry.title), guid)


def _is_edit(marks: _Marks, known: set[str], is_alone: bool) -> bool:
    """New content at a known link is an edit, unless it is listed beside another or has a new guid and title."""
    return marks.guid in known or (is_alone and (marks.guid is None or marks.title in known))
