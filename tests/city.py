"""A stored run whose every count is known: 100 documents a day from 1 January to noon on 6 March 2026."""

from datetime import UTC, datetime

import pandas as pd

from benchmarks.made_runs import store_run
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_frame

RENT, TRAM, CUP, SPILL, FERRY = range(5)
THEMES = {RENT: 0, TRAM: 1, CUP: 2, SPILL: 3, FERRY: 1}
WORDS = {
    (RENT, None): ["rent", "landlord", "tenants", "房租"],
    (RENT, "wire"): ["rent", "landlord", "ordinance"],
    (RENT, "social"): ["rent", "landlords", "broke"],
    (RENT, "forum"): ["房租", "房东"],
    (TRAM, None): ["tram", "strike", "drivers"],
    (CUP, None): ["cup", "final", "goal"],
    (SPILL, None): ["oil", "spill", "tanker"],
    (FERRY, None): ["渡轮", "票价", "码头"],
}
MARKUP = '<script>window.ran = 1</script><img src=x onerror="window.ran = 1"> tanker </textarea>{{ 7 * 7 }}'

_DAY = [
    ("wire", RENT, "Landlords raise rents under the ordinance", 8),
    ("social", RENT, "rent is up again and i am broke", 8),
    ("forum", RENT, "房东又涨房租了", 4),
    ("wire", TRAM, "Tram drivers vote on the current strike", 22),
    ("social", TRAM, "no tram today, strike again", 18),
    ("social", CUP, "what a goal in the cup final", 24),
    ("forum", FERRY, "渡轮票价上涨，码头排队", 16),
]


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def city_documents():
    rows = [
        (source, day.timestamp() + 40_000 * (n + 1) / count, f"{text} ({day:%j}.{n})", topic)
        for day in pd.date_range("2026-01-01", "2026-03-06", tz="UTC")
        for source, topic, text, count in _DAY
        for n in range(count)
    ]
    return pd.DataFrame(rows, columns=["source", "time", "text", "topic"])


def store_city(path, settings=None):
    """On 5 March a tanker leaks: `social` has it at 06:00, and `wire` two and a half hours later."""
    spill = [("social", at("2026-03-05T06:00") + 60 * n, f"oil spill on the beach {n}", SPILL) for n in range(12)]
    spill += [("wire", at("2026-03-05T08:30") + 60 * n, f"Tanker spills oil {n}", SPILL) for n in range(8)]
    extra = pd.DataFrame(spill, columns=["source", "time", "text", "topic"])
    extra.loc[extra.source == "wire", "url"] = "https://example.org/spill"
    marked_up = {"source": "wire", "time": at("2026-03-05T11:00"), "text": MARKUP, "title": MARKUP, "topic": SPILL}
    extra = pd.concat([extra, pd.DataFrame([marked_up | {"url": "javascript:window.ran = 1"}])])
    documents = pd.concat([city_documents(), extra]).sort_values("time", kind="stable", ignore_index=True)
    store_run(path, documents.assign(round=documents.index // 100), WORDS, THEMES, settings)
    return path


def store_drill(path):
    """One subtopic of theme 1, with an example that is there and one that has expired."""
    drill = {"drill": "a", "time": pd.Timestamp(0, unit="s", tz="UTC").as_unit("us"), "model": "blda", "theme": 1}
    subtopic = {"drill": "a", "subtopic": 0, "parent_name": ""}
    tables = {
        "drills": pd.DataFrame([drill | {"topic": None, "documents": 9}]).astype({"topic": "Int64"}),
        "subtopics": pd.DataFrame([subtopic | {"name": "vote, drivers", "words": "vote, drivers", "documents": 9}]),
        "subtopic_documents": pd.DataFrame(subtopic | {"rank": [1, 2], "source": "wire", "id": ["0", "gone"]}),
    }
    Store(path).append({name: encode_frame(frame) for name, frame in tables.items()})
