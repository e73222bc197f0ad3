import json
import os
import subprocess
import sys
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.tokens import Tokens, is_chinese


def spelled(text, **options):
    tokens = Tokenizer(TextSettings(**options)).tokenize([text])
    return [tokens.spellings[index] for index in tokens.indices]


def hashed(text, language=None, **options):
    tokens = Tokenizer(TextSettings(**options)).tokenize([text], language and np.array([language]))
    return tokens.words[tokens.indices].tolist()


def in_new_process(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, check=True)
    assert not done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The tram isn't running, and it won’t until 5pm on the 3rd", "tram running"),
        ("RT @city_desk: ferry delays https://t.example/a?b=1&c=2 www.example.org/x", "ferry delays"),
        ("photos pic.example.com/Ab3x from desk@example.org", "photos"),
        ("#ferry #UpTheHarbourStrike2026 #late_again #iPhone", "ferry Harbour Strike late iPhone"),
        ("Fish &amp; chips&nbsp;&amp;quot;caf&eacute;&quot; quot;menu quot; #39;s", "Fish chips café menu"),
        ('<p class="lead">Rents <b>rise</b></p><script>track()</script>&lt;br/&gt;', "Rents rise"),
        ("price <cost and profit> loss", "price cost profit loss"),
        ("O'Neill's F-16, AT&T, S&P and 5G in the U.S. bother us", "O'Neill F-16 AT&T S&P 5G U.S bother"),
        ("Zürich Москва Αθήνα हिन्दी القاهرة 태풍 cafe\u0301", "Zürich Москва Αθήνα हिन्दी القاهرة 태풍 cafe\u0301"),
        ("ferry\x00strike\ud800 har\u00adbour ❤\ufe0f", "ferry strike harbour"),
        (
            "<@U012AB3CD> :thumbsup: ferries <https://a.example|harbour notice> in <#C024BE7LR|general>",
            "ferries harbour notice",
        ),
        (
            "<:blob:1234> <@!99> ferry:strike:depot at 12:30:45 :+1::skin-tone-2: late :tada::tada:",
            "ferry strike depot late",
        ),
        (
            "[quote=Ann]ferry[/quote] [b]late[/b] ![gif](giphy|x1) u/some_one [harbour](https://a.example)",
            "ferry late harbour",
        ),
        ("[哈哈]渡轮停航[允悲][doge] 网页链接 回复@小明:转发微博", "渡轮 停航"),
        ("[实况] 渡轮停航", "实况 渡轮 停航"),
        ("Ferries resume… Read more: https://a.example #harbour", "Ferries resume harbour"),
        ("Ferries resume Read more", "Ferries resume"),
        ("Pupils read more books, and should read more", "Pupils read books read"),
        ("Die Fähre fährt wieder. Weiterlesen »", "Fähre fährt"),
        ("Ferry late\n\nSent from my iPhone", "Ferry late"),
        ("Repost", ""),
        ("[ Removed by Reddit ]", ""),
        ("This message was deleted.", ""),
        ("Council deleted the records", "Council deleted records"),
        ("3M cuts IT jobs by 3m and staff LOVE IT", "3M cuts IT jobs staff LOVE"),
        ("五一 去 了 三四 个 景点", "五一 景点"),
        ("颱風逼近，沿海渡輪停航", "颱風 逼近 沿海 渡輪 停航"),
        ("我们的iPhone电池 和 A股", "iPhone 电池 A股"),
        ("#台风#来了 @小明同学: 详见http://t.example/x渡轮停航", "台风 详见 渡轮 停航"),
    ],
)
def test_words_of_a_text(text, words):
    assert spelled(text) == words.split()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("颱風逼近，沿海渡輪停航", "台风逼近,沿海渡轮停航"),
        ("ＦＥＲＲＹ　５Ｇ", "ferry 5g"),
        ("cafe\u0301", "CAFÉ"),
        ("strikes delayed", "strike delay"),
        ("U.S. e-mail", "US email"),
    ],
)
def test_forms_that_count_as_the_same_words(one, other):
    assert hashed(one) == hashed(other) != []


def test_a_word_is_spelled_as_the_batch_most_often_writes_it():
    assert spelled("ferry ferries ferries") == ["ferries"] * 3
    assert spelled("Flu Flu flu") == ["flu"] * 3
    assert set(spelled("apple" + " Apple" * 9)) == {"Apple"}
    assert spelled("ferry Ferries Ferries", stemming=False) == ["ferry", "Ferries", "Ferries"]


def test_an_empty_document_keeps_its_place():
    tokenizer = Tokenizer(TextSettings())
    assert tokenizer.tokenize(["tram strike downtown", "!!! …", "tram fares rise", ""]).lengths.tolist() == [3, 0, 3, 0]
    assert len(tokenizer.tokenize([])) == 0


def test_stop_words_add_to_the_builtin_ones_or_replace_them():
    text = "The Harbour Post reports 記者 the harbour closed"
    stop_words = ["report", "Harbour Post", "记者", "--"]
    assert spelled(text, stop_words=stop_words) == ["harbour", "closed"]
    assert spelled(text, stop_words=stop_words, builtin_stop_words=False) == ["the", "the", "harbour", "closed"]


@pytest.mark.parametrize("segmenter", ["jieba", "rjieba"])
def test_user_terms_with_punctuation_or_spaces_are_one_token(segmenter):
    pytest.importorskip(segmenter)
    options = {"user_words": ["星河X-7", "Blue Kite耳机"], "segmenter": segmenter}
    assert spelled("星河X-7和Blue Kite耳机同日发售", **options) == ["星河X-7", "Blue Kite耳机", "同日", "发售"]
    assert hashed("星河Ｘ－７ blue\n kite耳機", **options) == hashed("星河X-7 Blue Kite耳机", **options)


def test_the_longest_term_wins_and_none_matches_inside_a_word():
    terms = ["new york", "new york city", "art", "C++"]
    assert spelled("New York City party artist C++", user_words=terms) == ["New York City", "party", "artist", "C++"]


@pytest.mark.parametrize("term", [" ", "@acme", "https://example.org"])
def test_a_term_that_cannot_match_is_refused_by_name(term):
    with pytest.raises(ValidationError, match=f"'{term}' can never match"):
        TextSettings(user_words=[term])


def test_a_word_list_in_a_file_is_stored_as_its_words(tmp_path):
    (tmp_path / "terms.txt").write_text("云栖湾\r\n\r\nBlue Kite \r\n", "utf-8-sig")
    loaded = TextSettings.model_validate({"user_words": "terms.txt"}, context={"folder": tmp_path})
    assert loaded.model_dump()["user_words"] == ("云栖湾", "Blue Kite")
    with pytest.raises(ValidationError, match=r"missing\.txt"):
        TextSettings(stop_words=str(tmp_path / "missing.txt"))


def test_another_process_gives_the_same_tokens_and_uses_no_shared_cache(tmp_path):
    (tmp_path / "jieba.cache").write_bytes(b"someone else's")
    stored = TextSettings(user_words=["云栖湾"]).model_dump_json()
    code = f"""
from crosscurrent.ingest.text import TextSettings, Tokenizer
tokens = Tokenizer(TextSettings.model_validate_json({stored!r})).tokenize(["云栖湾停水通知"])
print(tokens.words[tokens.indices].tolist())"""
    assert in_new_process(code, TMPDIR=str(tmp_path)) == hashed("云栖湾停水通知", user_words=["云栖湾"])
    assert spelled("云栖湾停水通知", user_words=["云栖湾"])[0] == "云栖湾"
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"someone else's"]


def test_english_loads_no_segmenter():
    code = """
import json, sys
from crosscurrent.ingest.text import TextSettings, Tokenizer
Tokenizer(TextSettings()).tokenize(["café strike"])
print(json.dumps(sorted({"jieba", "opencc"} & set(sys.modules))))"""
    assert in_new_process(code) == []


def test_hash_words_gives_the_distinct_words_of_phrases():
    phrases = Tokenizer(TextSettings()).hash_words(["the ferries", "Ferry", "渡輪", "ferry port", "the"])
    assert {frozenset(each.tolist()) for each in phrases} == {
        frozenset(hashed(s)) for s in ("ferry", "渡轮", "ferry port")
    }
    assert sum(is_chinese(each).sum() for each in phrases) == 1


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text(st.sampled_from("abAB 颱風台湾İßé\u0301'.-&#@<>;/_7\ud800") | st.characters()), max_size=4))
def test_a_text_in_one_language_gives_the_same_words_in_any_company(texts):
    together = Tokenizer(TextSettings(user_words=["a-b", "台湾"])).tokenize(texts)
    assert len(set(together.words.tolist())) == len(together.words)
    assert all(spelling.strip().encode() for spelling in together.spellings)
    for text, language, (start, end) in zip(texts, together.languages, pairwise(together.offsets), strict=True):
        assert together.words[together.indices[start:end]].tolist() == hashed(
            text, language, user_words=["a-b", "台湾"]
        )


def test_helper_processes_give_the_same_tokens(monkeypatch):
    monkeypatch.setattr("crosscurrent.ingest.text._SHARED_FROM", 0)
    monkeypatch.setattr("crosscurrent.ingest.text._SCANNED_FROM", 0)
    monkeypatch.setattr("crosscurrent.ingest.text._TABLE_BYTES", 0)
    texts = [
        "云栖湾停水通知",
        "Tram Drivers strike",
        "",
        "drivers striking 颱風",
        *(f"渡轮{n % 7}x" for n in range(30)),
    ]
    languages = np.full(len(texts), "zh")
    alone, shared = (Tokenizer(TextSettings(), processes).tokenize(texts, languages) for processes in (1, 2))
    for part in ("offsets", "indices", "words", "spellings"):
        assert list(getattr(shared, part)) == list(getattr(alone, part))
    assert "颱風" in shared.spellings


PIECES = [*"abnOtT7 \n'’.-&#@_/:é\u0301颱風ก", "don't", "U.S.", "AT&T", "the ", "www.", "harbourmaster", "😀", "\ud800"]


TEXTS = st.lists(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=20).map("".join), min_size=1, max_size=6)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS, st.sampled_from(["fr", "zh", "th"]))
def test_pieces_give_the_tokens_of_whole_texts_however_they_are_found_and_whatever_came_before(earlier, texts, code):
    tokenizer, languages = Tokenizer(TextSettings()), np.full(len(texts), code)
    with patch("crosscurrent.ingest.text._TABLE_BYTES", 0):
        # With a term to look for, a text is read whole.
        whole = Tokenizer(TextSettings(user_words=["no such term"])).tokenize(texts, languages)
        split = tokenizer.tokenize(texts, languages)
    with patch("crosscurrent.ingest.text._SCANNED_FROM", 0), patch("crosscurrent.ingest.language.scanning._SLOTS", 2):
        tokenizer.tokenize(earlier, np.full(len(earlier), code))
        scanned = tokenizer.tokenize(texts, languages)
    for found in (split, scanned):
        assert list(found.fingerprints) == list(whole.fingerprints)
        for one, other in ((whole, found), (whole.shared, found.shared)):
            for part in ("offsets", "indices", "words", "spellings", "capitals"):
                assert list(getattr(one, part)) == list(getattr(other, part))


def test_the_table_of_forms_stays_bounded(monkeypatch):
    monkeypatch.setattr("crosscurrent.ingest.text._TABLE_BYTES", 100_000)
    tokenizer, sizes = Tokenizer(TextSettings(stop_words=["unshared"])), []
    for batch in range(30):
        tokenizer.tokenize([f"item{batch}x{n}" for n in range(100)])
        sizes.append(sum(table.bytes for table in tokenizer._tables.values()))
    assert 100_000 < max(sizes) < 100_000 + 2 * sizes[0]


def test_capitals_are_noted_in_mid_text_and_outside_title_case():
    tokens = Tokenizer(TextSettings()).tokenize(["Drivers leave Lisbon depot", "", "Drivers Leave the Lisbon Depot"])
    assert tokens.capitals.tolist() == [0, -1, 1, -1, 0, 0, 0, 0]
    assert (
        Tokens.concatenate([tokens.take(np.array([2])), tokens]).capitals.tolist() == [0] * 4 + tokens.capitals.tolist()
    )
