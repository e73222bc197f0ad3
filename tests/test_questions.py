"""For random filters, periods, zones and edits: every front end gives the same rows, and they are the true ones."""

import io
import json
import random
import re
from contextlib import suppress
from dataclasses import dataclass
from html import unescape
from urllib.parse import urlencode

import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks.made_runs import store_run
from crosscurrent import UserError, open_run
from crosscurrent.cli.app import crosscurrent
from crosscurrent.dashboard.server import create_app
from crosscurrent.query.sheets import write_frame
from crosscurrent.store.parquet import encode_rows
from tests.city import at

SUBJECTS = ["refund", "delay", "luggage", "seat", "crew", "price", "meal", "pilot", "lounge", "kiosk"]
FILLERS = ["today", "again", "never", "awful", "lovely", "slow"]
SOURCES = ["wire", "forum", "Daily Post", "o'clock", "微博"]
ZONES = ["UTC", "America/New_York", "Asia/Kathmandu", "Pacific/Auckland"]  # New York's clocks change on 8 March
START, DAYS = at("2026-03-01"), 20
SEEDS = [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 9))]
LISTS = {
    "topics": {},
    "themes": {},
    "sources": {},
    "coverage": {"source": "wire"},
    "stories": {"limit": 1000},
    "bursts": {},
    "changes": {},
    "timeline": {"unit": "day"},
    "split_by": {"by": "stars"},
    "common_values": {},
    "documents": {"limit": 30},
    "watches": {},
    "compare": {"against": "stars:>2"},
}


def made_documents():
    """The last two topics are tiny, the one before begins late, and some documents have no topic or no time."""
    rng, rows = random.Random(7), []
    for _ in range(1200):
        day, topic = rng.uniform(0, DAYS), rng.choices(range(7), [30, 20, 12, 8, 5, 3, 2])[0]
        rows.append((day, 7 if day > 12 and rng.random() < 0.3 else topic))
    rows = sorted([*rows, (2.5, 8), (15.5, 8), (16.5, 8), (9.5, 9)])
    documents = pd.DataFrame(
        {
            "source": rng.choices(SOURCES, [8, 5, 3, 2, 1])[0],
            "time": None if number % 97 == 5 else START + round(day * 86_400),
            "text": " ".join([SUBJECTS[topic], *rng.sample(FILLERS, 2), f"n{number}"]),
            "topic": None if number % 23 == 0 else topic,
            "story": 100 * topic + int(day // 3) if topic < 3 and number % 97 != 5 else None,
            "attributes": json.dumps({"stars": rng.randint(1, 5)}) if number % 9 else None,
            "round": number // 100,
        }
        for number, (day, topic) in enumerate(rows)
    )
    return documents.astype({"topic": "Int64", "story": "Int64"})


def store(path, documents):
    firsts = documents.dropna(subset="story").drop_duplicates("story")
    stories = [(row.story, None, row.time, row.Index, row.Index, "") for row in firsts.itertuples()]
    words = {(topic, None): [subject] for topic, subject in enumerate(SUBJECTS)}
    watches = {"watches": [{"name": "Awful", "where": "awful"}]}
    store_run(path, documents, words, {topic: topic % 3 for topic in range(len(SUBJECTS))}, watches, stories)
    return path


def command(*words, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value is not None]
    result = CliRunner().invoke(crosscurrent, [*map(str, words), *flags], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def lines(content):
    return [json.loads(line) for line in content.splitlines()]


def rows_of(frame):
    write_frame(frame, "jsonl", output := io.BytesIO())
    return lines(output.getvalue())


def rounded(value):
    return round(value, 9) if isinstance(value, float) else value


def edit_at_random(rng, run):
    for _ in range(4):
        one, other = rng.sample(run.topics().topic.tolist(), 2)
        edits = [
            lambda one=one, other=other: run.merge(one, other),
            lambda one=one: run.hide(one),
            lambda one=one: run.rename(one, f"Named {one}"),
            lambda one=one, other=other: run.move(f"topic:{one} AND slow", other),
            lambda one=one: run.exclude(f"topic:{one} AND never", one),
            run.undo,
        ]
        with suppress(UserError):  # such as an undo with nothing to undo
            rng.choice(edits)()


def random_filter(rng, documents, depth=2):
    """Return a filter, and which documents it should pick."""
    if depth and rng.random() < 0.7:
        (left, one), (right, other) = (random_filter(rng, documents, depth - 1) for _ in range(2))
        return rng.choice([(f"({left} OR {right})", one | other), (f"({left} AND NOT {right})", one & ~other)])
    word, source, stars = rng.choice(FILLERS), rng.choice(SOURCES[:4]), rng.randint(2, 5)
    topic = int(rng.choice(documents.topic.dropna().tolist()))
    return rng.choice(
        [
            (word, documents.text.str.contains(word)),
            (f'source:"{source}"', documents.source == source),
            (f"stars:<{stars}", documents.stars < stars),
            (f"topic:{topic}", documents.topic == topic),
        ]
    )


@dataclass
class Case:
    path: object
    scope: dict
    chosen: pd.DataFrame  # the documents in scope, by pandas alone
    hidden: set

    def __post_init__(self):
        self.run, self.client = open_run(self.path), create_app(self.path).test_client()

    def get(self, address, **more):
        spelled = {"q": self.scope["where"], "zone": self.scope["timezone"]}
        period = {name: self.scope[name] for name in ("since", "until")}
        reply = self.client.get(address, query_string=spelled | period | more)
        assert reply.status_code == 200, reply.text
        return reply


@pytest.fixture(scope="module", params=SEEDS)
def case(request, tmp_path_factory):
    rng, path = random.Random(request.param), store(tmp_path_factory.mktemp("run"), made_documents())
    edit_at_random(rng, open_run(path))
    documents, zone = pd.DataFrame(lines(command("export", path, "documents"))), rng.choice(ZONES)
    documents["time"] = pd.to_datetime(documents.time, utc=True).dt.tz_convert(zone)
    documents["stars"] = [own.get("stars") for own in documents.attributes]
    picked = documents.index < 0
    while picked.sum() < 40:
        where, picked = random_filter(rng, documents)
        since = rng.choice([None, f"2026-03-{rng.randint(2, 9):02}"])
        until = rng.choice([None, f"2026-03-{rng.randint(10, 19)}", f"2026-03-{rng.randint(10, 19)}T14:30"])
        if since:
            picked &= documents.time >= pd.Timestamp(since, tz=zone)
        if until:
            picked &= documents.time < pd.Timestamp(until, tz=zone) + pd.DateOffset(days=int("T" not in until))
    hidden = {row["topic"] for row in lines(command("export", path, "topics")) if row["hidden"]}
    return Case(path, {"where": where, "since": since, "until": until, "timezone": zone}, documents[picked], hidden)


def test_every_front_end_gives_the_same_rows(case):
    for name, own in LISTS.items():
        rows = rows_of(getattr(case.run, name)(**own, **case.scope))
        assert lines(case.get(f"/download/{name}.jsonl", **own).text) == rows, name
        assert lines(command("ask", case.path, name, format="jsonl", **own, **case.scope)) == rows, name
        answer = case.get(f"/api/{name}", **own).json
        if name != "timeline":
            answer = answer["topics"] if isinstance(answer, dict) else answer
            keys = [key for key in ("topic", "theme", "story", "source", "id", "documents") if rows and key in rows[0]]
            assert [[row[key] for key in keys] for row in answer] == [[row[key] for key in keys] for row in rows], name


def test_pages_the_report_and_the_brief_show_what_their_downloads_hold(case):
    for page, noun in [("topics", "topic"), ("stories", "stor"), ("sources/all", "source"), ("documents", "document")]:
        text = case.get(f"/{page}").text
        download = unescape(re.search(r'href="([^"]*)" download>CSV', text)[1])
        shown = re.search(rf"<h1[^>]*>\s*([\d,]+) {noun}", text)[1]
        assert shown == f"{len(pd.read_csv(io.BytesIO(case.client.get(download).data))):,}", page
    size = f"{len(case.chosen):,}"
    assert f"<dt>Documents</dt><dd>{size}</dd>" in command("report", case.path, **case.scope)
    assert f"{size} documents" in case.get("/download/brief.md").text


def test_the_topics_command_the_overview_the_report_and_the_brief_list_the_questions_rows(case):
    run, scope = case.run, case.scope
    topics = run.topics(**scope)
    sizes = list(zip(topics.name, topics.documents, strict=True))
    printed = re.findall(r"Topic \d+: (.*)  \((\d+) document", command("topics", case.path, **scope))
    assert sorted((name, int(size)) for name, size in printed) == sorted(sizes)
    briefed = re.findall(r"^\| \*\*(.+?)\*\* · “.* \| (\d+) \| [\d.]+% ", case.get("/download/brief.md").text, re.M)
    assert briefed and [(name, int(size)) for name, size in briefed] == sizes[: len(briefed)]
    for page in (case.get("/").text, command("report", case.path, **scope)):
        rows = re.findall(r'<tr class="(?:member|theme)">\s*<th scope="row">(.*?)</tr>', page, re.S)
        cells = [re.sub(r"\s*<[^>]*>\s*", "|", row).strip("|").split("|") for row in rows]
        assert set(sizes) <= {(unescape(own[0]), int(own[-1])) for own in cells}
    exported = {row["topic"]: row for row in lines(command("export", case.path, "topics", **scope))}
    for row in rows_of(topics):
        assert all(exported[row["topic"]][key] == row[key] for key in ("name", "words", "documents", "sources"))
    exported = {row["story"]: row for row in lines(command("export", case.path, "stories", **scope))}
    for row in rows_of(run.stories(limit=1000, **scope)):
        own = exported[row["story"]] | {"matching": exported[row["story"]]["documents"]}
        assert all(own[key] == row[key] for key in ("headline", "first_source", "first_standing", "matching"))


def test_a_burst_lists_no_source_that_has_nothing_in_it(tmp_path):
    """A scoop comes the evening before the rush, and one more report is filed under another topic."""
    rows = [("wire", hour, 0, None) for hour in range(0, 24 * 30, 2)]
    rows += [("scoop", 24 * 29 - 2.5, 0, 7), ("blog", 24 * 29 - 1.5, 1, 7)]
    rows += [(f"paper {n % 4}", 24 * 29 + 1 + n / 7, 1, 7) for n in range(40)]
    rows += [(f"paper {n % 4}", n * 3.1, 0, None) for n in range(230)]
    documents = pd.DataFrame(rows, columns=["source", "time", "topic", "story"]).sort_values("time", ignore_index=True)
    documents = documents.assign(time=START + 3600 * documents.time, text="a").astype({"story": "Int64"})
    first = int(documents.story.first_valid_index())
    stories = [(7, None, documents.time[first], first, first, "")]
    store_run(
        tmp_path, documents, {(0, None): ["a"], (1, None): ["a"]}, {0: 0, 1: 1}, {"lead_with": "stories"}, stories
    )
    client = create_app(tmp_path).test_client()
    [burst] = client.get("/api/bursts?unit=day").json
    assert [each["source"] for each in burst["arrivals"]] == [f"paper {n}" for n in range(4)]
    assert burst["first_document"]["source"] == "scoop" and not any(each["is_first"] for each in burst["arrivals"])
    assert "had it earlier" in client.get("/new?kind=topics&unit=day").text


def test_the_rows_equal_pandas_on_the_exported_documents(case):
    run, scope, chosen = case.run, case.scope, case.chosen
    visible = chosen[chosen.topic.notna() & ~chosen.topic.isin(case.hidden)]

    def counts(frame, *keys):
        return frame[frame.documents > 0].set_index(list(keys)).documents.to_dict()

    exported = lines(command("export", case.path, "documents", **scope))
    assert [(row["source"], row["id"]) for row in exported] == list(zip(chosen.source, chosen.id, strict=True))
    assert set(run.documents(limit=10_000, **scope).text) == set(chosen.text)
    assert run.count(**scope) == len(chosen)
    assert counts(run.topics(one_offs=True, **scope), "topic") == visible.topic.value_counts().to_dict()
    by_topic = pd.DataFrame(lines(command("export", case.path, "topics", **scope)))
    assert counts(by_topic, "topic") == chosen.topic.value_counts().to_dict()
    assert counts(run.sources(**scope), "source") == chosen.source.value_counts().to_dict()
    by_day = chosen.groupby([chosen.time.dt.normalize(), "source"]).size().to_dict()
    assert counts(run.timeline(unit="day", **scope), "start", "source") == by_day
    stories = run.stories(limit=1000, **scope)
    assert stories.matching.tolist() == chosen.story.value_counts()[stories.story].tolist()
    split, stars = run.split_by("stars", **scope).set_index("topic"), visible.groupby("topic").stars
    assert split["mean"].dropna().to_dict() == pytest.approx(stars.mean()[stars.count() >= 5].to_dict())
    changes = run.changes(**scope)
    now = visible[visible.time.between(changes.attrs["now"]["start"], changes.attrs["now"]["end"], "left")]
    assert counts(changes, "topic") == now.topic.value_counts().to_dict()
    assert all(sentence in set(chosen.text) for sentence in run.topics(**scope).sentence)


def test_parts_add_up_to_their_whole(case):
    run, scope, size = case.run, case.scope, len(case.chosen)
    summary, topics = run.summary(**scope), run.topics(**scope)
    rest = [run.topics(**kind, **scope).documents.sum() for kind in ({"one_offs": "only"}, {"hidden": True})]
    assert topics.documents.sum() + sum(rest) + summary["unassigned"] == summary["documents"] == size
    assert (len(topics), len(run.themes(**scope))) == (summary["topics"], summary["themes"])
    assert run.coverage(**scope).documents.sum() == topics.documents.sum()
    for unit in ("hour", "week"):
        timeline = run.timeline(unit=unit, **scope)
        assert timeline.attrs["outside"] == case.chosen.time.isna().sum() == size - timeline.documents.sum()
    assert sum(run.split_by("stars", **scope).attrs["values"].values()) == size
    for row in run.common_values(**scope).itertuples():
        assert run.count(search=row.where, **scope) == row.documents


@pytest.mark.parametrize("seed", SEEDS)
def test_a_past_period_is_answered_as_if_nothing_had_been_written_since(seed, tmp_path):
    rng, documents = random.Random(seed), made_documents()
    until = f"2026-03-{rng.randint(10, 18)}T{rng.randint(10, 23)}:30+00:00"
    scope = {"until": until, "since": rng.choice([None, "2026-03-06"]), "where": rng.choice([None, "awful OR slow"])}
    kept = documents[: documents.time.ge(at(until[:16])).idxmax()]
    later = documents[len(kept) :].dropna(subset="time")
    runs = [open_run(store(tmp_path / name, own)) for name, own in (("then", kept), ("now", pd.concat([kept, later])))]
    for name, own in (LISTS | {"arrivals": {"topic": 0}}).items():
        then, now = (getattr(run, name)(**own, **scope) for run in runs)
        assert set(now.get("headline", ())) <= set(kept.text)
        # A run that ended then has closed its stories, kept the tracker's headlines, and not finished its last period.
        ended = ["open", "headline", "unfinished"]
        then, now = (frame.drop(columns=ended, errors="ignore").map(rounded) for frame in (then, now))
        assert rows_of(then) == rows_of(now), name
    assert runs[0].topic(0, **scope) == runs[1].topic(0, **scope)


def test_a_past_period_holds_no_word_that_was_written_later(tmp_path):
    """The stored names, key words and headlines are all taken from documents that say "sequel"."""
    documents, until = made_documents().dropna(subset="time").reset_index(drop=True), "2026-03-11T12:00"
    documents.loc[documents.time >= at(until), "text"] += " sequel"
    lasts = documents.dropna(subset="story").drop_duplicates("story", keep="last")
    stories = [(row.story, None, row.time, row.Index, None, "") for row in lasts.itertuples()]
    words = {(topic, own): ["sequel", SUBJECTS[topic]] for topic in range(9) for own in (None, "wire")}
    stored = store_run(tmp_path, documents, words, {topic: topic % 3 for topic in range(10)}, None, stories)
    names = [(level, id_, "sequel, today", "A sequel", "sequel", 9) for level in ("topic", "theme") for id_ in range(3)]
    stored.replace({"names": encode_rows("names", names)})
    run, client = open_run(tmp_path), create_app(tmp_path).test_client()
    run.rename(1, "Late planes")
    assert run.topics().name[0] == "sequel, today"
    assert run.topics(until=until).name[:4].tolist() == ["today, refund", "Late planes", "today, luggage", "seat"]

    addresses = [f"/api/{name}?{urlencode(own)}" for name, own in LISTS.items()]
    addresses += [f"/{page}?" for page in ("", "topics", "topics/0", "themes/0", "tree", "sources", "stories/3")]
    addresses += [f"/{page}?" for page in ("documents", "changes", "split", "brief", "api/topics/0", "api/tree")]
    said = {address: client.get(f"{address}&until={until}") for address in addresses}
    assert [address for address, reply in said.items() if reply.status_code != 200 or "sequel" in reply.text] == []
    tables = ("documents", "topics", "themes", "stories", "turns", "topic_words", "theme_words", "topic_sources")
    for words in [["topics", tmp_path], ["report", tmp_path], *(["export", tmp_path, table] for table in tables)]:
        assert (text := command(*words, until=until)) and "sequel" not in text, words
