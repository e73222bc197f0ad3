"""The tracker on planted events. Times are in hours."""

import numpy as np
import pytest

from benchmarks.story_streams import track
from crosscurrent.models.stories import compaction
from crosscurrent.models.stories.messages import NO_STORY, StoryBatch
from crosscurrent.models.stories.tracker import StoryTracker
from crosscurrent.tokens import Tokens, word_hash
from harness.rounds import frozen

START, HOUR = 1.7e9, 3600


def reports(event, hours, words=8):
    """Each has five of the event's words, in any order, and one of its own."""
    rng = np.random.default_rng(word_hash(event))
    return [
        (hour, event, [*(f"{event}:{n}" for n in rng.permutation(words)[:5]), f"{rng.integers(10**9)}:own"])
        for hour in hours
    ]


def news(events, first=0):
    return [each for n in range(first, first + events) for each in reports(f"e{n}", 6 * n + np.arange(10))]


def batches(documents, size=50):
    """In the order given."""
    for start in range(0, len(documents), size):
        hours, _, words = zip(*documents[start : start + size], strict=True)
        numbers = np.arange(start, start + len(hours))
        yield StoryBatch(Tokens.from_words(words), START + HOUR * np.array(hours), numbers, numbers.astype(np.uint64))


def stories_by_event(documents, size=50):
    tracked, found = track(list(batches(documents, size))), {}
    for (_, event, _), story in zip(documents, tracked.stories.tolist(), strict=True):
        found.setdefault(event, []).append(story)
    return found, tracked


def assert_each_is_one_story(found):
    assert {len(set(stories)) for stories in found.values()} == {1}
    assert len({stories[0] for stories in found.values()}) == len(found)


@pytest.mark.parametrize("disorder", [0, 30])
def test_each_event_is_one_announced_story_however_late_its_reports_come(disorder):
    rng = np.random.default_rng(0)
    documents = sorted(news(30), key=lambda document: document[0] + disorder * rng.random())
    found, tracked = stories_by_event(documents)
    assert_each_is_one_story(found)
    assert tracked.announced.keys() == {stories[0] for stories in found.values()}
    for event, stories in found.items():
        row = tracked.rows[stories[0]]
        assert documents[row.headline][1] == documents[row.first_report][1] == event


def test_the_size_of_the_rounds_changes_nothing():
    documents = sorted(news(20))
    assert stories_by_event(documents, 7)[0] == stories_by_event(documents, 200)[0]


def test_a_restart_at_every_round_changes_nothing():
    steady, restarted = StoryTracker(), StoryTracker()
    for batch in batches(sorted(news(20))):
        restarted = StoryTracker(frozen(restarted.state()))
        np.testing.assert_array_equal(steady.update(batch).stories, restarted.update(batch).stories)
    assert steady.open_stories() == restarted.open_stories()


def test_an_event_is_not_swallowed_by_a_large_one_of_the_same_hours():
    documents = reports("quake", np.linspace(0, 24, 1_500), 15) + reports("flood", np.linspace(12, 24, 60), 15)
    found, _ = stories_by_event(sorted(documents))
    quake, flood = (np.bincount(found[event]) for event in ("quake", "flood"))
    assert quake.argmax() != flood.argmax()
    assert flood.max() >= 55 and quake.max() >= 1_400


def test_a_sequel_is_a_new_story_that_names_the_earlier_one():
    sequel = [(hour + 24 * 200, "sequel", words) for hour, _, words in reports("e3", range(10))]
    found, tracked = stories_by_event(sorted(news(10) + news(10, first=780) + sequel))
    assert_each_is_one_story(found)
    assert tracked.rows[found["sequel"][0]].related[0] == found["e3"][0]


def test_a_wild_date_closes_no_story_and_no_date_gives_none():
    documents = sorted(news(10))
    documents[50:50] = reports("future", [24 * 365 * 40]) + reports("undated", [np.nan])
    found, _ = stories_by_event(documents, size=1)
    assert_each_is_one_story(found)
    assert found["undated"] == [NO_STORY]


def test_copies_of_one_text_are_never_announced():
    _, _, words = reports("advert", [0])[0]
    found, tracked = stories_by_event(sorted(news(5) + [(hour, "advert", words) for hour in range(20)]))
    assert len(set(found["advert"])) == 1
    assert found["advert"][0] not in tracked.announced


def test_past_the_cap_the_quietest_stories_close_and_each_ends_once(monkeypatch):
    monkeypatch.setattr(compaction, "MAX_OPEN_STORIES", 10)
    monkeypatch.setattr(compaction, "MIN_INTERVAL", 100)
    tracker = StoryTracker()
    ended = [row.story for batch in batches(sorted(news(60))) for row in tracker.update(batch).ended]
    still_open = [row.story for row in tracker.open_stories()]
    assert len(still_open) == 10
    assert sorted(ended + still_open) == list(range(tracker.next_id))
