from hypothesis import given
from hypothesis import strategies as st

from crosscurrent.actors.deduplicator import Deduplicator, hash_ids
from crosscurrent.actors.messages import DUPLICATE
from crosscurrent.actors.pooling import FEW_SOURCES

RECORD = st.tuples(st.sampled_from(["wire", "forum"]), st.sampled_from("abcdefgh"))


def number(deduplicator, records):
    sources = deduplicator.encode([source for source, _ in records])
    return deduplicator.number(sources, hash_ids(id_ for _, id_ in records)).tolist()


@given(st.lists(st.tuples(st.lists(RECORD, max_size=8), st.booleans()), max_size=8), st.integers(1, 6))
def test_an_id_is_a_duplicate_within_its_batch_or_its_sources_horizon(batches, horizon):
    deduplicator, accepted = Deduplicator(horizon, {}), {"wire": [], "forum": []}
    for batch, restart in batches:
        seen, expected = {record for own in accepted.values() for record in own[-horizon:]}, []
        for record in batch:
            expected.append(DUPLICATE if record in seen else len(accepted[record[0]]))
            if record not in seen:
                accepted[record[0]].append(record)
                seen.add(record)
        assert number(deduplicator, batch) == expected
        if restart:
            deduplicator = Deduplicator(horizon, deduplicator.documents, deduplicator.state())
            assert len(deduplicator.state()["keys"]) <= 2 * horizon


def test_a_crowd_of_sources_is_remembered_in_bounded_space():
    deduplicator = Deduplicator(5, {})
    number(deduplicator, [(f"source{n}", "7") for n in range(1000)])
    assert len(deduplicator.state()["keys"]) == FEW_SOURCES * 5
    assert number(deduplicator, [("source999", "7"), ("source0", "7")]) == [DUPLICATE, 1]


def test_a_horizon_of_zero_accepts_repeats():
    assert number(Deduplicator(0, {}), [("wire", id_) for id_ in "aab"]) == [0, 1, 2]
