"""Small neural networks that turn evidence into the log odds that two documents, one from each side, share a story.

`python -m benchmarks.story_training` fits them and writes link_model.npy.
"""

from functools import cache
from pathlib import Path

import numpy as np

from crosscurrent.models.stories.evidence import EVIDENCE, VECTOR_COSINE
from crosscurrent.models.stories.hyperparameters import HIDDEN
from crosscurrent.models.stories.jit import part, small_part

JOIN, MERGE = range(2)  # the question: does a document belong to a story, or are two stories one?
WORDS, EMBEDDINGS = range(2)  # where both sides have embeddings, the second network corrects the first
# A network has a column for each hidden unit, and a row for each kind of evidence and then for each of these.
BIASES, OUTPUTS, OUTPUT_BIAS = range(EVIDENCE, EVIDENCE + 3)
NETWORK_SHAPE = (EVIDENCE + 3, HIDDEN)
PATH = Path(__file__).with_suffix(".npy")


@cache
def load_networks() -> np.ndarray:
    """Indexed by the question, and then by WORDS or EMBEDDINGS."""
    return np.load(PATH)


@small_part
def _output(network: np.ndarray, evidence: np.ndarray, hidden: np.ndarray) -> float:
    for unit in range(HIDDEN):
        hidden[unit] = network[BIASES, unit]
    for column in range(EVIDENCE):
        value = evidence[column]
        for unit in range(len(hidden)):  # a length known when compiling would be unrolled, and not vectorised
            hidden[unit] += network[column, unit] * value
    output = network[OUTPUT_BIAS, 0]
    for unit in range(HIDDEN):
        output += network[OUTPUTS, unit] * max(hidden[unit], np.float32(0))
    return float(output)


@part
def log_odds(networks: np.ndarray, evidence: np.ndarray, hidden: np.ndarray) -> float:
    odds = _output(networks[WORDS], evidence, hidden)
    return odds + _output(networks[EMBEDDINGS], evidence, hidden) if evidence[VECTOR_COSINE] else odds
