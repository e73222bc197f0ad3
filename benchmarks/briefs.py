"""How many of the briefs' claims are false, for random filters and periods of real streams."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.firsts import fitted_run
from benchmarks.story_streams import argument_parser
from benchmarks.timing import print_table
from harness.claims import check_briefs

STREAMS = ("rss_nov2023", "hot_lists_zh", "uci_months", "airline_tweets", "../feedback/uber_reviews")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which to fit each stream once, and find it again")
    parser.add_argument("--briefs", type=int, default=60, help="for each stream")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(argv)
    rows, kinds = [], Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for name in STREAMS:
            run = fitted_run(arguments.streams / f"{name}.jsonl.gz", arguments.keep or Path(scratch))
            checked, false = check_briefs(run, arguments.briefs, arguments.seed)
            print(*false, sep="\n", flush=True)
            rows.append((run.name, arguments.briefs, checked.total(), len(false)))
            kinds += checked
    print_table(("", "briefs", "claims", "false"), rows)
    print_table(("kind", "claims"), kinds.most_common())


if __name__ == "__main__":
    main()
