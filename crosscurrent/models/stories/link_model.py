"""A small neural network that turns measurements of two groups of documents into the log odds that they are one story.

It sees no word, only the measurements that `grouping._measure` lists. `python -m benchmarks.story_training` fits it
and writes link_model.json, which names its features and the streams that it was fitted to.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from crosscurrent.models.jit import kernel_part

PATH = Path(__file__).with_suffix(".json")
HIDDEN = 64
# "Ours" is the group that looks for another. The network takes the logarithm of each.
FEATURES = (
    *("our size", "their size", "our words", "their words", "our degree", "their degree"),
    *("weight / our volume", "weight / their volume", "weight / pairs", "edges / our size"),
    *("greatest cosine", "mean cosine of edges", "rival's weight / weight", "our inner weight / our volume"),
    *("cosine of centroids", "mean cosine of pairs", "our cohesion", "their cohesion"),
    *("gap of mean times", "gap along edges", "our spread", "their spread", "share of the stream"),
    *("share of edges within a source", "documents read since", "usual cosine", "usual gap"),
    *("names' part of edges", "breadth of edges", "least gap", "least gap in days", "gap of mean times in days"),
    *("prompt weight / our volume", "joint spread in days", "usual weight of the sixth edge"),
    *("has embeddings", "cosine of embeddings", "mean cosine of embeddings", "their cohesion of embeddings"),
)
# A network has a column for each hidden unit, and a row for each feature and then for each of these.
BIASES, OUTPUTS, OUTPUT_BIAS = range(len(FEATURES), len(FEATURES) + 3)


@cache
def load_network() -> np.ndarray:
    return np.array(json.loads(PATH.read_text())["network"], np.float32)


@kernel_part
def take_logarithms(features: np.ndarray, bits: np.ndarray) -> None:
    """Replace each feature by about its base-2 logarithm. `bits` is the same memory, as integers."""
    for i in range(len(features)):
        features[i] = np.float32(bits[i]) * np.float32(2.0**-23) - np.float32(127)


@kernel_part
def log_odds(network: np.ndarray, features: np.ndarray, hidden: np.ndarray) -> float:
    for unit in range(len(hidden)):
        hidden[unit] = network[BIASES, unit]
    for row in range(BIASES):
        value = features[row]
        for unit in range(len(hidden)):
            hidden[unit] += network[row, unit] * value
    output = network[OUTPUT_BIAS, 0]
    for unit in range(len(hidden)):
        output += network[OUTPUTS, unit] * max(hidden[unit], np.float32(0))
    return float(output)
