"""Stories, and who had things first, through `Run`."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent import UserError, open_run
from tests.city import RENT, SPILL, THEMES, WORDS, at, city_documents
from tests.newsroom import BANK, EARLIER_BANK, HEADLINE, MERGED, SMALL_SOURCES, SPORT, store_newsroom

ZONES = ("UTC", "America/Los_Angeles", "Asia/Shanghai", "Pacific/Kiritimati")


@pytest.fixture(scope="module")
def news(tmp_path_factory):
    return open_run(store_newsroom(tmp_path_factory.mktemp("news")))


def test_stories_are_ranked_for_the_period_and_the_filter(news):
    assert news.stories("new", limit=3).story.tolist() == [11, BANK, 9]
    assert news.stories("current", until="2026-03-11", limit=1).story.tolist() == [BANK]
    assert news.stories("new", since="2026-03-02", until="2026-03-03").story.tolist() == [2, 1]
    assert set(news.stories(where="source:terrace").topic) == {SPORT}
    [bank] = news.stories(where='"record sum"').itertuples()
    assert (bank.headline, bank.documents, bank.matching, bank.related) == (HEADLINE, 3, 1, [EARLIER_BANK])
    assert (bank.first_source, bank.first_url) == ("post", "https://example.org/post")


def test_a_story_begins_with_its_first_sure_report_and_follows_merges(news):
    arrivals = news.arrivals(story=MERGED)
    assert arrivals[["source", "delay"]].values.tolist() == [["post", 0], ["wire", 1800]]
    assert arrivals.id[0] == "scoop"
    assert set(news.documents(story=BANK).story) == {BANK}
    assert news.timeline(story=BANK).documents.sum() == 3
    with pytest.raises(UserError, match="no story 500"):
        news.arrivals(story=500)


def test_only_a_source_that_usually_covers_such_stories_is_missed(news):
    assert news.absent_sources(BANK).source.tolist() == ["herald"]
    assert news.absent_sources(EARLIER_BANK).empty


def test_copies_are_listed_once_with_their_count(news):
    assert news.count("reprinted") == len(news.documents(search="reprinted", limit=100)) == SMALL_SOURCES
    for listing in (news.documents(SPORT, fold_copies=True, limit=5), news.documents(SPORT, typical=True, limit=8)):
        assert listing.text.is_unique
        assert listing.copies.tolist().count(SMALL_SOURCES) == 1
        assert len(listing) >= 5


def test_who_had_a_topic_first_ignores_strays_and_the_readers_zone(tmp_path):
    def rush(topic, text, source, start, count):
        return pd.DataFrame(
            {"source": source, "text": text, "topic": topic, "time": at(start) + 240 * np.arange(count)}
        )

    documents = pd.concat(
        [
            city_documents(),
            rush(SPILL, "oil prices", "forum", "2026-01-20T10:00", 1),
            rush(SPILL, "oil spill from a tanker", "social", "2026-03-04T15:30", 20),
            rush(SPILL, "tanker spills oil", "wire", "2026-03-04T16:30", 150),
            rush(RENT, "rent landlord", "forum", "2026-02-10T15:00", 30),
            rush(RENT, "rent landlord", "wire", "2026-02-10T16:10", 200),
        ],
        ignore_index=True,
    )
    store_run(tmp_path, documents, WORDS, THEMES)
    run = open_run(tmp_path)
    assert run.arrivals(SPILL).source.tolist() == ["social", "wire"]
    for zone in ZONES:
        bursts = run.bursts(timezone=zone).set_index("topic")
        assert bursts.first_source[[SPILL, RENT]].tolist() == ["social", "forum"], zone
