"""Findings and sparse counts as the flat, named arrays that a checkpoint holds."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import Findings, KeyWords, State, Topic


def nest(prefix: str, arrays: Mapping[str, np.ndarray]) -> State:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, state: Mapping[str, np.ndarray]) -> State:
    return {name.removeprefix(f"{prefix}."): array for name, array in state.items() if name.startswith(f"{prefix}.")}


def pack_counts(counts: sparse.csr_array) -> State:
    return {"data": counts.data, "indices": counts.indices, "indptr": counts.indptr, "shape": np.array(counts.shape)}


def unpack_counts(state: State) -> sparse.csr_array:
    return sparse.csr_array((state["data"], state["indices"], state["indptr"]), tuple(state["shape"]), copy=True)


def pack_findings(findings: Findings) -> State:
    noise = [KeyWords(0, source, *words) for source, words in findings.noise_words.items()]
    state = {
        "themes": np.array([topic.theme for topic in findings.topics], np.int64),
        "weights": np.array([topic.weight for topic in findings.topics], np.float64),
        **nest("topic_words", _pack_words(findings.topic_words)),
        **nest("theme_words", _pack_words(findings.theme_words)),
        **nest("noise_words", _pack_words(noise)),
    }
    for name, columns in findings.tables.items():
        # A checkpoint need not keep its arrays in order, so a table lists its columns.
        state |= {f"columns.{name}": np.array(list(columns), str), **nest(f"tables.{name}", columns)}
    return state


def unpack_findings(state: State) -> Findings:
    topics = enumerate(zip(state["themes"].tolist(), state["weights"].tolist(), strict=True))
    noise = _unpack_words(unnest("noise_words", state))
    return Findings(
        [Topic(topic, theme, weight) for topic, (theme, weight) in topics],
        _unpack_words(unnest("topic_words", state)),
        _unpack_words(unnest("theme_words", state)),
        {str(entry.source): (entry.words, entry.weights) for entry in noise},
        {
            name: {column: state[f"tables.{name}.{column}"] for column in columns.tolist()}
            for name, columns in unnest("columns", state).items()
        },
    )


def _pack_words(lists: Sequence[KeyWords]) -> State:
    return {
        "ids": np.array([entry.id for entry in lists], np.int64),
        "sources": np.array([entry.source or "" for entry in lists], str),
        "pooled": np.array([entry.source is None for entry in lists], bool),
        "offsets": np.cumsum([0, *(len(entry.words) for entry in lists)]),
        "words": np.concatenate([np.empty(0, np.uint64), *(entry.words for entry in lists)]),
        "weights": np.concatenate([np.empty(0, np.float32), *(entry.weights for entry in lists)]),
    }


def _unpack_words(state: State) -> list[KeyWords]:
    lists = []
    for index, group in enumerate(state["ids"].tolist()):
        source = None if state["pooled"][index] else str(state["sources"][index])
        entries = slice(*state["offsets"][index : index + 2])
        lists.append(KeyWords(group, source, state["words"][entries], state["weights"][entries]))
    return lists
