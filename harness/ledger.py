"""The part of a job that decides what is stored, with no model behind it."""

import numpy as np

from crosscurrent.actors.deduplicator import Deduplicator
from crosscurrent.actors.identity import identify
from crosscurrent.actors.messages import Verdict
from crosscurrent.store.commits import Store
from crosscurrent.store.identities import IdentityIndex


class Ledger:
    def __init__(self, folder, horizon=None):
        self.store, self.horizon, self.documents = Store(folder), horizon, []
        self.deduplicator = Deduplicator(IdentityIndex(self.store, []), {}, 50_000, horizon)

    def judge(self, documents):
        """Play one round, and return each document's sequence number, or its verdict."""
        sources = self.deduplicator.encode([document.source for document in documents])
        sequence, namesakes = self.deduplicator.number(sources, identify(documents))
        for index in np.flatnonzero(sequence >= 0):
            suffix = f"~{namesakes[index] + 1}" if namesakes[index] else ""
            self.documents.append(documents[index]._replace(id=documents[index].id + suffix))
        return [number if number >= 0 else Verdict(number) for number in sequence.tolist()]

    def restart(self):
        """Commit, and go on from what was written."""
        old = self.deduplicator
        index = IdentityIndex(self.store, old.index.save())
        self.deduplicator = Deduplicator(index, old.documents, old.max_sources, self.horizon, old.state())
