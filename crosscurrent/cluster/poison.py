"""Finds poison records, which kill an actor, by trying them on processes that can be spared."""

from collections.abc import Iterator

import ray
from ray.exceptions import RayError

from crosscurrent.actors.batching import Batcher
from crosscurrent.actors.embedder import EmbedderActor
from crosscurrent.actors.ingest import pack, with_fitting_vector
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError
from crosscurrent.ingest.documents import Document, Record, Reject
from crosscurrent.ingest.stream_text import TextMemory
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.contract import Step
from crosscurrent.models.group import SamplerGroup
from crosscurrent.models.randomness import step_rng

_TRIALS = 3  # a trial's process may be killed by chance, like any other
_HARMLESS = Document("trial", "0", "harbour ferry timetable", "")


def reject_poison_records(job: Job, records: list[Record]) -> list[Record]:
    """Return the records with a reject in place of each one that makes the actors fail."""
    documents = [record for record in records if isinstance(record, Document)]
    if not documents or _survives(job, documents):
        return records
    if not any(_survives(job, [_HARMLESS]) for _ in range(_TRIALS)):
        raise CrosscurrentError("every document makes the actors fail, so the fault does not lie in the input")
    fatal = {id(document) for document in find_poison_records(job, documents)}
    detail = "working on it crashed the process every time"
    return [Reject.of(r, "fatal", detail) if isinstance(r, Document) and id(r) in fatal else r for r in records]


def find_poison_records(job: Job, documents: list[Document]) -> Iterator[Document]:
    if len(documents) == 1:
        if not any(_survives(job, documents) for _ in range(_TRIALS)):
            yield documents[0]
    elif documents and not _survives(job, documents):
        yield from find_poison_records(job, documents[: len(documents) // 2])
        yield from find_poison_records(job, documents[len(documents) // 2 :])


def _survives(job: Job, documents: list[Document]) -> bool:
    try:
        ray.get(_trial.remote(job, documents))
    except RayError:
        return False
    return True


@ray.remote(num_cpus=0, max_retries=0)
def _trial(job: Job, documents: list[Document]) -> None:
    """Do all that the actors do with these documents, on an empty model."""
    [part], _ = pack([[with_fitting_vector(document, None) for document in documents]], Tokenizer(job), TextMemory())
    if job.embeddings:
        EmbedderActor(job, threads=1).embed([part], 0, 1)
    model = job.build_model()
    coordinator, step = model.coordinator(), Step(0, 0)
    group = SamplerGroup(model, job.seed, coordinator.publish(), {})
    group.admit({("trial", 0): Batcher(job).batch([part])})
    coordinator.synchronise(list(group.sample(step).values()), step, step_rng(job.seed, step))
