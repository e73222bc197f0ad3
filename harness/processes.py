"""Finding the actors of a job that this process started, to kill or to weigh them."""

from contextlib import suppress

import psutil

ROLES = ("Ingest", "Source", "Coordinator", "Story", "Evaluator")


def descendants(pid=None):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).children(recursive=True)
    return []


def actors(role, pid=None):
    """Ray names each process after the actor that it holds."""
    found = []
    for process in descendants(pid):
        with suppress(psutil.Error):
            if " ".join(process.cmdline()).startswith(f"ray::{role}Actor"):
                found.append(process)
    return found


def kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()
