"""Removes what is not language from a post: markup, links, addresses, handles and stock phrases."""

import html
import re
from string import ascii_letters, digits

from crosscurrent.ingest.language.platforms import is_placeholder, without_markup, without_stock_phrases
from crosscurrent.ingest.language.scripts import HAN

# Chinese is written straight after a link, with no space.
_REST_OF_LINK = rf"[^\s<>\"“”\u3000-\u303f\uff00-\uffef{HAN}]*+"
_LINK = re.compile(rf"(?:https?://|ftp://|www\.){_REST_OF_LINK}", re.IGNORECASE)
_LINK_HINT = re.compile(r"[:.](?:(?<=:)//|(?<=[Ww]{3}\.))")
_BARE_LINK = re.compile(rf"(?<![A-Za-z0-9.-])(?:[A-Za-z0-9-]++\.)++[a-z]{{2,4}}/{_REST_OF_LINK}")
_BARE_LINK_HINT = re.compile(r"/(?:(?<=\.[a-z]{2}/)|(?<=\.[a-z]{3}/)|(?<=\.[a-z]{4}/))")
# An address is found by its @, which is far quicker, and the name before that is then stripped.
_DOMAIN = re.compile(r"@(?<=[\w.+-]@)[\w-]++(?:\.[\w-]++)++", re.ASCII)
_IN_MAILBOX = ascii_letters + digits + "_.+-"
# A Chinese handle has no end of its own, so it is one only if it is short and set off from what follows.
_NAME = rf"(?:[\w-]{{1,16}}(?=[\s:：@＠]|$)|[^\W{HAN}]++)"
_HANDLE, _ANY_WIDTH_HANDLE = (
    re.compile(f"@{_NAME}"),
    re.compile(f"[@＠]{_NAME}"),
)  # the first is far quicker to find
_CODE = re.compile(r"<(script|style)\b[^<>]*+>[^<]*+</\1>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][A-Za-z0-9]*+(?:\s[^<>=]*+=[^<>]*+|\s*+/?)>")
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,10};)")
_BROKEN_ENTITY = re.compile(r"(?<![A-Za-z])(?:quot|amp|lt|gt|nbsp|apos|[mn]dash|hellip|[lr][sd]quo);")
_BROKEN_ENTITY_HINT = re.compile(r";(?<=[a-z][hopst];)")
_INVISIBLE = re.compile("[\u00ad\u200d-\u200f\u2060\u20e3\ufe00-\ufe0f\ufeff\ud800-\udfff]")
# The agency in a dateline, "KABUL (Reuters) - ", is too short to be learned as boilerplate. The place stays.
_AGENCY = re.compile(r"\((?<=[A-Z\d.] \()[A-Z][\w&. ]{1,30}+\) (?:--?|[–—]) ")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*+m")
_HASHTAG = re.compile(r"#[A-Za-z0-9]++")
_SHOUTED_IT = re.compile(r" IT\b(?<=[A-Z]{2} IT)(?! [a-z])")  # LOVE IT, but not NHS IT systems
_HUMP = re.compile(r"(?<=[A-Za-z][a-z])(?<!Mc)(?=[A-Z0-9])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")


def clean(text: str) -> str:
    """Remove links, handles, markup and stock phrases.

    Most texts need few of these steps, and a substring test is far cheaper than a pattern's search.
    """
    if is_placeholder(text):
        return ""
    if not text.isascii():
        text = _INVISIBLE.sub("", text)
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    if ";" in text:
        text = _ENTITY.sub(lambda entity: html.unescape("&" + entity[1]), text)
        text = _blank(_BROKEN_ENTITY, _BROKEN_ENTITY_HINT, text)
    text = without_markup(text)
    if ") " in text:
        text = _AGENCY.sub("- ", text)
    if "<" in text:
        text = _TAG.sub(" ", _CODE.sub(" ", text))
    if ("/" in text and "://" in text) or "www." in text or "WWW." in text:
        text = _blank(_LINK, _LINK_HINT, text)
    if "/" in text:
        text = _blank(_BARE_LINK, _BARE_LINK_HINT, text)
    if "@" in text:
        *before_addresses, rest = _DOMAIN.split(text)
        text = " ".join([*(part.rstrip(_IN_MAILBOX) for part in before_addresses), rest])
    if "@" in text or "＠" in text:
        text = (_ANY_WIDTH_HANDLE if "＠" in text else _HANDLE).sub(" ", text)
    return without_stock_phrases(text)


def _blank(pattern: re.Pattern[str], hint: re.Pattern[str], text: str) -> str:
    """Blank a slow pattern that holds no space, trying it only between the spaces round a hint."""
    parts, done = [], 0
    while found := hint.search(text, done):
        start, end = max(done, text.rfind(" ", done, found.start())), text.find(" ", found.end())
        end = len(text) if end < 0 else end
        parts += [text[done:start], pattern.sub(" ", text[start:end])]
        done = end
    return "".join([*parts, text[done:]]) if parts else text


def prepare(text: str) -> str:
    """Prepare text for cutting into forms. #WorldCup gives World and Cup, so that it meets plain text."""
    if "#" in text:
        text = _HASHTAG.sub(lambda hashtag: _HUMP.sub(" ", hashtag[0]), text)
    if " IT" in text:
        text = _SHOUTED_IT.sub(" ", text)
    return text.replace("_", " ")
