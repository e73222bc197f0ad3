"""Compiling the kernels on spare cores, while the first job after installing is still starting.

A job that reaches a kernel before a helper has finished it waits for the helper, and one that is ahead compiles it
itself. So a helper that fails costs only time.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from subprocess import DEVNULL

import numpy as np

from crosscurrent.cores import usable_cores
from crosscurrent.models.contract import Batch, Step
from crosscurrent.models.group import SamplerGroup, Synchroniser
from crosscurrent.models.kernel_cache import compiled_kernels
from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import ModelSettings
from crosscurrent.tokens import Tokens

_LAST_COMPILED = {"lift": "linkage.settle", "stories": "description.landmarks"}
_DOCUMENTS = 60


@contextmanager
def compiling_ahead(model: str, stories: bool) -> Iterator[None]:
    wanted = _LAST_COMPILED.keys() & {model, "stories" if stories else None} if usable_cores() > 1 else set()
    known = compiled_kernels()
    with ExitStack() as stack:
        for name in wanted:
            if not any(kernel.startswith(_LAST_COMPILED[name]) for kernel in known):
                line, path = [sys.executable, "-P", "-m", __name__, name], {"PYTHONPATH": os.pathsep.join(sys.path)}
                helper = subprocess.Popen(line, env=os.environ | path, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
                stack.callback(stack.enter_context(helper).kill)
        yield


def _example() -> Tokens:
    return Tokens.from_words([f"{n % 4}-{(n + i) % 7}" for i in range(5)] for n in range(_DOCUMENTS))


def _mine_topics() -> None:
    from crosscurrent.actors.identity import identify
    from crosscurrent.ingest.documents import Document
    from crosscurrent.models.lift.model import build

    identify([Document(source="", id="", text="an example", position="")])
    model = build(ModelSettings(), LiftSettings(), lambda words: [])
    synchroniser = Synchroniser(model.coordinator(), 0)
    group = SamplerGroup(model, 0, synchroniser.coordinator.publish(), {})
    group.admit({("", 0): Batch(_example())})
    step, settled = Step(0, 0), False
    while not settled:
        update, settled = synchroniser.synchronise(step, group.sample(step))
        group.follow(update)
        step = Step(0, step.index + 1)


def _track_stories() -> None:
    from crosscurrent.models.stories.messages import StoryBatch
    from crosscurrent.models.stories.terms import terms_of
    from crosscurrent.models.stories.tracker import StoryTracker

    tracker, numbers = StoryTracker(), np.arange(_DOCUMENTS)
    tracker.update(StoryBatch(terms_of(_example()), 1e9 + numbers, numbers, numbers.astype(np.uint64)))
    StoryTracker(tracker.state()).open_stories()


if __name__ == "__main__":
    {"lift": _mine_topics, "stories": _track_stories}[sys.argv[1]]()
