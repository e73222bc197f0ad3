"""How many alerts on stories a real stream raises a day, and how early they come."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.firsts import fitted_run
from benchmarks.story_streams import argument_parser
from benchmarks.timing import print_table
from crosscurrent import open_run
from crosscurrent.alerts.preview import preview_alerts
from crosscurrent.config.alerts import AlertRule
from crosscurrent.store.commits import Store
from crosscurrent.store.snapshot import Snapshot

STREAMS = ("rss_nov2023", "hot_lists_zh")
BIG = 5  # sources


def measure(path: Path) -> Iterator[tuple[object, ...]]:
    """Yield a row for each kind. An alert's delay runs from the first report of its story, or of its turn."""
    stories = open_run(path).table("stories")
    days = (stories.last_time.max() - stories.first_time.min()) / pd.Timedelta(days=1)
    for sources in (1, BIG):
        rule = AlertRule(on=("story", "turn", "pace"), min_sources=sources, webhook="http://localhost/")
        alerts = pd.DataFrame(preview_alerts(Snapshot(Store(path)), rule, None))
        began = pd.to_datetime(alerts.since.fillna(alerts.first_time))
        alerts["hours"] = (pd.to_datetime(alerts.time) - began) / pd.Timedelta(hours=1)
        for kind, own in alerts.groupby("kind"):
            yield path.name, sources, kind, f"{len(own) / days:.1f}", f"{own.hours.median():.1f}"
    big = stories[stories.sources >= BIG]
    print(f"{path.name}: {big.announced.isna().sum()} of {len(big)} stories of {BIG} sources were never announced.")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which to fit each stream once, and find it again")
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        runs = [fitted_run(arguments.streams / f"{name}.jsonl.gz", arguments.keep or Path(scratch)) for name in STREAMS]
        rows = [row for run in runs for row in measure(run)]
    print_table(
        ("", "stories that reached, sources", "kind", "alerts a day", "median hours after the first report"), rows
    )


if __name__ == "__main__":
    main()
