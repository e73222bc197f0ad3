import tempfile

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from crosscurrent.store.checkpoints import StateSaver, encode_arrays, read_states
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Checkpoint

ARRAYS = arrays.arrays(
    st.sampled_from([np.uint64, np.int32, np.float32, np.bool_, np.dtype("U5")]),
    arrays.array_shapes(min_dims=0, max_dims=3, min_side=0),
)


def saved(store, states):
    saver = StateSaver()
    whole = store.write("state", saver.save({"part": states[0]}, whole=True))
    patches = [store.write("patch", encode_arrays(saver.save({"part": state}, whole=False))) for state in states[1:]]
    return Checkpoint(rounds=0, files=[whole], patches=patches)


def bits(state):
    return {name: (array.dtype, array.shape, array.tobytes()) for name, array in state.items()}


@settings(max_examples=25)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), ARRAYS), min_size=1, max_size=4))
def test_the_last_state_comes_back_bit_for_bit_whatever_came_before(states):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        assert bits(read_states(store, saved(store, states)).get("part", {})) == bits(states[-1])


def test_a_patch_is_small_though_every_entry_has_moved(tmp_path):
    old = np.random.default_rng(0).integers(2**63, size=500_000)
    new = np.insert(old[20:], np.arange(100) * 4_000, 7)
    checkpoint = saved(Store(tmp_path), [{"a": old, "b": old}, {"a": new, "b": old}])
    assert checkpoint.patches[0].bytes < checkpoint.files[0].bytes / 200
    assert bits(read_states(Store(tmp_path), checkpoint)["part"]) == bits({"a": new, "b": old})
