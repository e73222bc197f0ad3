"""Removes what a platform adds to a post: its own markup, emoticon codes and stock phrases."""

import re
import tomllib
from importlib.resources import files

from crosscurrent.ingest.language.scripts import HAN

_LISTS = {
    name: [phrase.strip() for phrase in re.split("[,\n]", phrases) if phrase.strip()]
    for name, phrases in tomllib.loads((files(__package__) / "lists/platforms.toml").read_text("utf-8")).items()
}


def _any_of(name: str) -> str:
    """Return a pattern for a list's phrases, grouped by first character to save most of its tries."""
    rests: dict[str, list[str]] = {}
    for phrase in sorted(_LISTS[name], key=len, reverse=True):
        rests.setdefault(phrase[0], []).append(re.escape(phrase[1:]))
    return "|".join(f"{re.escape(first)}(?:{'|'.join(own)})" for first, own in rests.items())


# Slack and Discord: mentions, channels, custom emoji and times. Of a labelled link, the label is kept.
_ANGLE_MARKUP = re.compile(
    r"<(?:(?:[@#!]|a?:\w++:|t:)[^<>\s|]{1,80}+(?:\|[^<>\n]{0,80}+)?|(?:https?|mailto):[^<>\s|]++\|([^<>\n]{0,300}+))>"
)
_EMOJI_CODE = re.compile(r":(?<![A-Za-z0-9]:)(?<![A-Za-z0-9]::)(?:[a-z0-9+][a-z0-9_+-]{1,40}+::?)++(?![A-Za-z0-9])")
_SQUARE_MARKUP = re.compile(
    rf"""\[ (?:
        /?(?i:quote|url|img|color|size|font|spoiler|code|list|attach|media) (?:=[^\[\]\n]{{0,200}})? \]   # BBCode
      | (?<=!\[) [^\[\]\n]{{0,100}} \] \( [^()\s]{{0,300}} \)       # Markdown's images, Reddit's GIFs
      | (?:id|club) \d++ \|                                         # VK's mentions
      | \+\d++\ chars \]                                            # a news API's cut
      | (?: /?[a-z]{{1,12}} | {_any_of("emoticons")} | (?<=.\[) [{HAN}]{{1,4}}[a-z]{{0,4}} ) \] (?!\()
    )""",
    re.VERBOSE,
)
_REDDIT_USER = re.compile(r"u/(?<![A-Za-z0-9]u/)[\w-]{3,20}+", re.ASCII)
_INLINE_PHRASE = re.compile(rf"{_any_of('inline_phrases')}|回[复覆](?=@)")

_TAIL_CHARACTERS = 200
_STOCK_PHRASE = re.compile(
    rf"[\n\t.!?…。！？|:>»→(\[【–—-] *+(?:{_any_of('stock_phrases')})(?= *+(?:[^\w ,']|$)| (?:at|on) \S++\W*+$)"
)
_CAPITALISED_PHRASES = tuple(
    f" {cased}" for phrase in _LISTS["stock_phrases"] if " " in phrase and (cased := phrase.capitalize()) != phrase
)
_ENDING = 6  # characters, by which most texts are ruled out at one look
_PHRASE_ENDINGS = frozenset(phrase[-_ENDING:] for phrase in _CAPITALISED_PHRASES)
_LONGEST_PLACEHOLDER = 80
_NON_ANSWER_SPACES = 6
_PLACEHOLDERS = frozenset(_LISTS["placeholders"])
_NON_ANSWERS = frozenset(_LISTS["non_answers"])
_BRACKETED = re.compile(rf"[\[<] ?(?:[^\W{HAN}]{{1,20}}+[ ']?){{1,4}}[\]>]|[\[<][{HAN}]{{1,6}}[\]>]")


def is_placeholder(text: str) -> bool:
    """Return whether a text says nothing, as "[deleted]", "<Media omitted>" and "Not sure" do."""
    if len(text) > _LONGEST_PLACEHOLDER:
        return False
    bare = text.strip(" \t\r\n.!。！*_\u200e").lower()
    if bare in _PLACEHOLDERS or (bare.endswith(("]", ">")) and _BRACKETED.fullmatch(bare)):
        return True
    if bare.count(" ") > _NON_ANSWER_SPACES:
        return False
    clauses = (" ".join(re.findall(r"\w+", clause)) for clause in re.split("[,，;]", re.sub("['’]", "", bare)))
    return all(clause in _NON_ANSWERS or clause in _PLACEHOLDERS for clause in clauses)


def without_markup(text: str) -> str:
    if "<" in text:
        text = _ANGLE_MARKUP.sub(r" \1 ", text)
    if "[" in text:
        text = _SQUARE_MARKUP.sub(" ", text)
    if ":" in text:
        text = _EMOJI_CODE.sub(" ", text)
    return text if text.isascii() else _INLINE_PHRASE.sub(" ", text)


def without_stock_phrases(text: str) -> str:
    """Remove stock phrases, once links are gone. "Read more" goes if alone, or last and capitalised."""
    if "/" in text and "u/" in text:  # one character is found far sooner than two
        text = _REDDIT_USER.sub(" ", text)
    head, tail = text[:-_TAIL_CHARACTERS], text[-_TAIL_CHARACTERS:]
    # İ alone has a lower case of two characters, which would shift the places.
    lower = (" " if head else "\n") + tail.replace("İ", "I").lower()
    if _STOCK_PHRASE.search(lower):
        for match in reversed(list(_STOCK_PHRASE.finditer(lower))):
            tail = tail[: match.start()] + tail[match.end() - 1 :]
        return head + tail
    bare = text.rstrip(" \n.…:>»→")
    if bare[-_ENDING:] in _PHRASE_ENDINGS and bare.endswith(_CAPITALISED_PHRASES):
        return next(bare.removesuffix(phrase) for phrase in _CAPITALISED_PHRASES if bare.endswith(phrase))
    return text
