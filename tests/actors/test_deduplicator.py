from hypothesis import given
from hypothesis import strategies as st

from crosscurrent.actors.deduplicator import Deduplicator, hash_ids
from crosscurrent.actors.messages import DUPLICATE


@given(st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=6), max_size=8), st.integers(1, 6))
def test_an_id_is_a_duplicate_within_its_batch_or_the_horizon(batches, horizon):
    deduplicator, accepted = Deduplicator(horizon, {}, {}), []
    for batch in batches:
        seen, expected = set(accepted[-horizon:]), []
        for id_ in batch:
            expected.append(DUPLICATE if id_ in seen else len(accepted))
            if id_ not in seen:
                accepted.append(id_)
                seen.add(id_)
        assert deduplicator.number("wire", hash_ids(batch)).tolist() == expected
        assert len(deduplicator.recent["wire"]["hashes"]) <= horizon


def test_sources_do_not_share_ids():
    deduplicator = Deduplicator(10, {}, {})
    assert [deduplicator.number(source, hash_ids(["7"])).tolist() for source in ("wire", "forum")] == [[0], [0]]


def test_a_horizon_of_zero_accepts_repeats():
    assert Deduplicator(0, {}, {}).number("wire", hash_ids("aab")).tolist() == [0, 1, 2]
