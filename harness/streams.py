"""Driving a reader whose input arrives in its own time."""

import json
import time

PATIENCE_SECONDS = 180


def eventually(condition):
    """The first true result of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def read_until(reader, is_done):
    """Everything read up to the time that `is_done(records)` holds."""
    records = []
    eventually(lambda: records.extend(reader.read(1000)) or is_done(records))
    return records


def read_to_end(reader):
    return read_until(reader, lambda _: reader.health().at_end)


def read_count(reader, count):
    return read_until(reader, lambda records: len(records) >= count)


def posts(count, first=0):
    return [{"id": str(number), "text": f"tram strike, day {number}"} for number in range(first, first + count)]


def numbers(documents):
    """Which of `posts` these are, in order."""
    return sorted(int(document.id) for document in documents)


def job_file(folder, **keys):
    """Writes a job whose output is `folder/run`, and returns its path."""
    path = folder / "job.toml"
    path.write_text("\n".join(f"{key} = {_toml(value)}" for key, value in {"output": "run", **keys}.items()))
    return str(path)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value)
