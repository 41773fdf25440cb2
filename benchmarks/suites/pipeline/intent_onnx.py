"""The dense networks of an intent model file, as one ONNX graph that starts from the features."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

LARGEST_SCORE = 12.0


def read_model(path: Path) -> tuple[Any, dict[str, Any]]:
    """A model file's description and its tensors."""
    file = safe_open(path, "np")
    description = json.loads(file.metadata()["cphy"])["description"]
    return description, {name: file.get_tensor(name) for name in file.keys()}


def flops(path: Path, prefix: str = "") -> int:
    """The operations of one pass through the dense layers whose names start with `prefix`."""
    tensors = read_model(path)[1]
    return 2 * sum(value.size for name, value in tensors.items() if name.startswith(prefix))


def export(path: Path) -> bytes:
    """The first output is the classes' probabilities, and the rest the other networks' outputs."""
    description, tensors = read_model(path)
    nodes: list[Any] = []
    constants: list[Any] = []

    def node(operation: str, first: str, *others: Any) -> str:
        name = f"node{len(nodes)}"
        names = [f"{name}.{index}" for index in range(len(others))]
        constants.extend(map(numpy_helper.from_array, map(np.asarray, others), names))
        nodes.append(helper.make_node(operation, [first, *names], [name]))
        return name

    def dense(x: str, layer: str) -> str:
        weight, bias = (tensors[f"{layer}.map.{part}"] for part in ("weight", "bias"))
        return node("Gemm", x, weight[0], bias.ravel())

    def network(x: str, prefix: str) -> str:
        for depth in range(sum(name.startswith(f"{prefix}.hidden") for name in tensors) // 2):
            x = node("Relu", dense(x, f"{prefix}.hidden.{depth}"))
        return dense(x, f"{prefix}.output")

    scaling = description["preprocessing"]
    mean, inverse = (
        np.array(scaling["sequence"][part] * 20 + scaling["summary"][part], np.float32)
        for part in ("mean", "inverse_deviation")
    )
    scores = node("Mul", node("Sub", "features", mean), inverse)
    scores = node("Clip", scores, np.float32(-LARGEST_SCORE), np.float32(LARGEST_SCORE))
    ending = ".output.map.bias"
    prefixes = sorted(name.removesuffix(ending) for name in tensors if name.endswith(ending))
    logits, *others = (network(scores, prefix) for prefix in prefixes)
    logits = node("Slice", logits, [0], [len(scaling["classes"])], [1])
    temperature = np.float32(description["classifier"]["temperature"])
    probabilities = node("Softmax", node("Div", logits, temperature))

    def rows(name: str) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["tracks", None])

    outputs = [rows(name) for name in (probabilities, *others)]
    graph = helper.make_graph(nodes, "intent", [rows("features")], outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
    return bytes(model.SerializeToString())
