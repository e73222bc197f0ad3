"""Edits and undos in any order leave what the surviving edits would have left alone."""

import random
from contextlib import suppress

import pytest

from crosscurrent import curation
from crosscurrent.errors import UserError
from tests.curation.test_curation import BAGS, made_run, rows

FILTERS = ["wheel", "storm", "coffee OR lol", "bag"]


def random_edit(rng, analysis, step):
    topics, themes = sorted(analysis.catalogue.entries), sorted(analysis.catalogue.members)
    # What users made is favoured, since that is where edits depend on each other.
    topic, other = (rng.choice(topics + [each for each in topics if each > 9] * 3) for _ in range(2))
    return rng.choice(
        [
            (curation.rename, topic, f"name {step}"),
            (curation.hide, [topic]),
            (curation.merge, [topic], other),
            (curation.move, rng.choice(FILTERS), topic),
            (curation.move, rng.choice(FILTERS), None, f"new {step}"),
            (curation.exclude, rng.choice(FILTERS), topic),
            (curation.split, rng.choice([topic, BAGS])),
            (curation.move_to_theme, [topic], rng.choice(themes)),
        ]
    )


def outcome(analysis):
    """Each topic's documents, given name and hiding. Ids are left out, as a made topic's depends on those before it."""
    entries = analysis.catalogue.entries
    members = rows(analysis, "SELECT topic, list(id ORDER BY id) FROM documents WHERE topic IS NOT NULL GROUP BY ALL")
    return sorted((ids, entries[topic].given_name or "", entries[topic].hidden) for topic, ids in members)


@pytest.mark.parametrize("seed", range(4))
def test_what_is_left_is_what_the_surviving_edits_make(tmp_path, seed):
    rng, edited, fresh = random.Random(seed), made_run(tmp_path / "edited"), made_run(tmp_path / "fresh")
    made = {}
    for step in range(10):
        standing = [change.edit for change in curation.history(edited()) if not change.undone]
        if step > 3 and standing and rng.random() < 0.4:
            curation.undo(edited(), rng.choice(standing))
            continue
        edit, *arguments = random_edit(rng, edited(), step)
        with suppress(UserError):
            change = edit(edited(), *arguments)
            made[change.edit] = edit, arguments, change.topics

    ids = {}

    def renumbered(argument):
        return list(map(renumbered, argument)) if isinstance(argument, list) else ids.get(argument, argument)

    for change in reversed(curation.history(edited())):
        if not change.undone:
            edit, arguments, topics = made[change.edit]
            again = edit(fresh(), *renumbered(arguments))
            ids |= {old: new for old, new in zip(topics, again.topics, strict=True) if old > 9 and old not in ids}
    assert outcome(edited()) == outcome(fresh())


def test_undoing_a_split_takes_the_new_parts_name_and_hiding_with_it(tmp_path):
    now = made_run(tmp_path)
    before = outcome(now())
    split = curation.split(now(), BAGS)
    curation.rename(now(), split.topics[1], "Damage")
    curation.hide(now(), [split.topics[1]])
    curation.undo(now(), split.edit)
    assert outcome(now()) == before


def test_naming_a_theme_does_not_keep_a_topic_whose_move_there_is_undone(tmp_path):
    now = made_run(tmp_path)
    filed = curation.move_to_theme(now(), [BAGS], 1)
    curation.rename_theme(now(), 1, "On board")
    curation.undo(now(), filed.edit)
    assert (now().entry(BAGS).theme, now().catalogue.theme(1).name) == (0, "On board")
