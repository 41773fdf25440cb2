"""cphy's convolutional networks in PyTorch, ONNX Runtime and OpenVINO."""

import importlib
import io
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from safetensors import safe_open
from torch import nn
from torch.nn import functional

# OpenVINO reports each import to its makers, unless this package is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
openvino = importlib.import_module("openvino")

Engine = Callable[[Any], Any]


class Network(nn.Module):  # type: ignore[misc]
    """The graph and weights that the Rust side exported, in PyTorch's own layers."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        file = safe_open(path, "pt")
        graph = json.loads(file.metadata()["cphy"])["description"]
        self.nodes = graph["nodes"]
        self.activation = {"swish": nn.SiLU(), "leaky_relu": nn.LeakyReLU(0.1)}[graph["activation"]]
        self.layers = nn.ModuleList()
        for node in self.nodes:
            if isinstance(node["operation"], dict):
                self.layers.append(self.layer(node, file, f"layers.{len(self.layers)}"))

    def layer(self, node: dict[str, Any], file: Any, name: str) -> nn.Module:
        weight, affine = (file.get_tensor(f"{name}.{part}") for part in ("weight", "affine"))
        is_output = "output" in node["operation"]
        if is_output:
            used = len(node["operation"]["output"]["bias"])
            weight, affine = weight[..., :used], affine[..., :used]
        kernel, (inputs, outputs) = int(len(weight) ** 0.5), weight.shape[1:]
        stride = node["stride"] // self.input_stride(node)
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=is_output)
        convolution.weight.data.copy_(weight.unflatten(0, (kernel, kernel)).permute(3, 2, 0, 1))
        if is_output:
            convolution.bias.data.copy_(affine[0, 0])
            return convolution
        norm = nn.BatchNorm2d(outputs, eps=1e-3)
        mean, square = file.get_tensor(f"{name}.moments")[:, 0]
        norm.weight.data, norm.bias.data = affine[0, 0].clone(), affine[1, 0].clone()
        norm.running_mean, norm.running_var = mean, square - mean**2
        return nn.Sequential(convolution, norm, self.activation)

    def input_stride(self, node: dict[str, Any]) -> int:
        return int(min(self.nodes[index]["stride"] for index in node["inputs"]))

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        maps, outputs, layers = [image], [], iter(self.layers)
        joined: dict[tuple[int, ...], torch.Tensor] = {}
        for node in self.nodes[1:]:
            key = tuple(node["inputs"])
            if key not in joined:
                joined[key] = self.join(node, maps)
            if node["operation"] == "pool":
                maps.append(functional.max_pool2d(joined[key], 5, 1, 2))
                continue
            result = next(layers)(joined[key])
            maps.append(result if node["shortcut"] is None else result + maps[node["shortcut"]])
            if "output" in node["operation"]:
                outputs.append(result)
        return outputs

    def join(self, node: dict[str, Any], maps: list[torch.Tensor]) -> torch.Tensor:
        parts = []
        for index in node["inputs"]:
            factor = self.nodes[index]["stride"] // self.input_stride(node)
            part = maps[index]
            parts.append(part if factor == 1 else functional.interpolate(part, None, factor))
        return parts[0] if len(parts) == 1 else torch.cat(parts, 1)


def exported(path: Path, height: int, width: int) -> bytes:
    image, model = torch.zeros(1, 3, height, width), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Network(path).eval(), (image,), model, input_names=["x"], dynamo=False)
    return model.getvalue()


def onnx_runtime(model: bytes, threads: int) -> Engine:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise its threads spin on into the other side's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options)
    return lambda image: session.run(None, {"x": image})


def open_vino(model: bytes, threads: int, **settings: str) -> Engine:
    """By default it too computes in bfloat16 where the processor can."""
    core = openvino.Core()
    settings |= {"INFERENCE_NUM_THREADS": str(threads), "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(core.read_model(model), "CPU", settings).create_infer_request()
    return lambda image: list(request.infer(image, share_inputs=True).values())
