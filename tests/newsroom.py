"""A stored run of news whose every story is known: one a day from 1 to 12 March 2026."""

import json

import pandas as pd

from benchmarks.made_runs import store_run
from tests.city import at

COURTS, SPORT = 0, 1
WORDS = {(COURTS, None): ["court", "bank", "fine"], (SPORT, None): ["match", "cup", "goal"]}
BANK, EARLIER_BANK, MERGED = 10, 8, 99
HEADLINE = "Court fines the bank a record sum"
SMALL_SOURCES = 60


def store_newsroom(path):
    """`wire`, `post` and `herald` follow the courts, an hour apart, and `terrace` joins them for sport.

    On 11 March `post` breaks the story BANK at 06:00. An unsure document of `blog` came before it, `herald` never has
    it, and 60 small sources reprint one text.
    """
    rows, stories = [], []

    def add(story, source, time, text, **more):
        topic = COURTS if story % 2 == 0 or story == MERGED else SPORT
        rows.append({"story": story, "topic": topic, "source": source, "time": time, "text": text} | more)
        return len(rows) - 1

    for story in range(12):
        start = at(f"2026-03-{story + 1:02}T06:00")
        if story != BANK:
            subject = "The cup match ends with goal" if story % 2 else "The court hears bank case"
            sources = ["wire", "post", "herald", *["terrace"] * (story % 2)]
            own = [add(story, source, start + 3600 * n, f"{subject} {story}.{n}") for n, source in enumerate(sources)]
            stories.append((story, None, start + 7200, own[1], own[0], ""))
    start = at("2026-03-11T06:00")
    add(BANK, "blog", start - 86_400, "A bank holiday", confidence=0.3)
    first = add(BANK, "post", start, "Bank to be fined by court", url="https://example.org/post", id="scoop")
    headline = add(MERGED, "wire", start + 1800, HEADLINE)
    stories += [
        (BANK, None, start + 1800, headline, first, str(EARLIER_BANK)),
        (MERGED, BANK, None, headline, first, ""),
    ]
    for n in range(SMALL_SOURCES):
        add(11, f"local {n}", at("2026-03-12T12:00") + 60 * n, "كأس: the cup match, reprinted", fingerprint=7)
    documents = pd.DataFrame(rows).fillna({"confidence": 1.0})
    documents["id"] = documents["id"].fillna(documents.index.to_series().astype(str))
    documents["attributes"] = [json.dumps({"desk": "sport" if topic else "law"}) for topic in documents["topic"]]
    store_run(path, documents.astype({"fingerprint": "Int64"}), WORDS, {COURTS: 0, SPORT: 1}, stories=stories)
    return path
