"""Languages, boilerplate and copies, through the round and the store. The texts are model-written."""

import pandas as pd
import pytest

from crosscurrent import TopicMiner, open_run
from crosscurrent.actors.ingest import pack
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.stream_text import TextMemory
from crosscurrent.ingest.text import Tokenizer
from harness.jobs import STORIES, job_for, local_pipeline, mine_locally, planted, write_jsonl

FOOTER = "This message is private and meant solely for the named recipient. Copying or disclosure is prohibited"
GERMAN = "Die Fahrer der Straßenbahn wollen für höhere Löhne streiken"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder, mail = tmp_path_factory.mktemp("inputs"), planted("mail", 160)
    for row in mail[::3]:
        row["text"] += f"\n\n{FOOTER}"
    mail[7]["text"] = "[deleted]"
    texts = [GERMAN] * 40 + ["Berlin Marathon"]
    return {
        "mail": {"files": [write_jsonl(folder / "mail.jsonl", mail)]},
        "zeitung": {"files": [write_jsonl(folder / "zeitung.jsonl", [{"text": text} for text in texts])]},
        "krant": {"files": [write_jsonl(folder / "krant.jsonl", [{"text": "Berlin Marathon"}])], "language": "nl"},
    }


@pytest.fixture(scope="module")
def run(sources, tmp_path_factory):
    job = job_for(tmp_path_factory.mktemp("calm") / "run", sources, batch_size=40)
    mine_locally(job)
    return job.output


def test_each_document_is_stored_whole_with_its_language(run):
    documents = open_run(run).table("documents")
    languages = documents.dropna(subset="topic").groupby("source")["language"].agg(set).to_dict()
    assert languages == {"krant": {"nl"}, "mail": {"en"}, "zeitung": {"de"}}
    assert documents["text"].str.endswith(FOOTER).sum() == 54


def test_a_footer_is_shown_and_makes_no_topic(run):
    assert open_run(run).table("boilerplate").to_numpy().tolist() == [[FOOTER, 54, "mail"]]
    assert not open_run(run).table("topic_words")["word"].eq("recipient").any()
    miner = TopicMiner.load(run)
    signed = [f"{text} {FOOTER}" for text in STORIES.values()]
    assert miner.predict(signed).tolist() == miner.predict(STORIES.values()).tolist()
    assert miner.assign([FOOTER, "[removed]"])["reason"].tolist() == ["no usable words", "deleted or a placeholder"]


def test_a_deleted_post_has_no_topic_and_a_reason(run):
    [deleted] = open_run(run).table("documents").query("text == '[deleted]'").itertuples()
    assert pd.isna(deleted.topic)
    assert deleted.reason == "deleted or a placeholder"


@pytest.mark.slow
def test_a_job_stopped_while_reading_ahead_learns_the_same(run, sources, tmp_path):
    job = job_for(tmp_path / "run", sources, batch_size=40)
    pipeline = local_pipeline(job)
    first, _ = pipeline.request(), pipeline.request()
    pipeline.play(first)
    pipeline.commit()
    pipeline.close()
    pd.testing.assert_frame_equal(mine_locally(job), open_run(run).table("documents"))
    pd.testing.assert_frame_equal(open_run(job.output).table("boilerplate"), open_run(run).table("boilerplate"))


def test_other_inputs_take_over_what_was_learned(run):
    miner = TopicMiner.load(run).partial_fit([f"{STORIES['flu']} {FOOTER}"], source="letters")
    [(text, documents, source)] = miner.run_.table("boilerplate").to_numpy().tolist()
    assert (text, documents, pd.isna(source)) == (FOOTER, 55, True)


def test_reposts_share_a_fingerprint_and_other_texts_do_not():
    copies = ["Tram 12 is late", "RT @desk: tram 12 is late! https://t.example/a", "<p>Tram 12 is late</p> via @desk"]
    others = ["Tram 12 is not late", "Tram 14 is late", "Late is tram 12"]
    documents = [Document("wire", str(n), text, "") for n, text in enumerate([*copies, *others, "!!!"])]
    [part], _ = pack([documents], Tokenizer(TextSettings()), TextMemory())
    assert pd.factorize(part.rows["fingerprint"])[0].tolist() == [0, 0, 0, 1, 2, 3, -1]
