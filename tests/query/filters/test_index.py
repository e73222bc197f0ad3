import random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.made_runs import store_run
from crosscurrent.query.filters import words
from crosscurrent.query.filters.conditions import compile_filter
from crosscurrent.query.filters.syntax import quoted
from crosscurrent.store import housekeeping, text_index
from crosscurrent.store.snapshot import Snapshot

WORDS = [
    "rent",
    "Rental",
    "RENT",
    "ｒｅｎｔ",
    "café",
    "café",
    "Straße",
    "strasse",
    "don't",
    "donʼt",
    "Apple™",
    "AT&amp;T",
    "İzmir",
    "возврат",
    "退款",
    "申請",
    "回覆",
    "用",
    "ガイド",
    "12",
    "❤️",
]
BLOCK = 16


def random_text(rng):
    return "".join(rng.choice(WORDS) + rng.choice([" ", " ", "", ", ", "-", "\n"]) for _ in range(rng.randint(1, 6)))


def add_documents(path, count, seed):
    rng = random.Random(seed)
    texts = {name: [random_text(rng) for _ in range(count)] for name in ("text", "title")}
    return store_run(path, pd.DataFrame(texts | {"source": "a", "topic": 0}), {(0, None): ["a"]}, {0: 0})


@pytest.fixture(scope="module", autouse=True)
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_index, "BLOCK", BLOCK)
        patch.setattr(words, "BLOCK", BLOCK)
        yield


@pytest.fixture(scope="module")
def plain_and_indexed(tmp_path_factory):
    store = add_documents(tmp_path_factory.mktemp("indexed"), 70, 1)
    plain = Snapshot(store)
    text_index.update_index(store)
    return plain, Snapshot(store)


def found(snapshot, where):
    condition = compile_filter(snapshot, where)
    query = f"SELECT number FROM documents WHERE {condition.sql} ORDER BY number"
    return [number for (number,) in snapshot.execute(query, condition.parameters).fetchall()]


pieces = st.sampled_from([*WORDS, "ren", "cafe", "stras", "apple", "don", "izmir", "退", "申请退款", "回复"])
terms = st.builds(
    lambda scope, parts, star: scope + quoted(" ".join(parts) + star),
    st.sampled_from(["", "", "", "title:", "exact:"]),
    st.lists(pieces, min_size=1, max_size=2),
    st.sampled_from(["", "*"]),
)


@given(terms, st.sampled_from(["OR", "AND", "NOT", "NEAR/1"]), terms)
def test_the_index_finds_what_reading_the_text_finds(plain_and_indexed, first, operator, second):
    plain, indexed = plain_and_indexed
    assert found(indexed, f"{first} {operator} {second}") == found(plain, f"{first} {operator} {second}")


@pytest.mark.parametrize("word", ["ren", '"rent"', "cafe", "strasse", '"don"', "izmir", "退", "申请", "回复", "ВОЗВ"])
def test_a_word_is_found_without_reading_the_text(plain_and_indexed, word):
    plain, indexed = plain_and_indexed
    assert "regexp" not in compile_filter(indexed, word).sql
    assert found(indexed, word) == found(plain, word) != []


def test_the_index_follows_commits_and_retention(tmp_path):
    store = add_documents(tmp_path, 20, 1)
    housekeeping.tidy(store, 0, None)
    assert text_index.indexed_blocks(store.latest()) == {0: BLOCK}
    add_documents(tmp_path, 30, 2)
    housekeeping.tidy(store, 0, None)
    expected = [number for number in found(Snapshot(store), "rent") if number >= 20]
    housekeeping.expire(store, store.latest().tables["documents"][1].first_stored)
    assert found(Snapshot(store), "rent") == expected
    housekeeping.tidy(store, 0, None)
    assert text_index.indexed_blocks(store.latest()) == {1: 12, 2: BLOCK}
    assert found(Snapshot(store), "rent") == expected
