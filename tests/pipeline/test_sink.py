import pandas as pd

from benchmarks.made_runs import store_run
from crosscurrent import TopicMiner
from crosscurrent.cluster.sink import publish_results
from crosscurrent.ingest.kafka.settings import SinkSettings
from harness.news import planted_news
from tests.city import SPILL, THEMES, TRAM, WORDS, at, city_documents


def test_a_burst_is_sent_as_it_grows_under_one_key(tmp_path, broker):
    events = broker.create_topic("events")
    settings = SinkSettings(servers=broker.servers, options=broker.options, events_topic=events)

    def round_of(number, topic):
        times = [at("2026-03-06T11:00") + 60 * number + second for second in range(20)]
        return pd.DataFrame({"source": "wire", "text": "a", "topic": topic, "time": times, "round": number})

    for documents in (city_documents(), round_of(1, SPILL), round_of(2, TRAM), round_of(3, SPILL)):
        store_run(tmp_path, documents, WORDS, THEMES)
        publish_results(str(tmp_path), settings)
    sent = broker.messages(events)
    assert [key for key, _ in sent] == [f"bursting/{SPILL}/2026-03-06T00:00:00+00:00"] * 2
    assert [(value["documents"], value["new"], value["first_source"]) for _, value in sent] == [
        (20, True, "wire"),
        (40, True, "wire"),
    ]


def test_a_story_is_sent_when_announced_and_again_as_it_grows(tmp_path, broker):
    events, news = broker.create_topic("events"), planted_news(events=12, reports=15, publishers=10)
    settings = SinkSettings(servers=broker.servers, options=broker.options, events_topic=events)
    miner = TopicMiner()
    for batch in (news[:120], news[120:]):
        miner.partial_fit(batch).save(tmp_path / "run")
        publish_results(str(tmp_path / "run"), settings)
        miner = TopicMiner.load(tmp_path / "run")
    sent = [(key, value) for key, value in broker.messages(events) if value["event"] == "story"]
    stories = miner.run_.table("stories").dropna(subset="announced")
    latest = {key: (value["headline"], value["documents"], value["first_source"]) for key, value in sent}
    assert len(sent) > len(latest) >= 10
    for story in stories.itertuples():
        assert latest[f"story/{story.story}"][1:] == (story.documents, story.first_source)
