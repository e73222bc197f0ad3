from hypothesis import example, given, settings
from hypothesis import strategies as st

from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.naming.choosing import TakenNames, choose_phrases, typical_sentence
from crosscurrent.naming.passages import Passages
from crosscurrent.naming.phrases import Sample, find_phrases, word_rates

TOKENIZER = Tokenizer(TextSettings())
PIECES = [
    *" .-,\n。6",
    "ferry ",
    "Harbour ",
    "pro-",
    "the ",
    "in ",
    "英",
    "伟达",
    "级",
    "渡轮",
    "😀",
    "\ud800",
    "tàu hỏa ",
]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=6)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TEXTS, st.sampled_from(["en", "zh", "vi"]))
@example([], "en")
@example(["", "!"], "en")
def test_a_name_and_its_sentence_come_from_one_text_each(texts, language):
    passages, everything = Passages(TOKENIZER, texts, [language] * len(texts)), range(len(texts))
    sample = Sample(passages, everything, word_rates(passages, everything), [])
    chosen = choose_phrases(find_phrases(sample), TakenNames(), "", 1)
    sentence = typical_sentence(sample, {word for phrase in chosen for word in phrase.words})
    assert bool(chosen) == bool(sentence) == passages.words.any()
    for part in filter(None, [sentence, *(phrase.text for phrase in chosen)]):
        assert any("".join(part.split()) in "".join(text.split()) for text in passages.cleaned)
