"""What travels with a submitted job: its settings, its certificates and, if they are small, its input files."""

import json
import os
import shutil
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from crosscurrent.config import Job, validated
from crosscurrent.errors import UserError
from crosscurrent.ingest.files.listing import Listing
from crosscurrent.ingest.kafka.settings import FILE_OPTIONS
from crosscurrent.logs import log

MOST_INPUT_BYTES = 100 * 2**20  # Ray keeps an upload in the head node's memory
_CONTENTS = "job.json"


def pack(job: Job, folder: Path) -> None:
    """Fill the folder that becomes the job's working directory on every node. Paths in `job` are absolute."""
    settings = job.model_dump(exclude_unset=True, exclude={"address"})
    for options in _kafka_options(settings):
        for name in FILE_OPTIONS:
            if isinstance(options.get(name), str) and Path(options[name]).is_file():
                options[name] = _carry(Path(options[name]), folder)
    inputs = {name: _input_files(job, name) for name, source in job.sources.items() if source.files}
    size = sum(path.stat().st_size for paths in inputs.values() for path in paths)
    if size > MOST_INPUT_BYTES:
        log.warning("The input files (%d MB) are too large to travel. The head node must have them.", size // 2**20)
        inputs = {}
    carried = {name: {str(path): _carry(path, folder) for path in paths} for name, paths in inputs.items() if paths}
    try:
        (folder / _CONTENTS).write_text(json.dumps({"settings": settings, "inputs": carried}))
    except TypeError as error:
        raise UserError(f"a submitted job's settings must be plain values: {error}") from None


def unpack(folder: Path, landing: Path) -> Job:
    """Return the job on the head node. Files that the node has itself are read in place, so can be followed."""
    contents = json.loads((folder / _CONTENTS).read_text())
    settings = contents["settings"]
    # Positions are kept by path, so the copies need a place that outlives this working directory.
    mirror = landing / _digest(settings["output"])
    for name, carried in contents["inputs"].items():
        if all(Path(original).exists() for original in carried):
            continue
        for original, copy in carried.items():
            _under(mirror, original).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / copy, _under(mirror, original))
        source = settings["sources"][name]
        source["files"] = [str(_under(mirror, pattern)) for pattern in source["files"]]
        log.info("The head node lacks the files of %s, so it reads the copies that came with the job.", name)
    # Certificates keep their relative paths, which hold in the working directory of any node.
    return validated(Job, settings, folder=Path())


def _kafka_options(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for connection in (settings.get("sink"), *(source.get("kafka") for source in settings["sources"].values())):
        yield (connection or {}).get("options", {})


def _input_files(job: Job, name: str) -> list[Path]:
    listing = Listing(job.sources[name].files, job.input(name).records)
    return [file.path for pattern in listing.patterns for file in listing.matches(pattern)]


def _carry(path: Path, folder: Path) -> str:
    """Copy a file into the bundle under a plain name, since Ray leaves out what its ignore rules match."""
    name = f"file-{_digest(str(path))}"
    shutil.copyfile(path, folder / name)
    return name


def _under(mirror: Path, path: str) -> Path:
    return mirror / Path(os.path.normpath(path)).relative_to("/")


def _digest(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()[:16]
