"""A made-up stream of headlines with times, from many publishers."""

import random
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, tzinfo=UTC)


def planted_news(events, reports, publishers, seed=0):
    """In time order. An event breaks every six hours, and is reported for a day in five of its own eight words."""
    rng, rows = random.Random(seed), []
    for event in range(events):
        words = ["".join(rng.choice("bdfgklmnprtvz") + rng.choice("aiou") for _ in range(3)) for _ in range(8)]
        for _ in range(reports):
            time = START + timedelta(hours=6 * event + rng.uniform(0, 24))
            text, source = " ".join(rng.sample(words, 5)), f"publisher{rng.randrange(publishers)}"
            rows.append({"source": source, "time": time.isoformat(), "text": text, "label": f"event{event}"})
    return [row | {"id": str(number)} for number, row in enumerate(sorted(rows, key=lambda row: row["time"]))]
