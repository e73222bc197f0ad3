"""Delivers a commit's alerts: finds what is new, writes it down, sends it, and only then crosses it off.

A receiver's next alerts are looked for only when it may have a message. All that came in between is then one group.
"""

import time
from collections.abc import Sequence
from functools import cached_property
from zoneinfo import ZoneInfo

from crosscurrent.alerts.finding import Alert, AlertFinder, News
from crosscurrent.alerts.outbox import DeliveryState, Outbox
from crosscurrent.alerts.receivers import DeliveryError, Receiver, list_receivers
from crosscurrent.config.alerts import AlertRule
from crosscurrent.errors import UserError
from crosscurrent.logs import counted, log
from crosscurrent.query import developments, ids
from crosscurrent.query.examples import find_matches
from crosscurrent.query.filters.conditions import Condition
from crosscurrent.store.commits import Store
from crosscurrent.store.snapshot import Snapshot

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2, 60
_LONGEST_ASKED_SECONDS = 3_600
_FAILURES_WITH_TEXT = 3  # a service that then takes the bare counts objects to the text, and would do so for ever
_FINAL_PAUSES = (1, 2)  # between the tries of a job that is about to exit
_MERGING_ROUNDS = 2  # a merge can announce a story whose documents came this many rounds earlier
_REMEMBERED_BURSTS = 2_000
_BURST_FIELDS = ("topic", "watch", "source", "since", "until")


def check_alerts(rules: Sequence[AlertRule]) -> None:
    """Raise `UserError` for what should stop a job at its start. A receiver that is down does not."""
    for receiver in list_receivers(rules):
        try:
            if not receiver.is_withheld:
                receiver.check()
        except UserError as error:
            raise UserError(f"{receiver.label}: {error}") from None


def deliver_alerts(output: str, rules: Sequence[AlertRule], final: bool = False) -> bool:
    """Send what is due as of the last commit, or with `final` all that is left. Returns whether any must wait."""
    run = _CommittedRun(output)
    deliveries = [_Delivery(run, receiver) for receiver in list_receivers(rules)]
    for delivery in deliveries:
        delivery.advance(final)
    for pause in _FINAL_PAUSES if final else ():
        if failing := [each for each in deliveries if each.state.pending and not each.receiver.is_withheld]:
            time.sleep(pause)
            for delivery in failing:
                delivery.advance(final)
    for delivery in deliveries if final else ():
        if pending := delivery.state.pending:
            log.warning("The next run will send %s to %s.", counted(len(pending), "alert"), delivery.receiver.label)
    return any(delivery.is_behind for delivery in deliveries)


class _CommittedRun:
    def __init__(self, output: str) -> None:
        self.store = Store(output)
        manifest = self.store.require_run()
        self.progress, self.zone = manifest.progress, ZoneInfo(manifest.settings.get("timezone", "UTC"))

    @cached_property
    def snapshot(self) -> Snapshot:
        """Open the run as it now is, which may be at a later commit than `progress`."""
        return Snapshot(self.store)


class _Delivery:
    def __init__(self, run: _CommittedRun, receiver: Receiver) -> None:
        self.run, self.receiver = run, receiver
        self.outbox = Outbox(run.store.folder, receiver.id, run.progress.rounds)
        self.state = self.outbox.state

    @property
    def is_behind(self) -> bool:
        return bool(self.state.pending) or self.state.rounds < self.run.progress.rounds

    def advance(self, final: bool) -> None:
        state, progress = self.state, self.run.progress
        is_noted = state.note_reading(progress.rounds, progress.last_read or progress.time)
        pause = max(state.asked_seconds, 0 if final else self._retry_seconds())
        if state.pending and _has_passed(state.failed, pause):
            self._send()
        if not state.pending and self.is_behind and (final or _has_passed(state.sent, self.receiver.group_seconds)):
            try:
                self._find()
            except UserError as error:  # such as a filter that compares a source with a number
                log.warning("No alerts can be found for %s: %s", self.receiver.label, error)
                return
            self.outbox.save()
            self._send()
        elif is_noted:
            self.outbox.save()

    def _retry_seconds(self) -> float:
        return min(_FIRST_RETRY_SECONDS * 2 ** min(self.state.failures - 1, 10), _LAST_RETRY_SECONDS)

    def _find(self) -> None:
        state, snapshot, rule = self.state, self.run.snapshot, self.receiver.rule
        progress = snapshot.manifest.progress
        state.note_reading(progress.rounds, progress.last_read or progress.time)
        news = _unseen(state, rule, progress.rounds)
        finder = AlertFinder(snapshot, rule, news)
        known = set(ids.current_stories(snapshot, state.stories).values())
        turned, paced = _follow_merges(snapshot, state.turned), _follow_merges(snapshot, state.paced)
        stories = finder.stories(known)
        bursts = [burst for burst in finder.bursts() if _is_new_burst(burst, state, snapshot)]
        state.pending = [*stories, *finder.turns(turned), *finder.surges(paced), *bursts, *finder.watches()]
        if not state.rounds and not state.pending and not rule.backfill:
            _explain_silence(snapshot, rule, news)
        still_open = developments.open_stories(snapshot)
        state.stories = sorted(known.union(alert["story"] for alert in stories) & still_open)
        state.turned = {story: when for story, when in turned.items() if story in still_open}
        state.paced = {story: when for story, when in paced.items() if story in still_open}
        state.rounds, state.readings = progress.rounds, []

    def _send(self) -> None:
        state, receiver = self.state, self.receiver
        while state.pending:
            alerts = state.pending[: receiver.most_alerts]
            try:
                receiver.send(alerts, self.run.zone)
            except (DeliveryError, UserError) as error:
                if state.failures < _FAILURES_WITH_TEXT or not receiver.send_counts(alerts):
                    self._note_failure(error)
                    return
                log.warning("Only a count of %s went to %s: %s", counted(len(alerts), "alert"), receiver.label, error)
            del state.pending[: receiver.most_alerts]
            state.sent, state.failures, state.error, state.asked_seconds = time.time(), 0, None, 0
            self.outbox.save()

    def _note_failure(self, error: Exception) -> None:
        state = self.state
        if str(error) != state.error:
            log.warning("Alerts are waiting for %s: %s", self.receiver.label, error)
        state.failures, state.failed, state.error = state.failures + 1, time.time(), str(error)
        state.asked_seconds = min(getattr(error, "retry_seconds", 0), _LONGEST_ASKED_SECONDS)
        self.outbox.save()


def _has_passed(moment: float, seconds: float) -> bool:
    """Tell whether so many seconds have passed. If the clock was set back, they count as having passed."""
    return not 0 <= time.time() - moment < seconds


def _unseen(state: DeliveryState, rule: AlertRule, rounds: int) -> News:
    documents = f"round >= {state.rounds}"
    stories = f"({documents} OR (open AND round >= {state.rounds - _MERGING_ROUNDS}))"
    if not rule.backfill:
        age = 3600 * rule.max_age_hours
        cases = (f"WHEN round < {before} THEN to_timestamp({read - age})" for before, read in state.readings)
        oldest = f"CASE {' '.join(cases)} END"
        documents += f" AND (time IS NULL OR time >= {oldest})"
        stories += f" AND time >= {oldest} AND announced >= {oldest}"
    return News(f"{state.rounds}-{rounds}", Condition(documents), Condition(stories))


def _follow_merges(snapshot: Snapshot, told: dict[int, float]) -> dict[int, float]:
    """Return the latest time that was told for each story, or for any that was merged into it."""
    survivors = ids.current_stories(snapshot, told)
    return {survivors[story]: told[story] for story in sorted(told, key=told.__getitem__)}


def _is_new_burst(burst: Alert, state: DeliveryState, snapshot: Snapshot) -> bool:
    """Remembers it either way. As a burst grows, its start can move, it can spread, and its topic can be merged."""
    for known in state.bursts:
        topic = known["topic"] if known["topic"] is None else snapshot.catalogue.topics.resolve(known["topic"])
        is_alike = (topic, known["watch"]) == (burst.get("topic"), burst.get("watch"))
        in_same_source = None in (known["source"], burst["source"]) or known["source"] == burst["source"]
        if is_alike and in_same_source and known["since"] < burst["until"] and burst["since"] <= known["until"]:
            known["since"], known["until"] = min(known["since"], burst["since"]), max(known["until"], burst["until"])
            return False
    state.bursts = [*state.bursts[1 - _REMEMBERED_BURSTS :], {name: burst.get(name) for name in _BURST_FIELDS}]
    return True


def _explain_silence(snapshot: Snapshot, rule: AlertRule, news: News) -> None:
    """Warn if every document so far was too old for an alert, as when alerts are tried on an old file."""
    if not find_matches(snapshot, news.documents).documents:
        advice = "Set backfill = true to have alerts for them."
        log.warning("The documents so far were over %g hours old when read. %s", rule.max_age_hours, advice)
