import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.mentions.reading import PassageReader
from crosscurrent.ingest.mentions.splitting import passage_spans
from crosscurrent.ingest.ratings import read_ratings
from crosscurrent.ingest.text import Tokenizer

READER = PassageReader(Tokenizer(TextSettings()))


@pytest.mark.parametrize(
    ("language", "text", "passages"),
    [
        ("en", "Hot and fresh but slow - sadly (40 min).", ["Hot and fresh", "slow", "sadly", "40 min"]),
        ("en", "Paid $4.50 at 10:30,see www.x.com/a,b", ["Paid $4.50 at 10:30,see www.x.com/a,b"]),
        ("en", "Mr. Li was kind.Butter &amp; jam<br>Yes", ["Mr. Li was kind", "Butter &amp; jam", "Yes"]),
        ("es", "¡Muy rico pero caro!", ["Muy rico", "caro"]),
        ("zh", "环境不错但是太贵,服务好 会再来。", ["环境不错", "太贵", "服务好", "会再来"]),
    ],
)
def test_a_text_is_cut_at_its_clauses(language, text, passages):
    assert [text[start:end] for start, end in passage_spans(text, language)] == passages


@given(st.text("ab 好，.,-(😀\n", max_size=30), st.sampled_from(["en", "zh", "pl"]))
def test_passages_lie_apart_inside_their_text(text, language):
    edges = READER.read([text], [language]).spans.ravel().tolist()
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)


def test_praise_names_no_subject_and_a_negator_turns_it():
    passages = READER.read(["Really great, not great, the customer service wasn't bad"], ["en"])
    assert np.sign(passages.valences).tolist() == [1, -1, 1]
    assert [(word.form, word.concept) for word in passages.vocabulary] == [("customer service", "support")]


def test_boilerplate_is_no_passage():
    passages = READER.read(["Cold soup. Sent from my tablet"], ["en"], kept=["Cold soup. "])
    assert passages.spans.tolist() == [[0, 9]]


@pytest.mark.parametrize(
    ("records", "name", "ratings"),
    [
        ([{"Star Rating": 4, "rating_count": 2}, {}], None, [4, np.nan]),
        ([{"score": 5, "thumbsUp": 1}, {"score": 1}], None, [5, 1]),
        ([{"评分": 4.5}], None, [4.5]),
        ([{"score": 3}, {"score": 250}], None, [np.nan, np.nan]),  # votes
        ([{"score": 0.83}, {"sentiment_score": 1}], None, [np.nan, np.nan]),
        ([{"q7": 80, "stars": 1}], "q7", [80]),
    ],
)
def test_the_rating_is_found_by_its_name_and_its_scale(records, name, ratings):
    np.testing.assert_equal(read_ratings(list(map(json.dumps, records)), name), ratings)


@pytest.mark.slow
def test_the_encoder_reads_what_the_word_lists_cannot():
    from crosscurrent.ingest.embedding.sentiment import ToneEncoder

    texts = ["the soup made my evening", "the soup was a chore to finish", "差"]
    valences = PassageReader(Tokenizer(TextSettings()), ToneEncoder("english")).read(texts, ["en", "en", "zh"]).valences
    assert READER.read(texts[:2], ["en", "en"]).valences.tolist() == [0, 0]
    assert np.sign(valences).tolist() == [1, -1, -1]
