import pandas as pd

from benchmarks.made_runs import store_run
from crosscurrent.cluster.sink import publish_results
from crosscurrent.ingest.kafka.settings import SinkSettings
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
