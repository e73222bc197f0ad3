"""Follows topics' and stories' ids through merges. A stored document keeps the id that it was given."""

from collections.abc import Iterable

from crosscurrent.store.snapshot import Snapshot


def stored_topics(snapshot: Snapshot, topics: Iterable[int]) -> set[int]:
    """Return some topics' ids, with those of the topics that were merged into them."""
    wanted, redirects = set(topics), snapshot.catalogue.topics
    return wanted | {merged for merged in list(redirects.target) if redirects.resolve(merged) in wanted}


def current_stories(snapshot: Snapshot, stories: Iterable[int]) -> dict[int, int]:
    """Return the id that each story has today, in the order given."""
    if not (ids := {story: story for story in stories}):
        return {}
    query = f"SELECT stored_story, story FROM stored.story_map WHERE stored_story IN {tuple(ids)}"
    return ids | dict(snapshot.execute(query).fetchall())


def stored_stories(snapshot: Snapshot, stories: Iterable[int]) -> set[int]:
    """Return some stories' ids, with those of the stories that were merged into them."""
    if not (ids := set(stories)):
        return ids
    merged = snapshot.execute(f"SELECT stored_story FROM stored.story_map WHERE story IN {tuple(ids)}")
    return ids.union(story for (story,) in merged.fetchall())
