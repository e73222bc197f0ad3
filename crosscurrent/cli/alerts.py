from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click

from crosscurrent.cli.options import overrides
from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.logs import counted, log, printable

if TYPE_CHECKING:
    from crosscurrent.config import Job
    from crosscurrent.config.alerts import AlertRule
    from crosscurrent.store.snapshot import Snapshot


@click.command()
@click.argument("target", metavar="JOB.toml|DIR")
@click.option("--since", metavar="TIME", help="The period's start. By default a week before its end.")
@click.option("--until", metavar="TIME", help="Its end. By default the newest document.")
@click.option("--most", type=click.IntRange(min=1), default=10, show_default=True, help="Alerts shown of each kind.")
@click.option("--json", "as_json", is_flag=True, help="Print them all, as a webhook receives them.")
@click.option("--test", is_flag=True, help="Instead, send a test message to every receiver.")
@overrides
def alerts(
    target: str, since: str | None, until: str | None, most: int, as_json: bool, test: bool, overrides: tuple[str, ...]
) -> None:
    """Show the alerts that a period would have raised, or send a test.

    The rules are those of the job file, or those stored with the run. With none, every kind of alert is shown.
    """
    import orjson

    from crosscurrent.alerts import wording
    from crosscurrent.alerts.preview import preview_alerts, preview_period
    from crosscurrent.config.alerts import AlertRule
    from crosscurrent.store.commits import Store
    from crosscurrent.store.snapshot import Snapshot

    job = _load(target, overrides)
    zone = ZoneInfo(job.timezone)
    if test:
        _send_tests(job.alerts, zone)
        return
    snapshot = Snapshot(Store(job.output))
    # The job file's watches count, even if the job has not run with them yet.
    settings = snapshot.manifest.settings | job.stored() | {"mentions": snapshot.has_mentions}  # the run decided that
    snapshot.manifest = snapshot.manifest.replace(settings=settings)
    period = preview_period(snapshot, since, until, zone)
    found = [preview_alerts(snapshot, rule, period) for rule in job.alerts or [AlertRule.model_construct()]]
    if as_json:
        click.echo(orjson.dumps({"alerts": [alert for own in found for alert in own]}, option=orjson.OPT_INDENT_2))
        return
    if period:
        click.echo(f"From {period.since:%Y-%m-%d %H:%M} to {period.until:%Y-%m-%d %H:%M %Z}. Nothing is sent.\n")
    for number, own in enumerate(found, 1):
        if own:
            click.echo(
                f"{click.style(printable(wording.subject(own)), bold=True)}\n\n{wording.body(own, zone, most)}\n"
            )
        else:
            click.echo(f"Alert {number}: nothing.\n" if len(found) > 1 else "No alerts.")
    _warn_of_failures(snapshot, job.alerts)


def _load(target: str, overrides: Sequence[str]) -> "Job":
    from crosscurrent import config
    from crosscurrent.store.commits import Store

    if Path(target).is_file() or target.endswith(".toml"):
        return config.load_job(target, overrides)
    stored = config.Job.from_stored(Store(target).require_run().settings).chosen()
    return config.validated(config.Job, config.overridden(stored | {"output": target}, overrides))


def _send_tests(rules: Sequence["AlertRule"], zone: ZoneInfo) -> None:
    from crosscurrent.alerts.preview import trial_alert
    from crosscurrent.alerts.receivers import list_receivers

    if not rules:
        raise UserError("there are no alerts to test. Add an [[alerts]] table with `webhook` or `apprise`.")
    failures = 0
    for receiver in list_receivers(rules):
        try:
            receiver.send([trial_alert(receiver.rule)], zone)
            click.echo(printable(f"{receiver.label}: sent"))
        except CrosscurrentError as error:
            click.echo(printable(f"{receiver.label}: {error}"))
            failures += 1
    if failures:
        raise CrosscurrentError(f"the test did not reach {counted(failures, 'receiver')}")


def _warn_of_failures(snapshot: "Snapshot", rules: Sequence["AlertRule"]) -> None:
    from crosscurrent.alerts.outbox import Outbox
    from crosscurrent.alerts.receivers import list_receivers

    for receiver in list_receivers(rules):
        state = Outbox(snapshot.store.folder, receiver.id, snapshot.manifest.progress.rounds).state
        if state.error:
            log.warning("%s waiting for %s: %s", counted(len(state.pending), "alert"), receiver.label, state.error)
