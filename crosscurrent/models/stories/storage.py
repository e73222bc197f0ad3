"""Growing, saving and restoring the tables."""

from collections.abc import Mapping

import numpy as np

from crosscurrent.models.contract import State
from crosscurrent.models.stories.hyperparameters import MAX_TERMS
from crosscurrent.models.stories.index import fill_slots
from crosscurrent.models.stories.tables import NONE, Tables, empty_tables

# The tables that grow, each with the total that counts its rows in use.
_GROWING = {name: name for name in ("terms", "postings", "links", "stories")} | {
    "members": "stories",
    "centroids": "stories",
}
_RAGGED = ("document_terms", "document_weights")


def trimmed(tables: Tables) -> Tables:
    """Views of the rows in use."""
    return tables._replace(
        **{name: getattr(tables, name)[: tables.totals[total][0]] for name, total in _GROWING.items()}
    )


def with_room(tables: Tables, room: Mapping[str, int]) -> Tables:
    """With at least so many free rows, which are zero, in each table."""
    grown = {}
    for name, total in _GROWING.items():
        table, used = getattr(tables, name), int(tables.totals[total][0])
        if used + room[total] > len(table):
            grown[name] = np.zeros((used * 3 // 2 + max(2 * room[total], 256), *table.shape[1:]), table.dtype)
            grown[name][:used].view(np.uint8)[:] = table[:used].view(np.uint8)  # far faster than field by field
    if "terms" in grown:
        grown["slots"] = np.full(1 << (3 * len(grown["terms"]) // 2).bit_length(), NONE, np.int32)
        fill_slots(grown["slots"], grown["terms"][: tables.totals["terms"][0]])
    return tables._replace(**grown)


def in_use(documents: np.ndarray) -> np.ndarray:
    """A mask over the window's terms."""
    return np.arange(MAX_TERMS) < np.where(documents["story"] == NONE, 0, documents["terms"])[:, None]


def save_tables(tables: Tables) -> State:
    state: State = {}
    for name, table in trimmed(tables)._asdict().items():
        if table.dtype.names:
            state |= {f"{name}.{field}": table[field].copy() for field in table.dtype.names}
        elif name != "slots":
            state[name] = table[in_use(tables.documents)] if name in _RAGGED else table.copy()
    return state


def restore_tables(state: State) -> Tables:
    """They have no free rows, and no `slots` until `with_room` has made some."""
    empty, restored = empty_tables(0), {}
    for name, table in empty._asdict().items():
        if fields := table.dtype.names:
            restored[name] = np.zeros(state[f"{name}.{fields[0]}"].shape, table.dtype)
            for field in fields:
                restored[name][field] = state[f"{name}.{field}"]
        elif name in _RAGGED:
            table[in_use(restored["documents"])] = state[name]
        elif name != "slots":
            restored[name] = np.array(state[name], table.dtype, order="C")
    return empty._replace(**restored)
