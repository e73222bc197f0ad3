"""An endless synthetic stream, in which stories come and go and most rare words are new."""

from collections.abc import Iterator

import numpy as np

_STORY_WORDS, _COMMON_WORDS = 12, 2_000
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]


def made_up_word(number: int) -> str:
    """Pronounceable, and ending in a letter that no stemmer strips."""
    syllables = []
    while number or len(syllables) < 2:
        number, digit = divmod(number, len(_SYLLABLES))
        syllables.append(_SYLLABLES[digit])
    return "".join(syllables) + "k"


def drifting_documents(
    source: str, count: int, seed: int, live_stories: int = 100, documents_per_new_story: int = 100
) -> Iterator[dict[str, str]]:
    """Each has six words of its story, five common ones and one that has never been seen."""
    rng = np.random.default_rng(seed)
    common = [made_up_word(number) for number in range(_COMMON_WORDS)]
    last_story = count // documents_per_new_story + live_stories
    telling = [made_up_word(_COMMON_WORDS + number) for number in range(last_story * _STORY_WORDS)]
    for start in range(0, count, 10_000):
        numbers = np.arange(start, min(start + 10_000, count))
        stories = numbers // documents_per_new_story + rng.integers(live_stories, size=len(numbers))
        own = stories[:, None] * _STORY_WORDS + rng.integers(_STORY_WORDS, size=(len(numbers), 6))
        shared = rng.zipf(1.3, (len(numbers), 5)) % _COMMON_WORDS
        for number, own_words, shared_words in zip(numbers.tolist(), own.tolist(), shared.tolist(), strict=True):
            novel = made_up_word(10**9 * (seed + 1) + number)
            words = [*(telling[word] for word in own_words), *(common[word] for word in shared_words), novel]
            yield {"source": source, "id": str(number), "text": " ".join(words)}
