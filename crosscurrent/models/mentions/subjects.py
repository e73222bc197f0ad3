"""The subjects' ids, which last while their words are grouped again.

An id follows its subject's leading term. When two leading terms meet in one group, the subjects merge.
"""

from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np

from crosscurrent.models.contract import Event
from crosscurrent.models.mentions.grouping import group_terms
from crosscurrent.models.mentions.terms import Terms

_KEPT_RANKS = 1.5  # times the number of subjects: a settled subject retires when it falls below this rank
_REMEMBERED = 1_000  # retired subjects


@dataclass
class Subjects:
    next_id: int = 0
    cores: dict[int, list[str]] = field(default_factory=dict)  # each live subject's terms, the leading one first
    retired: dict[str, int] = field(default_factory=dict)  # by leading term

    def new_id(self, events: list[Event]) -> int:
        events.append(Event("born", self.next_id))
        self.next_id += 1
        return self.next_id - 1

    def regroup(
        self, terms: Terms, count: int, is_settled: bool, protected: Container[int], events: list[Event]
    ) -> dict[str, int]:
        """Group the terms again, and return each one's topic. Settled and protected subjects keep their core terms."""
        index_of = {name: index for index, name in enumerate(terms.names)}
        fixed = [topic for topic in self.cores if is_settled or topic in protected]
        given = [np.array([index_of[name] for name in self.cores[topic] if name in index_of], int) for topic in fixed]
        loose = {core[0]: topic for topic, core in self.cores.items() if topic not in fixed}
        before, self.cores, topic_of = self.cores, {}, dict[str, int]()
        for rank, group in enumerate(group_terms(terms, count, given)):
            core = [terms.names[term] for term in np.sort(group.core).tolist()]
            met = [loose.pop(name) for name in core if name in loose]
            if group.fixed is None:
                topic = met.pop(0) if met else self._revived_or_new(core, events)
            elif (topic := fixed[group.fixed]) in protected or (rank < _KEPT_RANKS * count and core):
                core = list(dict.fromkeys([*before[topic], *core]))
            else:
                continue
            for merged in met:
                events += [Event("merged", merged, topic), Event("theme_merged", merged, topic)]
                del before[merged]
            self.cores[topic] = core
            topic_of |= dict.fromkeys((terms.names[term] for term in group.fringe.tolist()), topic)
        for topic in sorted(before.keys() - self.cores.keys()):
            events.append(Event("retired", topic, theme=topic))
            self.retired[before[topic][0]] = topic
        self.retired = dict(list(self.retired.items())[-_REMEMBERED:])
        return topic_of | {name: topic for topic, core in self.cores.items() for name in core}

    def _revived_or_new(self, core: list[str], events: list[Event]) -> int:
        if (name := next((name for name in core if name in self.retired), None)) is None:
            return self.new_id(events)
        events.append(Event("revived", self.retired[name]))
        return self.retired.pop(name)
