"""Cuts a text into passages: its sentences and their clauses."""

import re
from functools import cache

from crosscurrent.ingest.language.chinese import HAS_HAN
from crosscurrent.ingest.language.scripts import HAN
from crosscurrent.ingest.mentions.glossary import word_lists

_KEPT_WHOLE = r"https?://[!-~]*[\w/]|www\.[!-~]*[\w/]|[\w.+-]{1,64}@[\w-]+\.[\w.]*\w|(?:mr|mrs|dr|st|vs|e\.g|i\.e)\."
_BREAKS = rf"""
    [.!?,;:]++(?![^\W{HAN}])                    # but not inside 4.5 or 10:30
  | (?<=[^\W\d]{{2}})[.!?,;]++(?=[^\W\d]{{2}})  # with the space left out
  | \.{{2,}} | <br\s?/?> | </?p>
  | [\n\r()\[\]|•…—。！？，；（）【】～~،؛؟।¡¿]
  | \s[-–]++\s | --+
  | (?<=[{HAN}])[ \u3000]++(?=[{HAN}])
"""
_HAS_CONTENT = re.compile(r"[\w\U0001f300-\U0001faff☀-➿]")


def passage_spans(text: str, language: str) -> list[tuple[int, int]]:
    """Return where each passage starts and ends. Punctuation and words such as "but" lie between passages."""
    cuts = [found.span() for found in _pattern(language).finditer(text) if not found["whole"]]
    spans, start = [], 0
    for end, next_start in [*cuts, (len(text), 0)]:
        if _HAS_CONTENT.search(passage := text[start:end]):
            spans.append((end - len(passage.lstrip()), start + len(passage.rstrip())))
        start = next_start
    return spans


@cache
def _pattern(language: str) -> re.Pattern[str]:
    contrasts = word_lists(language).get("contrasts", "").split()
    is_unspaced = any(map(HAS_HAN.search, contrasts)) or language == "ja"
    words = "".join(f"|{word}" if is_unspaced else rf"|\b{word}\b" for word in contrasts)
    whole = rf"(?<![\w.+-])(?:{_KEPT_WHOLE})|&\#?\w{{1,8}};"
    return re.compile(rf"(?P<whole>{whole})|{_BREAKS}{words}", re.VERBOSE | re.IGNORECASE)
