"""The tracker on planted events. Times are in hours."""

import numpy as np
import pytest

from benchmarks.story_streams import track
from crosscurrent.models.clock import StreamClock
from crosscurrent.models.stories import tracker as tracking
from crosscurrent.models.stories.grouping import Tuning
from crosscurrent.models.stories.identities import name_groups
from crosscurrent.models.stories.messages import NO_STORY, StoryBatch, StoryUpdate
from crosscurrent.models.stories.searcher import Searcher
from crosscurrent.models.stories.terms import terms_of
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


def batches(documents, size=50, source=lambda number, event: number):
    """In the order given. Each has a source of its own, unless `source` says otherwise."""
    for start in range(0, len(documents), size):
        hours, events, words = zip(*documents[start : start + size], strict=True)
        numbers = np.arange(start, start + len(hours))
        sources = np.array([source(n, event) for n, event in zip(numbers, events, strict=True)], np.uint64)
        yield StoryBatch(terms_of(Tokens.from_words(words)), START + HOUR * np.array(hours), numbers, sources)


def stories_by_event(documents, size=50, **options):
    tracked, found = track(list(batches(documents, size, **options))), {}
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


@pytest.mark.parametrize("size", [1, 7, 200])
def test_rounds_of_any_size_find_the_same_events(size):
    assert_each_is_one_story(stories_by_event(sorted(news(20)), size)[0])


def test_a_restart_at_every_round_changes_nothing(monkeypatch):
    monkeypatch.setattr(tracking, "MOST_HELD", 260)
    steady, restarted = StoryTracker(), StoryTracker()
    for batch in batches(sorted(news(40)), 80):
        restarted = StoryTracker(frozen(restarted.state()))
        np.testing.assert_array_equal(steady.update(batch).stories, restarted.update(batch).stories)
    assert steady.open_stories() == restarted.open_stories()


def rush(events):
    """Ten reports of each event, at about three a second."""
    return [(hour / 6_000, *rest) for hour, *rest in sorted(news(events))]


def test_each_event_of_a_dense_stream_is_one_story(monkeypatch):
    monkeypatch.setattr(tracking, "LONG_STEP", 200)
    documents = rush(500)
    assert any(step.is_long for step in StoryTracker().plan(next(batches(documents, len(documents)))))
    assert_each_is_one_story(stories_by_event(documents, len(documents))[0])


@pytest.mark.parametrize(("shares", "dimension"), [(2, 0), (7, 8)])
def test_sharing_the_work_changes_nothing_even_across_a_restart(monkeypatch, shares, dimension):
    monkeypatch.setattr(tracking, "MOST_HELD", 2_400)
    monkeypatch.setattr(tracking, "LONG_STEP", 200)
    alone, shared, replicas, tasks = StoryTracker(), StoryTracker(), [Searcher() for _ in range(shares)], []
    for number, batch in enumerate(batches(rush(770), 700)):
        if dimension:
            vectors = np.random.default_rng(number).normal(size=(700, dimension)).astype(np.float32)
            batch = batch._replace(vectors=vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
        if number == 7:
            shared, replicas = StoryTracker(shared.state()), [Searcher() for _ in range(shares)]
        reading = shared.read(batch, shared.plan(batch), is_shared=True)
        result = next(reading)
        while not isinstance(result, StoryUpdate):
            tasks.append(result)
            result = reading.send([each.search(result, share, shares) for share, each in enumerate(replicas)])
        np.testing.assert_equal(result, alone.update(batch))
    np.testing.assert_equal(shared.state(), alone.state())
    assert len(tasks) > 20 and np.median([len(task.vectors) for task in tasks[::2]]) < 400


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


def test_wild_dates_close_no_story_and_no_date_gives_none():
    documents = sorted(news(10))
    documents[50:50] = reports("future", [24 * 365] * 10) + reports("undated", [np.nan])
    found, tracked = stories_by_event(documents, size=10)
    assert_each_is_one_story(found)
    assert found["undated"] == [NO_STORY]
    assert max(time for story, time in tracked.announced.items() if story != found["future"][0]) < START + 100 * HOUR


def test_ten_wild_dates_in_a_small_round_do_not_move_the_clock():
    clock = StreamClock()
    clock.advance(START + np.arange(200.0))
    assert clock.advance(np.full(10, START + 365 * 24 * HOUR)) < 200
    assert clock.now < START + 200


@pytest.mark.parametrize("sources", [1, 5])
def test_copies_name_their_original_and_are_announced_only_at_five_sources(sources):
    _, _, words = reports("copy", [0])[0]
    documents = sorted(news(5) + [(hour, "copy", words) for hour in range(20)])
    options = {
        "source": lambda number, event: 1_000 + int(documents[number][0]) % sources if event == "copy" else number
    }
    found, tracked = stories_by_event(documents, **options)
    assert len(set(found["copy"])) == 1
    assert (found["copy"][0] in tracked.announced) == (sources == 5)
    original, *copies = (number for number, document in enumerate(documents) if document[1] == "copy")
    assert {number: tracked.copies.get(number) for number in copies} == dict.fromkeys(copies, original)


def test_a_footer_makes_no_story():
    footer = [f"{n}:footer" for n in range(25)]
    letters = [(hour, "letter", [*(f"{n}:{hour}" for n in range(14)), *footer]) for hour in range(30, 130, 4)]
    options = {"source": lambda number, event: 255 if event == "letter" else number % 200}
    found, tracked = stories_by_event(sorted(news(25) + letters), **options)
    assert np.bincount(found["letter"]).max() <= 5
    assert not set(found["letter"]) & tracked.announced.keys()


def test_complaints_that_run_from_end_to_end_are_not_announced():
    rng = np.random.default_rng(0)
    complaints = sorted(each for n in range(12) for each in reports(f"c{n}", rng.uniform(0, 500, 60), 12))
    assert not stories_by_event(complaints, source=lambda number, event: 0)[1].announced


def test_an_early_mistake_is_split_and_the_larger_part_keeps_the_id():
    documents = sorted(reports("larger", np.linspace(0, 20, 60)) + reports("smaller", np.linspace(0, 20, 30)))
    (early, *later), tracker = batches(documents, 15), StoryTracker()
    usual, tracker.work = tracker.work, tracker.work._replace(tuning=Tuning(join_odds=-50))
    [mixed] = set(tracker.update(early).stories.tolist())
    tracker.work, stories = usual, np.full(len(documents), mixed)
    for update in map(tracker.update, later):
        stories[update.numbers] = update.stories
    larger, smaller = tracker.open_stories()
    assert (larger.story, larger.split_from, smaller.split_from) == (mixed, None, mixed)
    assert stories.tolist() == [mixed if event == "larger" else smaller.story for _, event, _ in documents]
    assert smaller.announced > larger.announced


@pytest.mark.parametrize(
    ("roots", "formers", "fixed", "announced", "stories", "merged", "split_from"),
    [
        ([0, 1, 1], [7, 7, 7], [], {}, [10, 7, 7], {}, {10: 7}),
        ([0, 1, 1], [7, 7, 7], [0], {}, [7, 10, 10], {}, {10: 7}),
        ([0, 0, 0, 3], [7, 8, 8, -1], [], {}, [8, 8, 8, 10], {7: 8}, {}),
        ([0, 0, 0], [7, 8, 8], [], {7: 1.0, 8: 2.0}, [7, 7, 7], {8: 7}, {}),
    ],
    ids=["the largest part", "the part that is stored for good", "the larger story", "the first announced"],
)
def test_who_keeps_an_id(roots, formers, fixed, announced, stories, merged, split_from):
    naming = name_groups(np.array(roots), np.array(formers), np.isin(range(len(roots)), fixed), announced, 10)
    assert (naming.stories.tolist(), naming.merged, naming.split_from) == (stories, merged, split_from)


def test_turns_are_found_as_they_come_and_the_headline_follows():
    documents = sorted(news(10, first=-11) + developing(["fired", "hired", "back"]))
    found, tracked = stories_by_event(documents, 5)
    [story] = {*found["fired"], *found["hired"], *found["back"]}
    row = tracked.rows[story]
    assert [documents[turn.first_report][1] for turn in row.turns] == ["fired", "hired", "back"]
    assert [documents[turn.headline][1] for turn in row.turns] == ["fired", "hired", "back"]
    assert all(turn.time < turn.announced < turn.time + 6 * HOUR for turn in row.turns)
    assert row.headline == row.turns[-1].headline
    assert sum(bool(row.turns) for row in tracked.rows.values()) == 1


def developing(turns):
    """One affair, each of whose turns has twenty reports in ten hours, with three words of its own."""
    affair = reports("affair", np.arange(20 * len(turns)) / 2, 7)
    return [
        (hour, turns[place // 20], [*words, *(f"{n}:{turns[place // 20]}" for n in range(3))])
        for place, (hour, _, words) in enumerate(affair)
    ]


def test_in_a_full_window_the_oldest_stories_close_and_each_ends_once(monkeypatch):
    monkeypatch.setattr(tracking, "MOST_HELD", 260)
    documents = sorted(news(60) + reports("saga", np.arange(0, 360, 3)))
    tracker = StoryTracker()
    ended = [row.story for batch in batches(documents) for row in tracker.update(batch).ended]
    still_open = tracker.open_stories()
    assert len(still_open) < 30
    assert sorted(ended + [row.story for row in still_open]) == list(range(tracker.next_id))
    assert documents[min(row.first_report for row in still_open)][:2] <= (9, "saga")
