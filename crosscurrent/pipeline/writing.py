"""Writes the files of a job's commits, and builds on those of the last where it can."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from crosscurrent.actors.checkpoint import Contribution
from crosscurrent.store.checkpoints import encode_arrays
from crosscurrent.store.commits import CHECKPOINTS, Store
from crosscurrent.store.manifest import Checkpoint, StoredFile
from crosscurrent.store.parquet import Encoded

_MOST_PATCHES = 100  # each adds to the manifest, and to the time that a start takes


class Written(NamedTuple):
    """The files that a commit adds to the manifest, or puts in place of others."""

    appended: dict[str, list[StoredFile]]  # by table
    replaced: dict[str, list[StoredFile]]
    checkpoints: list[Checkpoint]
    new: list[StoredFile]  # those of them that no manifest lists yet


class CommitWriter:
    """Serves one set of actors. Their first state is saved whole, since they do not know the files it came from."""

    def __init__(self, store: Store, restored: Checkpoint | None) -> None:
        self._store = store
        self._checkpoints = [restored] if restored else []  # the newest, and one that shares no file with it
        self._slices: dict[tuple[int, int], StoredFile] = {}  # of the windows, by contribution and digest

    @property
    def wants_whole_state(self) -> bool:
        if len(self._checkpoints) < 2:
            return True
        whole, patches = self._checkpoints[0].files, self._checkpoints[0].patches
        return len(patches) >= _MOST_PATCHES or sum(f.bytes for f in patches) >= sum(f.bytes for f in whole)

    def write(self, contributions: Sequence[Contribution], rounds: int) -> Written:
        new: list[StoredFile] = []

        def write(name: str, content: Encoded, *section: str) -> StoredFile:
            new.append(self._store.write(name, content, *section))
            return new[-1]

        self._slices = {
            (index, digest): write("window", content) if content else self._slices[index, digest]
            for index, contribution in enumerate(contributions)
            for digest, content in contribution.window
        }
        appended: dict[str, list[StoredFile]] = defaultdict(list)
        replaced: dict[str, list[StoredFile]] = defaultdict(list, window=[*self._slices.values()], open_stories=[])
        for contribution in contributions:
            for files, tables in ((appended, contribution.appended), (replaced, contribution.replaced)):
                for name, content in tables.items():
                    files[name].append(write(name, content))

        states = [contribution.state for contribution in contributions]
        if whole := [write("state", state, CHECKPOINTS) for state in states if isinstance(state, Encoded)]:
            self._checkpoints = [Checkpoint(rounds=rounds, files=whole), *self._checkpoints[:1]]
        else:
            rows = (row for state in states if isinstance(state, list) for row in state)
            patch, (last, older) = write("patch", encode_arrays(rows), CHECKPOINTS), self._checkpoints
            self._checkpoints = [last.replace(rounds=rounds, patches=[*last.patches, patch]), older]
        return Written(appended, replaced, self._checkpoints, new)
