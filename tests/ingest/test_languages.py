"""The sample sentences are model-written."""

import re
import unicodedata

import numpy as np
import pytest
import Stemmer
import stopwordsiso

from crosscurrent.ingest.language.identification import identify
from crosscurrent.ingest.language.scripts import normal_form
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.language.table import LANGUAGES, language_code, word_lists
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.tokens import Tokens, word_hash

TOKENIZER = Tokenizer(TextSettings())
# A sentence, and its words as written.
SAMPLES = {
    "en": ("The drivers of the trams are on strike", "drivers trams strike"),
    "de": ("Die Fahrer der Straßenbahn wollen für höhere Löhne streiken", "Fahrer Straßenbahn höhere Löhne streiken"),
    "es": ("Los conductores del tranvía están en huelga por el empleo", "conductores tranvía huelga empleo"),
    "fr": ("L'État n'est pas prêt pour la grève des chauffeurs", "État prêt grève chauffeurs"),
    "tr": ("İstanbul'daki şoförler neden greve çıktı?", "İstanbul şoförler greve çıktı"),
    "ru": ("Почему Россия и Москва говорят, что это война?", "Россия Москва говорят война"),
    "uk": ("Водії трамваїв у Києві вже страйкують через зарплату", "Водії трамваїв Києві страйкують зарплату"),
    "el": ("Οι οδηγοί του τραμ είναι σε απεργία", "οδηγοί τραμ απεργία"),
    "ar": ("لماذا أضرب السائقون في المدينة عن العمل؟", "أضرب السائقون المدينة العمل"),
    "hi": ("दिल्ली में बस चालकों की हड़ताल क्यों है", "दिल्ली बस चालकों हड़ताल"),
    "th": ("พนักงานของบริษัทจะประท้วงที่กรุงเทพ", "พนักงาน บริษัท ประท้วง กรุงเทพ"),
    "ja": ("東京の電車は台風で運休しています", "東京 電車 台風 運休"),
    "ko": ("서울에서 버스 기사들이 파업을 했다", "서울에서 버스 기사들이 파업을"),
    "vi": ("Tài xế đã đình công", "Tài Tài_xế xế đình đình_công công"),
    "zh": ("我们的电车司机已经罢工了", "电车 司机 罢工"),
}


def documents(tokens):
    return [part.tolist() for part in np.split(tokens.words[tokens.indices], tokens.offsets[1:-1])]


def hashed(text, language):
    return documents(TOKENIZER.tokenize([text], np.array([language])))[0]


@pytest.mark.parametrize("language", SAMPLES)
def test_a_sentence_alone_is_read_by_its_own_rules(language):
    text, words = SAMPLES[language]
    tokens = TOKENIZER.tokenize([text])
    assert tokens.languages.tolist() == [language]
    assert [tokens.spellings[index].replace(" ", "_") for index in tokens.indices] == words.split()


def test_one_source_may_hold_every_language():
    tokens = TOKENIZER.tokenize([*(text for text, _ in SAMPLES.values()), "12:30 :-)"])
    assert tokens.languages.tolist() == [*SAMPLES, "und"]
    assert documents(tokens)[:-1] == [hashed(text, language) for language, (text, _) in SAMPLES.items()]
    assert Tokens.concatenate([tokens.take(np.array([2, 1])), tokens]).languages[:3].tolist() == ["es", "de", "en"]


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("de", "Wahlen Häuser", "Wahl Haus"),
        ("es", "elecciones", "elección"),
        ("ru", "выборах ёлки", "выборы елка"),
        ("uk", "виборах", "вибори"),
        ("tr", "İstanbul'da okulları", "istanbul okul"),
        ("ar", "والمدرسة", "مَدرسة"),
        ("ko", "정부는 파업했다", "정부가 파업을"),
        ("ru", "iPhones", "iPhone"),
    ],
)
def test_forms_of_a_word_count_as_one(language, one, other):
    assert hashed(one, language) == hashed(other, language) != []


def test_a_short_text_takes_its_sources_language():
    texts = [SAMPLES[language][0] for language in ("de", "ja", "en", "zh") for _ in range(9)]
    sources = [source for source in "abcd" for _ in range(9)]
    short = ["Berlin Marathon", "東京大学", "Berlin Marathon", "東京大学"]
    assert identify(texts + short, [*sources, *"abcd"]).languages[-4:].tolist() == ["de", "ja", "en", "zh"]
    earlier = identify(texts, sources).counts
    assert identify(short, "abcd", earlier=earlier).languages.tolist() == ["de", "ja", "en", "zh"]


def test_a_clear_text_overrules_its_source_and_a_face_does_not():
    texts = [SAMPLES["en"][0]] * 99 + [SAMPLES["es"][0], "no idea ¯\\_(ツ)_/¯", "café latte"]
    assert identify(texts).languages[-3:].tolist() == ["es", "en", "en"]


def test_a_named_language_holds_for_texts_in_its_script():
    texts = [SAMPLES[language][0] for language in ("en", "zh")]
    assert identify(texts, named=["nl", "nl"]).languages.tolist() == ["nl", "zh"]
    assert list(map(language_code, ["German", "de_AT", "deu", "mn", "Python"])) == ["de", "de", "de", "mn", None]


def test_an_unknown_language_and_rules_turned_off_read_as_english_or_chinese():
    text = "Die Wahlen выборах 電車 strikes"
    plain = Tokenizer(TextSettings(language_rules=False)).tokenize([text], np.array(["de"]))
    expected = [word_hash(word) for word in ("die", "wahlen", "выборах", "电车", "strike")]
    assert documents(plain)[0] == hashed(text, "mn") == expected
    assert plain.languages is None


def test_names_and_numbers_meet_across_languages():
    texts = ["Obama honours 239 on MH370", "Obama honra a los 239 del MH370 en 2014", "Обама почтил 239 жертв MH370"]
    tokens = TOKENIZER.tokenize(texts, np.array(["en", "es", "ru"]))
    linked = documents(tokens.with_shared())
    assert set.intersection(*map(set, linked)) == set(map(word_hash, ["obama", "239", "mh370"]))
    assert all(both[: len(own)] == own for own, both in zip(documents(tokens), linked, strict=True))


@pytest.mark.parametrize("language", ["en", "de", "ja", "th", "zh"])
def test_words_in_order_lie_at_their_spans_and_agree_with_the_tokens(language):
    text = f"<b>{SAMPLES[language][0]}</b> https://example.org #TramStrike"
    [(cleaned, starts, ends, hashes)] = TOKENIZER.place([text], language)
    written = [cleaned[start:end] for start, end in zip(starts, ends, strict=True)]
    assert "".join(written) == "".join(re.findall(r"[\w\u0e30-\u0e4e]", cleaned))
    assert [word for word in hashes if word] == hashed(text, language)
    assert not all(hashes)


def test_every_snowball_language_has_a_row_and_every_spaced_one_has_stop_words():
    assert set(Stemmer.algorithms()) - {row.stemmer for row in LANGUAGES.values()} <= {"porter", "dutch_porter"}
    assert {code for code, row in LANGUAGES.items() if not word_lists(row).stop} == {"lo", "km", "my"}
    assert "война" in stopwordsiso.stopwords("ru") - set(word_lists(LANGUAGES["ru"]).stop)


def test_a_pile_of_marks_is_never_normalised_whole(monkeypatch):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text))
    piled = "a" + "\u0301\u0316\uff9e" * 5_000
    assert "ferry" in TOKENIZER.tokenize([f"ferry {piled}"]).spellings
    assert normal_form("NFC", f"cafe\u0301 {piled}").startswith("café ")
    assert max(lengths) < 100
