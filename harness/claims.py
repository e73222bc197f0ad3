"""Checks a brief's sentences against a run's exported documents, with pandas and none of the code that wrote them."""

import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crosscurrent import open_run
from crosscurrent.dashboard.brief import render_brief
from crosscurrent.query.analysis import Focus, Latest

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
NAME, COUNT, SHARE = r"\*\*((?:[^*\n]|\*(?!\*))+)\*\*", r"([\d,]+)", r"(<?[\d.]+)%"
TIME = r"(\d+ \w{3} \d{4}, \d\d:\d\d)"
_CHECKS: list[tuple[str, re.Pattern[str], Callable[..., bool]]] = []


@dataclass
class Case:
    """A filter and a period, with the documents that they should choose."""

    focus: Focus
    everything: pd.DataFrame
    matching: pd.DataFrame
    since: pd.Timestamp
    until: pd.Timestamp
    text: str = ""

    def __post_init__(self) -> None:
        self.start = self.since - (self.until - self.since)
        self.now, self.before = (_within(self.matching, *ends) for ends in self.periods)

    @property
    def periods(self) -> list[tuple[pd.Timestamp, pd.Timestamp]]:
        return [(self.since, self.until), (self.start, self.since)]

    @property
    def uneven(self) -> list[str]:
        return re.findall(rf"{NAME}(?:'s data only| has almost nothing)", self.text)

    @property
    def compared(self) -> list[pd.DataFrame]:
        """Both periods' documents, without the sources that the brief says it leaves out."""
        return [own[~_named(own.source, *self.uneven)] for own in (self.now, self.before)]


def check_briefs(path: Path, count: int, seed: int = 0) -> tuple[Counter[str], list[str]]:
    """Return how many claims of each kind were checked in briefs for random filters and periods, and the false ones."""
    run, latest, rng = open_run(path), Latest(path), random.Random(seed)
    documents = run.sql(
        """FROM documents LEFT JOIN (SELECT topic, name FROM topics) USING (topic)
        LEFT JOIN (SELECT number, list(topic) AS topics FROM topic_documents WHERE topic IS NOT NULL GROUP BY number)
        USING (number)"""
    )
    attributes = pd.DataFrame([json.loads(own) for own in documents.attributes.fillna("{}")]).add_prefix("@")
    documents, checked, false = documents.join(attributes), Counter[str](), []
    for _ in range(count):
        case = _random_case(documents, rng)
        case.text = re.sub(r"\\(.)", r"\1", render_brief(latest.analysis("UTC", focus=case.focus), "md"))
        for kind, claim, holds in claims_of(case):
            checked[kind] += 1
            false += [f"{kind}: {claim} ({case.focus})"] * (not holds)
    return checked, false


def claims_of(case: Case) -> Iterator[tuple[str, str, bool]]:
    for kind, pattern, holds in _CHECKS:
        for match in pattern.finditer(case.text):
            yield kind, match[0], bool(holds(case, *match.groups()))


def _random_case(documents: pd.DataFrame, rng: random.Random) -> Case:
    one = documents.iloc[rng.randrange(len(documents))]
    filters = [(None, documents.source.notna())] * 2
    filters += [(f'{no}source:"{one.source}"', (documents.source == one.source) ^ bool(no)) for no in ("", "NOT ")]
    if pd.notna(one.topic) and documents.topics.str.len().max() == 1:
        filters.append((f"theme:{one.theme:.0f}", (documents.theme == one.theme).fillna(False)))
    for column in (name for name in documents if name[0] == "@" and pd.notna(one[name])):
        if isinstance(value := one[column], str):
            filters.append((f'{column[1:]}:"{value}"', documents[column] == value))
        else:
            filters.append((f"{column[1:]}:<={value}", documents[column] <= value))
    where, is_chosen = rng.choice(filters)
    length = rng.choice([6 * HOUR, DAY, DAY, 2 * DAY, 3 * DAY, 7 * DAY])
    since = (one.time - rng.random() * length).floor(rng.choice(["h", "D"]) if length >= DAY else "h")
    focus = Focus(where, since.to_pydatetime(), (since + length).to_pydatetime())
    return Case(focus, documents, documents[is_chosen], since, since + length)


def _claim(pattern: str) -> Callable[[Callable[..., bool]], Callable[..., bool]]:
    def register(holds: Callable[..., bool]) -> Callable[..., bool]:
        _CHECKS.append((holds.__name__.strip("_").replace("_", " "), re.compile(pattern, re.MULTILINE), holds))
        return holds

    return register


def _within(documents: pd.DataFrame, since: pd.Timestamp, until: pd.Timestamp) -> pd.DataFrame:
    return documents[(documents.time >= since) & (documents.time < until)]


def _named(names: pd.Series, *shown: str) -> pd.Series:
    """Return which names may have been shown so, since a long one is cut short."""
    cut = tuple(name[:-1] for name in shown if name.endswith("…"))
    return names.isin(shown) | names.fillna("").str.startswith(cut)


def _topics(case: Case, name: str) -> list[int]:
    return case.everything.topic[_named(case.everything.name, name)].unique().tolist()


def _number(text: str) -> float:
    return float(text.replace(",", "").replace("−", "-").lstrip("<"))


def _is_share(text: str, part: float, whole: float) -> bool:
    return abs(100 * part / whole - _number(text)) <= (0.1 if "." in text else 0.5) + 1e-9


def _sizes(documents: pd.DataFrame) -> pd.Series:
    """Return each topic's documents, the most first. With mentions, a document may have several topics."""
    return documents.topics.dropna().explode().value_counts()


def _shares(documents: pd.DataFrame) -> pd.Series:
    return _sizes(documents) / len(documents)


@_claim(rf"^- \*\*{COUNT} documents?\*\* from {COUNT} source")
def _size(case: Case, documents: str, sources: str) -> bool:
    return (_number(documents), _number(sources)) == (len(case.now), case.now.source.nunique())


@_claim(r"^- No document matches")
def _nothing(case: Case) -> bool:
    return case.now.empty


@_claim(rf"The period before, .*? had {COUNT}")
def _size_before(case: Case, documents: str) -> bool:
    return _number(documents.rstrip(",")) == len(case.before)


@_claim(r"volume is (up|down|level|[\d.,]+ times)(?: (\d+)%)?")
def _growth(case: Case, way: str, percent: str | None) -> bool:
    """Besides the arithmetic, no source with a quarter of the documents may begin or stop in the middle."""
    now, before = case.compared
    both, margin = pd.concat([now, before]), (case.until - case.since) / 2
    for source, documents in both.source.value_counts().items():
        times = case.everything.time[case.everything.source == source]
        if documents >= max(len(both) / 4, 30) and (
            times.min() > case.start + margin or times.max() < case.until - margin
        ):
            return False
    if way.endswith("times"):
        return min(len(now), len(before)) >= 30 and abs(_number(way[:-6]) * len(before) / len(now) - 1) <= 0.05
    stated = int(percent or 0) * (-1 if way == "down" else 1)
    return min(len(now), len(before)) >= 30 and abs(100 * (len(now) / len(before) - 1) - stated) <= 0.5 + 1e-9


@_claim(rf"{NAME}('s data only begins on| has almost nothing before| has almost nothing after) {TIME}")
def _gap(case: Case, source: str, words: str, time: str) -> bool:
    own, edge = case.everything[_named(case.everything.source, source)], pd.Timestamp(time, tz="UTC")
    early, late = len(_within(own, case.start, edge)), len(_within(own, edge, case.until))
    if "begins" in words:
        early = (own.time < edge).sum()
    return late <= 0.1 * early if "after" in words else early <= 0.1 * late


@_claim(r"^- The main subjects? (?:is|are) (.*)")
def _main_subjects(case: Case, listed: str) -> bool:
    sizes = _sizes(case.now)
    return all(
        _is_share(share, sizes.iloc[rank], len(case.now))
        and sizes.iloc[rank] in sizes.reindex(_topics(case, name)).values
        for rank, (name, share) in enumerate(re.findall(rf"{NAME} \({SHARE}\)", listed))
    )


@_claim(rf"{NAME} (rose|fell)( most,)? from {SHARE} to {SHARE}")
def _rose_or_fell(case: Case, name: str, verb: str, most: str | None, old: str, new: str) -> bool:
    now, before = map(_shares, case.compared)
    moves = now.sub(before, fill_value=0) * (1 if verb == "rose" else -1)
    return any(
        moves.get(topic, 0) > 0
        and (not most or moves[topic] >= moves.max() - 1e-12)
        and _is_share(old, before.get(topic, 0), 1)
        and _is_share(new, now.get(topic, 0), 1)
        for topic in _topics(case, name)
    )


@_claim(rf"^- {NAME} (rose|fell|appeared|all but vanished): {SHARE} to {SHARE} of documents \({COUNT} to {COUNT}\)")
def _change(case: Case, name: str, verb: str, old_share: str, new_share: str, old: str, new: str) -> bool:
    (now, before), was, is_now = case.compared, _number(old), _number(new)
    counts = [(_sizes(before).get(topic, 0), _sizes(now).get(topic, 0)) for topic in _topics(case, name)]
    has_risen = is_now / len(now) > was / len(before)
    fits = {"rose": has_risen, "fell": not has_risen, "appeared": not was, "all but vanished": is_now <= was / 10}[verb]
    return (
        fits
        and (was, is_now) in counts
        and _is_share(old_share, was, len(before))
        and _is_share(new_share, is_now, len(now))
    )


@_claim(rf"^- {NAME} took off(?: at (.+?))?, (\d.*): {COUNT}, where")
def _took_off(case: Case, name: str, source: str | None, when: str, documents: str) -> bool:
    """The count must be right, and the topic's share of the chosen documents well above what it was before."""
    start, end = _stretch(when)
    pool = case.matching[_named(case.matching.source, source)] if source else case.matching
    during, earlier = _within(pool, start, end), _within(pool, start - 28 * (HOUR if ":" in when else DAY), start)
    return end <= case.until and any(
        _sizes(during).get(topic, 0) == _number(documents)
        and _shares(during)[topic] >= 1.2 * _shares(earlier).get(topic, 0)
        for topic in _topics(case, name)
    )


def _stretch(words: str) -> tuple[pd.Timestamp, pd.Timestamp]:
    first, _, last = words.partition(" to ")
    if ":" in words:
        last = last if "," in last else f"{first.split(',')[0]} {last}"
        return pd.Timestamp(first, tz="UTC"), pd.Timestamp(last, tz="UTC")
    last = last or first
    first = " ".join(first.split() + last.split()[len(first.split()) :])
    return pd.Timestamp(first, tz="UTC"), pd.Timestamp(last, tz="UTC") + DAY


@_claim(rf"^- By (\w+): the mean is (−?[\d.,]*\d)\.(?: {NAME} pulls it down most)?")
def _mean(case: Case, attribute: str, mean: str, name: str | None) -> bool:
    values = pd.to_numeric(case.now[f"@{attribute}"], errors="coerce").dropna()
    sums = case.now.assign(value=values).dropna(subset=["value", "topics"]).explode("topics").groupby("topics").value
    sums = sums.agg(["sum", "size"]).query(f"5 <= size <= {len(values) - 5}")
    without = (values.sum() - sums["sum"]) / (len(values) - sums["size"])
    is_right = abs(values.mean() - _number(mean)) <= 0.006 * abs(values.mean())
    return is_right and (name is None or without.reindex(_topics(case, name)).max() >= without.max() - 1e-9)


@_claim(rf"^- By (\w+): {SHARE} ([a-z]+)[,.]")
def _mix(case: Case, attribute: str, share: str, value: str) -> bool:
    return _is_share(share, (case.now[f"@{attribute}"] == value).sum(), len(case.now))


@_claim(rf"^- (The most widely covered story is|No story is more widely covered than) .* \({COUNT} sources\)")
def _widest_story(case: Case, opening: str, sources: str) -> bool:
    reach = case.now.groupby("story").source.nunique()
    return reach.max() == _number(sources) and (opening.startswith("No") or (reach == reach.max()).sum() == 1)


@_claim(rf"^\| {NAME} · .*?(First at|Tied for first:|perhaps) (.+?), {TIME}.* \| {COUNT} \| {COUNT} \|$")
def _story(case: Case, headline: str, words: str, first: str, time: str, sources: str, reports: str) -> bool:
    """Some story has these counts, had this headline by the period's end, and was reported then, in a tie or alone."""
    counts = case.now.groupby("story").source.agg(["nunique", "size"])
    stories = counts.index[(counts["nunique"] == _number(sources)) & (counts["size"] == _number(reports))]
    written = case.everything[case.everything.story.isin(stories) & (case.everything.time < case.until)]
    lines = (written.title.fillna("") + " " + written.text.str[:600]).map(lambda text: re.sub(r"\W", "", text))
    wanted = re.sub(r"\W", "", headline)
    for story in written.story[
        lines.map(lambda line: wanted in line or wanted in re.sub("amp|quot", "", line))
    ].unique():
        own = written[(written.story == story) & (written.time.dt.floor("min") == pd.Timestamp(time, tz="UTC"))]
        if any(first.startswith(source[:20]) for source in own.source):
            return words == "perhaps" or (own.source.nunique() > 1) == (words != "First at")
    return False


@_claim(r"· “(.{12,}?)…?” ")
def _quotation(case: Case, text: str) -> bool:
    wanted, lines = re.sub(r"\W", "", text)[:40], case.now.title.fillna("") + " " + case.now.text.str[:400]
    return any(wanted in re.sub(r"&\w+;|\W", "", line) for line in lines)


@_claim(rf"^\| {NAME}(?: · “.*” [^|]*)? \| {COUNT} \| {SHARE} \|(?: {SHARE} \|)?")
def _subject_row(case: Case, name: str, documents: str, share: str, before: str | None) -> bool:
    return _is_share(share, _number(documents), len(case.now)) and any(
        _sizes(case.now).get(topic, 0) == _number(documents)
        and (
            before is None
            or "| Before |" not in case.text
            or _is_share(before, _sizes(case.before).get(topic, 0), len(case.before))
        )
        for topic in _topics(case, name)
    )
