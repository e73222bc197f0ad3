"""The manifest: the one record of what a run holds and where it resumes."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from crosscurrent.errors import CrosscurrentError, UserError

FORMAT_VERSION = 3
_FORMER_HORIZON = 100_000  # formats 1 and 2 stored this default as if it had been chosen

JobState = Literal["running", "stopped", "finished"]  # "finished": it read its inputs to their end


class DamagedFileError(CrosscurrentError):
    """A stored file is missing, or does not match its checksum."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class StoredFile(_Frozen):
    path: str  # relative to the run
    sha256: str
    bytes: int
    rows: int
    # When its oldest and newest rows were stored, in seconds since the epoch.
    first_stored: float
    last_stored: float
    indexes: tuple[int, int] | None = None  # in the text index: its block, and how many documents that had


class Checkpoint(_Frozen):
    rounds: int
    files: list[StoredFile]  # a whole state
    patches: list[StoredFile] = []  # what each later commit changed

    def all_files(self) -> list[StoredFile]:
        return self.files + self.patches


class InputStatus(_Frozen):
    lag: int | None = None
    error: str | None = None
    lost: int = 0
    documents: int | None = None  # stored from it, under any source. Formats 1 and 2 did not count them.


class Progress(_Frozen):
    """How far the job has come. Only the job changes it."""

    serial: int = 0  # counts the job's commits
    time: float = 0.0
    state: JobState | None = None  # as the job last said; None in format 1
    last_read: float = 0.0  # the time of the last commit that held new documents
    rounds: int = 0
    positions: dict[str, dict[str, Any]] = {}  # by input
    shards: dict[str, int] = {}  # by input
    inputs: dict[str, InputStatus] = {}
    documents: dict[str, int] = {}  # by source, in the order that they were first met
    rejects: dict[str, int] = {}  # by source
    next_ids: tuple[int, int] = (0, 0)  # topic, theme
    next_story: int = 0
    vector_dimension: int | None = None
    embedding_revision: str | None = None  # of the model that made the vectors
    restarts: int = 0
    readings: list[tuple[int, float]] = []  # a number of rounds, and a time by which they were stored


class Deletion(_Frozen):
    """What is to be deleted, besides the documents in the table `erasures`."""

    rounds: int = 0  # the documents of earlier rounds
    stored_before: float = 0.0  # and the files of documents that are older than this
    erases: bool = False
    named: list[str] = []  # digests of the words of an erasure's filter, by which rejects are found


class Manifest(_Frozen):
    format: int = FORMAT_VERSION
    number: int = 0
    time: float = 0.0
    settings: dict[str, Any] = {}
    progress: Progress = Progress()
    tables: dict[str, list[StoredFile]] = {}
    checkpoints: list[Checkpoint] = []  # newest first
    identities: list[StoredFile] = []  # see `IdentityIndex`; formats 1 and 2 have none
    deletion: Deletion | None = None  # asked for, and not yet carried out
    deletions: int = 0  # rises when one is asked for, and again when it is done
    last_expiry: tuple[int, float] = (0, 0.0)  # the rounds that retention has deleted, and when
    rounds_published: int = 0  # to the Kafka sink

    def table_files(self) -> list[StoredFile]:
        return [file for files in self.tables.values() for file in files]

    def checkpoint_files(self) -> list[StoredFile]:
        """Return the files that only the job reads."""
        return [file for checkpoint in self.checkpoints for file in checkpoint.all_files()] + self.identities

    def appending(self, tables: Mapping[str, Sequence[StoredFile]]) -> Self:
        return self.replacing({name: [*self.tables.get(name, []), *files] for name, files in tables.items()})

    def replacing(self, tables: Mapping[str, Sequence[StoredFile]]) -> Self:
        return self.replace(tables=self.tables | {name: list(files) for name, files in tables.items()})

    def to_bytes(self) -> bytes:
        content = self.model_dump(mode="json")
        return json.dumps(content | {"sha256": _checksum(content)}, ensure_ascii=False, indent=1).encode()

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Self:
        damaged = DamagedFileError(f"{name} is damaged. Restore it, or delete it to go back one commit.")
        try:
            content = json.loads(data)
            is_newer = content["format"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise damaged from error
        if is_newer:
            raise UserError(
                f"{name} has format version {content['format']}, and this release reads up to version "
                f"{FORMAT_VERSION}. Upgrade Crosscurrent to open it."
            )
        if content.pop("sha256", None) != _checksum(content):
            raise damaged
        if content["format"] < 3 and content["settings"].get("duplicate_horizon") == _FORMER_HORIZON:
            content["settings"]["duplicate_horizon"] = None
        return cls.model_validate(content)


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
