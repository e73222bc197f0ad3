"""Key words as a topic's own documents write them. The model knows "Swift" and "swiftly" as one word."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import islice

from crosscurrent.ingest.text import Tokenizer
from crosscurrent.naming.passages import read_passage
from crosscurrent.naming.phrases import usual_spelling
from crosscurrent.naming.sampling import Excerpt

_SEARCHED_USES = 3
_CONTEXT = 40  # characters
_LONGEST_ENDING = 5  # that a stemmer removes, as a rule


class Speller:
    def __init__(self, excerpts: Sequence[Excerpt], words: Collection[int], tokenizer: Tokenizer) -> None:
        self._excerpts, self._tokenizer = excerpts, tokenizer
        self._uses: dict[tuple[int, str | None], list[str]] = defaultdict(list)
        for excerpt in excerpts:
            passage = excerpt.passage
            for word, start, end in zip(passage.words, passage.starts, passage.ends, strict=True):
                if word in words:
                    self._uses[word, None].append(passage.text[start:end])
                    self._uses[word, excerpt.source].append(passage.text[start:end])
        self._usual: dict[int, str] = {}

    def spell(self, word: int, otherwise: str = "", source: str | None = None) -> str:
        """As the source's documents do, or else as all of them do."""
        if source is not None and (word, source) in self._uses:
            return usual_spelling(self._uses[word, source])
        if word not in self._usual:
            self._usual[word] = usual_spelling(self._uses.get((word, None)) or self._search(word, otherwise))
        return self._usual[word]

    def _search(self, word: int, known: str) -> list[str]:
        """For a word that comes only in the part of long documents that was not tokenised."""
        start = re.compile(rf"\b{re.escape(known[: max(3, len(known) - _LONGEST_ENDING)])}", re.IGNORECASE)
        long = (excerpt for excerpt in self._excerpts if len(excerpt.text) > len(excerpt.passage.original))
        near = ((e.text[m.start() : m.end() + _CONTEXT], e.language) for e in long for m in start.finditer(e.text))
        passages = (read_passage(self._tokenizer, *found) for found in islice(near, 10 * _SEARCHED_USES))
        uses = (passage.written(0, 0) for passage in passages if word in passage.words[:1])
        return list(islice(uses, _SEARCHED_USES)) or [known]
