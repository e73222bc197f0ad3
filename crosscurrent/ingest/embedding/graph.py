"""BERT's encoder as an ONNX graph of ONNX Runtime's fused operators.

Building it here spares users PyTorch, and works for the many models that publish no ONNX file.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

_FUSED = "com.microsoft"
_WEIGHT_LEVELS = 63  # with 127, sums of products overflow on x86 processors that lack VNNI


def encoder_graph(weights: Mapping[str, np.ndarray], config: Mapping[str, Any], quantised: bool) -> bytes:
    """Build the graph from summed embeddings, "input", to last states. Both are [texts, tokens, hidden]."""
    graph = _Graph(weights, config["layer_norm_eps"], quantised)
    states = graph.norm("embeddings.LayerNorm", "input")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        parts = [graph.dense(f"{layer}.attention.self.{part}", states) for part in ("query", "key", "value")]
        attended = graph.add("MultiHeadAttention", parts, _FUSED, num_heads=config["num_attention_heads"])
        states = graph.output(f"{layer}.attention.output", attended, states)
        widened = graph.add("Gelu", [graph.dense(f"{layer}.intermediate.dense", states)], _FUSED)
        states = graph.output(f"{layer}.output", widened, states)
    shape = ["texts", "tokens", config["hidden_size"]]
    first, last = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ("input", states))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", [first], [last], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
    return model.SerializeToString()


class _Graph:
    """Builds an ONNX graph. Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: Mapping[str, np.ndarray], epsilon: float, quantised: bool) -> None:
        self._weights, self._epsilon, self._quantised = weights, epsilon, quantised
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, inputs: list[str], domain: str = "", **attributes: Any) -> str:
        result = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [result], domain=domain, **attributes))
        return result

    def output(self, name: str, states: str, residual: str) -> str:
        return self.norm(f"{name}.LayerNorm", self.add("Add", [self.dense(f"{name}.dense", states), residual]))

    def norm(self, name: str, states: str) -> str:
        return self.add("LayerNormalization", [states, *map(self._constant, self._layer(name))], epsilon=self._epsilon)

    def dense(self, name: str, states: str) -> str:
        weight, bias = self._layer(name)
        if self._quantised:
            product = self._integer_product(states, weight)
        else:
            product = self.add("MatMul", [states, self._constant(weight.T)])
        return self.add("Add", [product, self._constant(bias)])

    def _integer_product(self, states: str, weight: np.ndarray) -> str:
        """Multiply in 8 bits, with a scale for each token. One for the batch would tie a vector to other texts."""
        step, zero = self._constant(np.array(1 / 127, np.float32)), self._constant(np.array(128, np.uint8))
        largest = self.add("ReduceMax", [self.add("Abs", [states])], axes=[-1])
        levels = self.add("QuantizeLinear", [self.add("Div", [states, largest]), step, zero])
        weight_steps = np.abs(weight).max(axis=1).clip(1e-12) / _WEIGHT_LEVELS
        weight_levels = self._constant(np.rint(weight.T / weight_steps).astype(np.int8))
        operands = [levels, weight_levels, step, self._constant(weight_steps), zero]
        return self.add("Mul", [self.add("MatMulIntegerToFloat", operands, _FUSED), largest])

    def _layer(self, name: str) -> list[np.ndarray]:
        return [self._weights[f"{name}.{part}"].astype(np.float32) for part in ("weight", "bias")]

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name
