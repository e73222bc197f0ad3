import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscurrent.actors.identity import identify
from crosscurrent.actors.messages import Verdict
from crosscurrent.ingest.documents import Document
from crosscurrent.store.commits import Store
from crosscurrent.store.identities import IDENTITY, IdentityIndex
from harness.ledger import Ledger

MIDNIGHT = 1_772_409_600
MORNING = MIDNIGHT + 34_567
BAG = "They lost my bag at the airport and nobody answers the phone"
SEAT = "Window seat was broken, but the crew moved us at once"
FERRY = "渡轮票价听证会今天举行，岛上乘客把请愿书交给了交通局"


def post(text, time=None, **fields):
    return Document("forum", "7", text, "", time, "record")._replace(**fields)


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (post(BAG), post(BAG), Verdict.DUPLICATE),
        (post("ok", 5.0, time_origin="broker"), post("ok", 9.0, time_origin="broker"), Verdict.DUPLICATE),
        (post(BAG), post(BAG.replace("bag", "suitcase")), Verdict.EDITED),
        (post(FERRY), post(FERRY.replace("今天", "昨天")), Verdict.EDITED),
        (post("Great"), post("great!"), Verdict.EDITED),
        (post(BAG, MORNING), post(f"{BAG}. EDIT: they found it", MORNING + 600), Verdict.EDITED),
        (post(BAG, MORNING, file=1), post("[deleted]", MORNING, file=2), Verdict.EDITED),
        (post(BAG), post(SEAT), 1),
        (post(BAG, MIDNIGHT), post(SEAT, MIDNIGHT), 1),
        (post(BAG, MORNING, file=1), post(SEAT, MORNING, file=1), 1),
        (post("Great", MORNING), post("Great", MORNING + 600), 1),
        (post(BAG), post(BAG, source="wire"), 0),
    ],
)
@pytest.mark.parametrize("rounds", [1, 2])
def test_a_record_under_a_used_id_is_a_repeat_an_edit_or_another_record(tmp_path, first, second, verdict, rounds):
    ledger = Ledger(tmp_path)
    found = ledger.judge([first, second]) if rounds == 1 else ledger.judge([first]) + ledger.judge([second])
    assert found == [0, verdict]
    assert len({(each.source, each.id) for each in ledger.documents}) == len(ledger.documents)


def test_the_second_holder_of_an_id_has_its_own_repeats_and_edits(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.judge([post(BAG), post(SEAT)])
    ledger.restart()
    assert ledger.judge([post(SEAT), post(f"{SEAT}, thanks"), post(FERRY)]) == [Verdict.DUPLICATE, Verdict.EDITED, 2]
    assert [each.id for each in ledger.documents] == ["7", "7~2", "7~3"]


def test_where_ids_start_again_two_greats_with_one_id_are_two(tmp_path):
    def export(file, text):
        return [post(text if number else "Great", id=str(number), file=file) for number in range(20)]

    ledger = Ledger(tmp_path)
    for file, text in enumerate([BAG, SEAT, SEAT], 1):
        ledger.judge(export(file, text))
    assert len(ledger.documents) == 40


def test_local_midnight_is_a_bare_date():
    posts = [post("", MIDNIGHT - 8 * 3600), post("", MIDNIGHT + 3600)]
    assert identify(posts, "Asia/Shanghai").has_time_of_day.tolist() == [False, True]


RECORD = st.tuples(st.sampled_from(["wire", "forum"]), st.sampled_from("abcdefgh"), st.sampled_from([BAG, SEAT]))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.lists(RECORD, min_size=1, max_size=8), st.booleans()), max_size=8), st.integers(0, 6))
def test_with_a_horizon_an_id_is_a_duplicate_within_its_batch_or_its_sources_horizon(
    tmp_path_factory, batches, horizon
):
    ledger, accepted = Ledger(tmp_path_factory.mktemp("run"), horizon), {"wire": [], "forum": []}
    for batch, restart in batches:
        seen, expected = {key for own in accepted.values() for key in own[-horizon:]}, []
        for source, id_, _ in batch:
            is_repeat = horizon and (source, id_) in seen
            expected.append(Verdict.DUPLICATE if is_repeat else len(accepted[source]))
            if not is_repeat:
                accepted[source].append((source, id_))
                seen.add((source, id_))
        assert ledger.judge([Document(*record, "") for record in batch]) == expected
        if restart:
            ledger.restart()


@pytest.mark.parametrize("url", ["{}", "memory://{}"])
def test_the_index_finds_every_row_of_a_key_in_few_files_and_two_bytes_each(tmp_path, url):
    rng, store = np.random.default_rng(0), Store(url.format(tmp_path))
    rows = np.zeros(200_000, IDENTITY)
    rows["key"], rows["place"] = rng.integers(0, 2**64, len(rows), np.uint64), np.arange(len(rows))
    rows["key"][::400] = rows["key"][0]  # one key that fills several blocks
    index = IdentityIndex(store, [])
    for batch in np.split(rows, 40):
        index.add(batch)
        files = index.save()

    tracemalloc.start()
    index = IdentityIndex(store, files)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    assert len(files) <= 5
    assert held <= 2 * len(rows)
    wanted = np.r_[rows["key"][::97], rows["key"].min(), rows["key"].max()]
    found = index.find(np.r_[wanted, rng.integers(0, 2**64, 5_000, np.uint64)])
    assert sorted(found["place"]) == np.flatnonzero(np.isin(rows["key"], wanted)).tolist()
