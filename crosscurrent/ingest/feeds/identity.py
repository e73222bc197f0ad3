"""The id of each of a feed's entries, and which of them it has not listed lately.

A feed's own ids are too often repeated or changed to be trusted. Whether an entry is a repeat is for the run to say.
"""

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

import xxhash

from crosscurrent.ingest.feeds.parsing import Entry
from crosscurrent.ingest.feeds.settings import is_web_url

_REMEMBERED_MARKS = 3_000  # beyond those still listed, so that a server that wavers does not fill `rejects`
_TRACKING = re.compile(r"(utm_\w+|at_(medium|campaign)|wt_mc|fbclid|gclid|mc_[ce]id|spm)(=|$)", re.IGNORECASE)


def digest(*parts: str) -> str:
    return xxhash.xxh3_64_hexdigest("\0".join(parts).encode(errors="replace"))


def normalise_link(link: str) -> str:
    """Drop what varies between two links to one page. The fragment stays: some blogs keep a day's posts on one."""
    if not is_web_url(link):
        return link
    parts = urlsplit(link)
    host = re.sub(r"^www\.|:(80|443)$", "", parts.netloc.rpartition("@")[2].lower())
    query = "&".join(sorted(pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair)))
    return unquote(f"{host}{parts.path.rstrip('/')}?{query}#{parts.fragment}", encoding="latin-1")


def find_new(entries: Sequence[Entry], listed: Sequence[str]) -> tuple[list[Entry], list[str]]:
    """Return the entries that share no mark with those `listed` before, and the marks to remember."""
    guids = Counter(entry.guid for entry in entries)
    known, new = set(listed), []
    marks = [_marks(entry, has_own_guid=guids[entry.guid] == 1) for entry in entries]
    for entry, own in zip(entries, marks, strict=True):
        if known.isdisjoint(own):
            new.append(entry)
        known.add(own[0])
    present = dict.fromkeys(mark for own in marks for mark in own)
    return new, [mark for mark in listed if mark not in present][-_REMEMBERED_MARKS:] + list(present)


def entry_id(entry: Entry) -> str:
    """Return a hash of the entry's link. An aggregator's links change, so there it is of the headline and date."""
    if entry.publisher and entry.title and entry.date:
        return digest("headline", entry.publisher, entry.title, entry.date)
    return digest("link", link) if (link := normalise_link(entry.link)) else _marks(entry, False)[0]


def _marks(entry: Entry, has_own_guid: bool) -> list[str]:
    """Return the hashes by which an entry is known at the next poll, though its text or its link has changed."""
    link = normalise_link(entry.link)
    marks = [digest("content", link.partition("#")[0], entry.title, entry.text)]
    if link and entry.guid and has_own_guid:
        marks.append(digest("guid", link, normalise_link(entry.guid)))
    if entry.date:
        marks.append(digest("dated", entry.publisher, entry.title, entry.text, entry.date))
    return marks
