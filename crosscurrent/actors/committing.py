"""The job's commit: every actor's share, and the positions that they were reached at, in one manifest."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from crosscurrent.actors.restoring import Restored
from crosscurrent.actors.saved import Contribution
from crosscurrent.errors import CrosscurrentError
from crosscurrent.store.commits import CHECKPOINTS, Store
from crosscurrent.store.manifest import Checkpoint, Manifest, Progress, StoredFile


class Committer:
    def __init__(self, store: Store, start: Manifest, restored: Restored, settings: dict[str, Any]) -> None:
        self.store, self.settings = store, settings
        self.serial = start.progress.serial
        self.previous = restored.checkpoint
        self.closed_windows = restored.closed_windows

    def commit(self, contributions: Sequence[Contribution], progress: Progress) -> Manifest:
        appended: dict[str, list[StoredFile]] = defaultdict(list, documents=list(self.closed_windows))
        replaced: dict[str, list[StoredFile]] = defaultdict(list, window=[])
        for contribution in contributions:
            for files, tables in ((appended, contribution.appended), (replaced, contribution.replaced)):
                for name, content in tables.items():
                    files[name].append(self.store.write(name, content))
        files_saved = [self.store.write("state", each.checkpoint, CHECKPOINTS) for each in contributions]
        checkpoint = Checkpoint(rounds=progress.rounds, files=files_saved)

        def advance(latest: Manifest) -> Manifest:
            if latest.progress.serial != self.serial:
                raise CrosscurrentError(f"another job has written to {self.store.folder}, so this one stops")
            return (
                latest.appending(appended)
                .replacing(replaced)
                .replace(
                    settings=self.settings,
                    progress=progress.replace(serial=self.serial + 1, time=time.time()),
                    checkpoints=[checkpoint, self.previous] if self.previous else [checkpoint],
                )
            )

        manifest = self.store.commit(advance)
        self.serial, self.previous, self.closed_windows = self.serial + 1, checkpoint, []
        return manifest
