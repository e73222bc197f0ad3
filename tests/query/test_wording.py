"""A topic's wording comes from the documents counted."""

import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent import open_run
from tests.city import at


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The model has words for `wire` alone. `blog` signs all that it writes, and `rare` has three documents."""
    kinds = [
        ("wire", 0, "2026-03-01", "strike ballot", 6),
        ("wire", 0, "2026-03-09", "strike settlement", 6),
        ("blog", 0, "2026-03-01", "strike chaos cheers", 5),
        ("blog", 1, "2026-03-01", "goal cheers", 20),
        ("wire", 1, "2026-03-01", "goal league", 60),
        ("rare", 0, "2026-03-01", "strike picket", 3),
    ]
    rows = [(source, topic, at(day), text) for source, topic, day, text, count in kinds for _ in range(count)]
    words = {(0, None): ["strike"], (0, "wire"): ["strike", "union"], (1, None): ["goal"]}
    path = tmp_path_factory.mktemp("run")
    store_run(path, pd.DataFrame(rows, columns=["source", "topic", "time", "text"]), words, {0: 0, 1: 1})
    return open_run(path)


def test_a_small_source_has_its_words_counted_without_its_habits(run):
    wording = run.topic(0)["wording"]
    assert wording.sources["wire"] == ["strike", "union"]
    assert wording.sources["blog"][:2] == ["chaos", "strike"]
    assert wording.too_few == ["rare"]


@pytest.mark.parametrize(
    ("scope", "words"),
    [({"until": "2026-03-05"}, {"ballot", "strike"}), ({"where": "settle"}, {"settlement", "strike"})],
)
def test_a_period_or_a_filter_changes_the_words(run, scope, words):
    assert set(run.topic(0, **scope)["wording"].sources["wire"]) == words
