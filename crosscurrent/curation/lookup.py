"""Finds the topic or theme that a user means, and words it for a confirmation."""

import difflib
import re
from collections.abc import Mapping, Sequence

from crosscurrent.errors import UserError
from crosscurrent.query import corrections
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.store.folding import fold

LONGEST_NAME = 200
_LISTED_TOPICS = 5
_ID = re.compile(r"(?:#|(?:topic|theme) )?([0-9]{1,18})")
_ID_AND_NAME = re.compile(r"#?([0-9]{1,18})[:.]? (.+)")


def find_topic(analysis: Analysis, topic: int | str) -> int:
    """Return the topic meant by an id, through merges, by a whole name in any letter case, or by "4: late parcels"."""
    if isinstance(topic, str):
        topic = _find("topic", topic, {entry.topic: entry.name for entry in analysis.catalogue.entries.values()})
    return analysis.entry(int(topic)).topic


def find_theme(analysis: Analysis, theme: int | str) -> int:
    """Return the theme meant by an id or a name, given as for `find_topic`."""
    catalogue = analysis.catalogue
    if isinstance(theme, str):
        theme = _find("theme", theme, {each: catalogue.theme(each).name for each in catalogue.members})
    if (survivor := catalogue.themes.resolve(int(theme))) not in catalogue.members:
        raise NotFoundError(f"there is no theme {theme}")
    return survivor


def require_unmerged(analysis: Analysis, topic: int) -> None:
    """Refuse a topic that has been merged away, as it may have been since a page was opened."""
    if (survivor := analysis.entry(topic).topic) != topic:
        raise UserError(
            f"topic {topic} has since been merged into {label(analysis, survivor)}, so nothing was changed. "
            "Open that topic to edit it."
        )


def tidy_name(name: str) -> str:
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    if len(name) > LONGEST_NAME:
        raise UserError(f"a name is at most {LONGEST_NAME} characters long")
    return name


def sizes(analysis: Analysis) -> dict[int, int]:
    """Return each topic's documents in the whole run, whatever the analysis is focused on."""
    return corrections.topic_sizes(analysis.snapshot)


def label(analysis: Analysis, topic: int) -> str:
    return f'topic {topic} "{analysis.entry(topic).name}"'


def labels(analysis: Analysis, topics: Sequence[int]) -> str:
    listed = [label(analysis, topic) for topic in topics[:_LISTED_TOPICS]]
    if len(topics) > _LISTED_TOPICS:
        listed.append(f"{len(topics) - _LISTED_TOPICS:,} more")
    return " and ".join(filter(None, [", ".join(listed[:-1]), listed[-1]]))


def counted(count: int, noun: str = "document") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _find(level: str, text: str, names: Mapping[int, str]) -> int:
    wanted, folded = fold(" ".join(text.split())), {id_: fold(name) for id_, name in names.items()}
    if number := _ID.fullmatch(wanted):
        return int(number[1])
    found = [id_ for id_, name in folded.items() if name == wanted]
    if len(found) > 1:
        raise UserError(f"{level}s {', '.join(map(str, sorted(found)))} are all called {text!r}. Give the id.")
    if found:
        return found[0]
    if (both := _ID_AND_NAME.fullmatch(wanted)) and folded.get(int(both[1])) == both[2]:
        return int(both[1])
    by_name = {name: id_ for id_, name in folded.items()}
    close = [by_name[name] for name in difflib.get_close_matches(wanted, by_name, n=1)]
    hint = f' Did you mean {level} {close[0]} "{names[close[0]]}"?' if close else ""
    raise NotFoundError(f"there is no {level} called {text!r}.{hint}")
