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
SCORE = r"([−+]?[\d.]*\d)"
DATES = r"(\d[\w ,:]*? \d{4}(?:, \d\d:\d\d to (?:\d+ \w{3} \d{4}, )?\d\d:\d\d)?)"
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
    names: pd.Series  # of the topics, as the period has them
    mentions: pd.DataFrame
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
        """FROM documents
        LEFT JOIN (SELECT number, list(topic) AS topics FROM topic_documents WHERE topic IS NOT NULL GROUP BY number)
        USING (number)"""
    )
    attributes = pd.DataFrame([json.loads(own) for own in documents.attributes.fillna("{}")]).add_prefix("@")
    documents, checked, false = documents.join(attributes), Counter[str](), []
    mentions = run.sql("SELECT number, topic, tone FROM mentions")
    for _ in range(count):
        where, matching, since, until = _random_scope(documents, rng)
        names = run.topics(until=until, one_offs=True).set_index("topic").name
        focus = Focus(where, since.to_pydatetime(), until.to_pydatetime())
        case = Case(focus, documents, matching, since, until, names, mentions)
        case.text = re.sub(r"\\(.)", r"\1", render_brief(latest.analysis("UTC", focus=case.focus), "md"))
        for kind, claim, holds in claims_of(case):
            checked[kind] += 1
            false += [f"{kind}: {claim} ({case.focus})"] * (not holds)
    return checked, false


def claims_of(case: Case) -> Iterator[tuple[str, str, bool]]:
    for kind, pattern, holds in _CHECKS:
        for match in pattern.finditer(case.text):
            yield kind, match[0], bool(holds(case, *match.groups()))


def _random_scope(
    documents: pd.DataFrame, rng: random.Random
) -> tuple[str | None, pd.DataFrame, pd.Timestamp, pd.Timestamp]:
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
    return where, documents[is_chosen], since, since + length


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
    return case.names.index[_named(case.names, name)].tolist()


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
    return _is_written(text[:60], case.now)


@_claim(rf"^(?:\| {NAME} · “.*” \[?[^|]+ \||- {NAME} (?:took off|rose|fell|appeared|all but))")
def _name_of_its_time(case: Case, *shown: str | None) -> bool:
    """No phrase of a subject's name was first written after the period. With mentions, a name has words' nouns."""
    name = shown[0] or shown[1] or ""
    own = pd.concat(_about(case.everything, topic) for topic in _topics(case, name))
    earlier, later = own[own.time < case.until], own[own.time >= case.until]
    phrases = (phrase[:4] if len(case.mentions) else phrase for phrase in re.split(", | and |、|等$", name))
    return all(_is_written(phrase, earlier) or not _is_written(phrase, later) for phrase in phrases)


def _is_written(text: str, documents: pd.DataFrame) -> bool:
    wanted, lines = re.sub(r"\W", "", text).lower(), documents.title.fillna("") + " " + documents.text
    return any(wanted in re.sub(r"&\w+;|\W", "", line).lower() for line in lines)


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


@_claim(rf"^\| {NAME} \| (?:\d[^|]*)? \| [^|]* \| {COUNT}(?: · was {COUNT})? \|")
def _source_row(case: Case, name: str, documents: str, before: str | None) -> bool:
    sizes = [_named(own.source, name).sum() for own in (case.now, case.before)]
    return sizes[0] == _number(documents) and (before is None or sizes[1] == _number(before))


# The feedback brief.


def _ratings(case: Case, dates: str | None = None) -> pd.DataFrame:
    """Return the documents of the brief, or of some dates, that have the `value` which it calls the rating."""
    documents = _within(case.matching, *_stretch(dates)) if dates else case.now
    name = re.search(r"The mean rating \((.+?)\) is|^- By (\w+): the mean", case.text, re.MULTILINE)
    values = pd.to_numeric(documents[f"@{name[1] or name[2]}" if name else "@stars"], errors="coerce")
    return documents.assign(value=values).dropna(subset="value")


def _is_score(text: str, value: float) -> bool:
    return abs(_number(text) - value) <= 0.5 * 10 ** -len(text.partition(".")[2]) + 1e-9


def _about(documents: pd.DataFrame, topic: int | None) -> pd.DataFrame:
    has_topic = documents.topics.explode().pipe(lambda own: own.isna() if topic is None else own == topic)
    return documents[has_topic.groupby(level=0, sort=False).any()]


def _toned(case: Case, tone: str) -> pd.Series:
    """Return how many documents have each topic in this tone, the most first."""
    own = case.mentions[case.mentions.number.isin(case.now.number)]
    own = own[own.tone <= -0.2] if tone == "negative" else own[own.tone >= 0.2]
    return own.groupby("topic").number.nunique().sort_values(ascending=False)


@_claim(rf"The mean rating \(.+?\) is \*\*{SCORE}\*\*, over {COUNT} document")
def _mean_rating(case: Case, mean: str, documents: str) -> bool:
    return len(rated := _ratings(case)) == _number(documents) and _is_score(mean, rated.value.mean())


@_claim(rf"It was {SCORE} in {DATES}, and {SCORE} in {DATES}, a difference that chance")
def _steady_rating(case: Case, new: str, now: str, old: str, before: str) -> bool:
    one, other = (_ratings(case, dates).value for dates in (now, before))
    is_slight = abs(one.mean() - other.mean()) <= 2.1 * (one.sem() ** 2 + other.sem() ** 2) ** 0.5
    return is_slight and _is_score(new, one.mean()) and _is_score(old, other.mean())


@_claim(rf"rating \*\*(fell|rose) by {SCORE}\*\* \(± {SCORE}\), from {SCORE} in {DATES} to {SCORE} in {DATES}\. (.*)")
def _rating_moved(case: Case, verb: str, size: str, margin: str, *said: str) -> bool:
    """The means, the margin, and what is said of each subject that accounts for it."""
    old, before, new, now, rest = said
    sides = _ratings(case, before), _ratings(case, now)
    move = (sides[1].value.mean() - sides[0].value.mean()) * (1 if verb == "rose" else -1)
    error = sum(side.value.sem() ** 2 for side in sides) ** 0.5
    causes = re.findall(rf"{NAME} \({SCORE}: ([^)]*)\)", rest)
    part = sum(_number(effect) for _, effect, _ in causes) * (1 if verb == "rose" else -1)
    return (
        all(map(_is_score, (size, old, new), (move, *(side.value.mean() for side in sides))))
        and move > 1.9 * error
        and 1.9 * error - 0.005 <= _number(margin) <= 2.1 * error + 0.005
        and _stretch(now)[1] <= case.until
        and (part + 0.015 > move / 2 if "Most of that" in rest else part - 0.015 <= move / 2)
        and all(_moved_so(case, sides, name, how) for name, _, how in causes)
    )


def _moved_so(case: Case, sides: tuple[pd.DataFrame, pd.DataFrame], name: str, how: str) -> bool:
    shares, means = re.search(rf"share {SHARE} to {SHARE}", how), re.search(rf"rating {SCORE} to {SCORE}", how)

    def holds(topic: int | None, place: int) -> bool:
        own = _about(sides[place], topic)
        is_share = not shares or _is_share(shares[place + 1], len(own), len(sides[place]))
        return is_share and (not means or _is_score(means[place + 1], own.value.mean()))

    return any(holds(topic, 0) and holds(topic, 1) for topic in _topics(case, name) or [None])


@_claim(rf"^## Why the rating (fell|rose) in {DATES}\n\n((?:\|.*\n)+)\n\*Against {DATES}\. .* add up to {SCORE},")
def _effects(case: Case, verb: str, now: str, table: str, before: str, total: str) -> bool:
    sides = _ratings(case, before), _ratings(case, now)
    rows = [[cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    move = sides[1].value.mean() - sides[0].value.mean()
    return (
        _is_score(total, move)
        and (move < 0) == (verb == "fell")
        and abs(sum(_number(row[3]) for row in rows) - move) <= 0.0005 * len(rows) + 1e-9
        and all(
            _moved_so(case, sides, name, f"share {shares}, rating {means}".replace("→", "to"))
            for name, shares, means, *_ in rows
            if shares
        )
    )


@_claim(r"^- Most (complained of|praised): (.*)")
def _most_complained_of_or_praised(case: Case, verb: str, listed: str) -> bool:
    sizes = _toned(case, "positive" if verb == "praised" else "negative")
    return all(
        _number(count) == sizes.iloc[rank] and sizes.iloc[rank] in sizes.reindex(_topics(case, name)).values
        for rank, (name, count) in enumerate(re.findall(rf"{NAME} \({COUNT}\)", listed))
    )


@_claim(rf"^\| {NAME} \| {COUNT} \| [^|]*% \| {SHARE} \| {SHARE} \|")
def _subject_tones(case: Case, name: str, documents: str, *shares: str) -> bool:
    tones = [_toned(case, tone) for tone in ("negative", "positive")]
    return any(
        all(_is_share(share, own.get(topic, 0), _number(documents)) for share, own in zip(shares, tones, strict=True))
        for topic in _topics(case, name)
    )


@_claim(rf"^\| {NAME} · “.*” \| {COUNT} \|(?: {SHARE} → {SHARE} · \**(\w+))?")
def _issue(case: Case, name: str, documents: str, old: str | None, new: str | None, trend: str | None) -> bool:
    """A chosen document says it so, and the trend fits the count. Which documents say the same is a model's reading."""
    if not _is_written(name, case.now):
        return False
    if old is None or new is None:
        return _number(documents) <= len(case.now)
    fits = {"up": _number(new) > _number(old), "down": _number(new) < _number(old)}.get(trend or "", True)
    return fits and _is_share(new, _number(documents), len(case.now))


@_claim(rf"Mean rating by (day|hour)\n\n.*\n\n\*It runs from {SCORE} .*? to {SCORE} \(")
def _charted_ratings(case: Case, unit: str, low: str, high: str) -> bool:
    start = case.start if len(case.before) else case.since
    rated = _ratings(case, f"{start:%d %b %Y, %H:%M} to {case.until:%d %b %Y, %H:%M}")
    means = rated.groupby(rated.time.dt.floor("D" if unit == "day" else "h")).value.agg(["mean", "size"])
    means = means["mean"][means["size"] >= 5]
    return _is_score(low, means.min()) and _is_score(high, means.max())
