"""The footers and posts are model-written."""

from itertools import product
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.stream_text import TextMemory, Texts, tokenize_stream
from crosscurrent.ingest.text import Tokenizer

TOKENIZER = Tokenizer(TextSettings())
FOOTER = (
    "This message is private and meant for the named recipient. If it reached you in error, call 555 0134 and delete it"
)
POST = "Tram drivers confirm a strike: the union ballot backs a walkout at every depot over wages and overtime"
WORDS = ["".join(letters) + "k" for letters in product("bdfgmp", "aiou", "lnrvz", "aiou")]


def bodies(count, subjects=range(12), length=12, seed=0):
    rng = Random(seed)
    return [" ".join(rng.sample(WORDS[rng.choice(subjects) :: 12], length)) + "." for _ in range(count)]


def on_every(nth, texts, template):
    return [template.format(text, WORDS[index]) if index % nth == 0 else text for index, text in enumerate(texts)]


def read(texts, memory=None, source="mail", learn=True, tokenizer=TOKENIZER):
    group = Texts(texts, [source] * len(texts) if isinstance(source, str) else source, [None] * len(texts))
    [found], memory = tokenize_stream(tokenizer, memory or TextMemory(), [group], learn)
    return SimpleNamespace(tokens=found.tokens, memory=memory)


def words(tokens):
    linked = tokens.with_shared()
    return [part.tolist() for part in np.split(linked.words[linked.indices], linked.offsets[1:-1])]


def plain(texts):
    return words(TOKENIZER.tokenize(texts))


@pytest.mark.parametrize(
    "template",
    [
        "{}\n\n" + FOOTER,
        "{} " + FOOTER,
        "CAUTION: external sender. Open links and attachments with care.\n{}",
        "{} Subscribe to the Harbour newsletter",
        "{}\n\nKind regards",
        "{} | Harbour Gazette",
        "{}\n本邮件含有保密信息，仅限指定收件人阅读，禁止转发或复制",
    ],
)
@pytest.mark.parametrize("nth", [1, 5])
def test_texts_read_as_they_would_without_their_boilerplate(template, nth):
    texts = bodies(200)
    assert words(read(on_every(nth, texts, template)).tokens) == plain(texts)


def test_people_are_shown_the_passage_as_written():
    memory = read(on_every(5, bodies(200), "{}\n\n" + FOOTER)).memory
    assert list(memory.passages.values()) == [(FOOTER, 40, "mail")]


def test_a_template_that_repeats_the_title_goes():
    signed = on_every(5, bodies(200, length=5), "{0} The post {0} appeared first on Harbour Gazette.")
    assert [passage.documents for passage in read(signed).memory.passages.values()] == [40]


def test_a_name_inside_a_footer_may_vary():
    tokens = read(on_every(5, bodies(200), "{0} Scanned for viruses today by {1} under company policy rules")).tokens
    assert words(tokens) == plain(bodies(200))


@pytest.mark.parametrize(
    "repeated",
    [
        [f"RT @desk: {POST} https://t.example/{n}" for n in range(30)] + [f"{body} {POST}" for body in bodies(15)],
        [f"{byline} {POST}" for byline in bodies(30, length=4)],
        [f"{body} {POST}" for body in bodies(30, subjects=[0])],
        [f"President Maria Lopez {body}" for body in bodies(30)],
    ],
    ids=["reposts, some with comments", "syndicated under bylines", "quoted within its subject", "a name"],
)
def test_repeated_content_stays(repeated):
    texts = bodies(200, seed=1) + repeated
    assert words(read(texts).tokens) == plain(texts)


def test_the_footer_of_a_source_with_one_subject_goes():
    texts = bodies(200) + bodies(50, subjects=[0])
    signed = texts[:200] + on_every(2, texts[200:], "{} " + FOOTER)
    found = read(signed, source=["wire"] * 200 + ["sport"] * 50)
    assert words(found.tokens) == plain(texts)


def test_small_rounds_add_up_and_a_saved_memory_goes_on_alike():
    texts = bodies(200)
    signed, kept, restored, found = on_every(5, texts, "{} " + FOOTER), TextMemory(), TextMemory(), []
    for start in range(0, len(texts), 4):
        one, other = (read(signed[start : start + 4], memory) for memory in (kept, restored))
        kept, restored = one.memory, TextMemory.from_state(other.memory.state())
        assert words(one.tokens) == words(other.tokens)
        found += words(one.tokens)
    assert found[60:] == plain(texts)[60:]
    assert kept.passages == restored.passages


def test_predicting_uses_what_any_shard_learned_and_learns_nothing():
    texts = bodies(200)
    signed = on_every(5, texts, "{} " + FOOTER)
    assert words(read(signed, learn=False).tokens) == plain(signed)
    memory = TextMemory.joined([read(texts).memory, read(signed).memory])
    assert words(read([signed[0], FOOTER], memory, "new", learn=False).tokens) == [plain(texts)[0], []]


def test_it_can_be_turned_off():
    signed = on_every(5, bodies(200), "{} " + FOOTER)
    assert words(read(signed, tokenizer=Tokenizer(TextSettings(learn_boilerplate=False))).tokens) == plain(signed)


def test_memory_is_bounded(monkeypatch):
    for name, limit in {"memory._MAX_SHINGLES": 20, "memory._RECENT_WORDS": 900, "passages._MAX_PASSAGES": 4}.items():
        monkeypatch.setattr(f"crosscurrent.ingest.boilerplate.{name}", limit)
    monkeypatch.setattr("crosscurrent.ingest.stream_text._MAX_SOURCES", 3)
    memory = TextMemory()
    for number, footer in enumerate(bodies(10, seed=99)):
        texts = bodies(100, seed=number)
        found = read(on_every(4, texts, "{} " + footer), memory, f"source {number}")
        memory = found.memory
        assert words(found.tokens) == plain(texts)
    sizes = memory.boilerplate.shingles, memory.boilerplate.recent.words, memory.passages, memory.languages
    assert all(0 < len(held) <= limit for held, limit in zip(sizes, (20, 900, 4, 3), strict=True))


def test_a_dateline_loses_its_agency_and_keeps_its_place():
    texts = ["PORT ELM (Harbour News) - Trams stop", "The tram union (Local Nine) - which voted - strikes"]
    assert plain(texts) == plain(["PORT ELM Trams stop", "The tram union Local Nine which voted strikes"])
