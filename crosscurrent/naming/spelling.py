"""Key words as a topic's own documents write them. The model knows "Swift" and "swiftly" as one word."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice

from crosscurrent.ingest.language.forms import find_forms
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.naming.sampling import Samples, Subject

_LOWER_CASE_VOTES = 4  # titles and sentences capitalise any word, but a name is hardly ever in lower case
_SEARCHED_FORMS = 12
_CONTEXT = 40  # characters
_LONGEST_ENDING = 5  # that a stemmer removes, as a rule


def usual_spelling(spellings: Sequence[str]) -> str:
    """Return the commonest whatever its case, in the case that it would have in mid-sentence."""
    if len(distinct := set(spellings)) == 1:
        return spellings[0]
    counts, lower = {spelling: spellings.count(spelling) for spelling in distinct}, list(map(str.lower, spellings))
    totals = {spelling: lower.count(spelling) for spelling in set(lower)}
    commonest = min(totals, key=lambda spelling: (-totals[spelling], len(spelling), spelling))

    def votes(spelling: str) -> tuple[float, str]:
        words = spelling.split()
        return counts[spelling] * _LOWER_CASE_VOTES ** (sum(map(str.islower, words)) - spelling.isupper()), spelling

    return max((spelling for spelling in counts if spelling.lower() == commonest), key=votes)


class Speller:
    def __init__(self, samples: Samples, subject: Subject, words: Collection[int], tokenizer: Tokenizer) -> None:
        self._samples, self._own, self._tokenizer = samples, samples.subjects[subject], tokenizer
        passages = samples.passages
        places, wanted = passages.places(self._own), passages.words_of(list(words))
        places = places[(passages.words[places] == wanted[wanted > 0, None]).any(axis=0)]
        columns = [passages.hashes[passages.words[places]], passages.owners[places]]
        columns += (passages.starts[places], passages.ends[places])
        self._uses: dict[tuple[int, str | None], list[str]] = defaultdict(list)
        for word, owner, start, end in zip(*(column.tolist() for column in columns), strict=True):
            self._uses[word, None].append(form := passages.text[start:end])
            self._uses[word, samples.sources[owner]].append(form)
        self._languages = {passages.languages[index] for index in self._own}
        self._usual: dict[int, str] = {}

    def spell(self, word: int, otherwise: str = "", source: str | None = None) -> str:
        """Return a word as the source's documents write it, or else as all of them do."""
        if source is not None and (word, source) in self._uses:
            return usual_spelling(self._uses[word, source])
        if word not in self._usual:
            self._usual[word] = usual_spelling(self._uses.get((word, None)) or self._search(word, otherwise))
        return self._usual[word]

    def _search(self, word: int, known: str) -> list[str]:
        """Return the spellings of a word that comes only in the part of long documents that was not tokenised."""
        start = known[: max(3, len(known) - _LONGEST_ENDING)].lower()
        found = list(islice(self._forms_like(start), _SEARCHED_FORMS))
        words = {
            form
            for form in set(found)
            if any(self._tokenizer.hash_form(form, each) == word for each in self._languages)
        }
        return [form for form in found if form in words] or [known]

    def _forms_like(self, start: str) -> Iterator[str]:
        (text, lower), place = self._rest, -1
        while (place := lower.find(start, place + 1)) >= 0:
            if not text[place - 1].isalnum():
                yield from find_forms(text, place, place + _CONTEXT)[:1]

    @cached_property
    def _rest(self) -> tuple[str, str]:
        """What was not tokenised, and the same in lower case with every character in its place."""
        texts, heads = self._samples.texts, self._samples.passages.originals
        text = "\n".join([texts[index][len(heads[index]) - 1 :] for index in self._own])
        return text, text.replace("İ", "I").lower()
