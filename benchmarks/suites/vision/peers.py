"""The detector's network against ONNX Runtime and PyTorch, and its scores against pycocotools."""

import contextlib
import io
import itertools
import json
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from safetensors import safe_open
from torch import nn
from torch.nn import functional

from harness import Side, Suite, Timed, python_side

SAMPLE_STEP = 97
BATCH = 4
CLASSES = ["drone", "bird", "airplane", "helicopter"]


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


def pixels(count: int, side: int) -> torch.Tensor:
    index = np.arange(count * side * side * 3, dtype=np.uint64)
    values = ((index * index % 65_521).astype(np.uint8).astype(np.float32) - 128) / 64
    return torch.from_numpy(values).reshape(count, side, side, 3).permute(0, 3, 1, 2)


def onnx_runtime(path: Path, side: int, threads: int) -> Side:
    image, exported = pixels(1, side).contiguous(), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Network(path).eval(), (image,), exported, input_names=["x"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise its threads spin on into the other side's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(exported.getvalue(), options)
    inputs = {"x": image.numpy()}
    return python_side(lambda: session.run(None, inputs))


def check_heads(ours: list[float], theirs: list[Any]) -> None:
    flat = np.concatenate([head.transpose(0, 2, 3, 1).ravel() for head in theirs])
    np.testing.assert_allclose(ours, flat[::SAMPLE_STEP], atol=5e-3)


def pytorch_training(path: Path, side: int, threads: int) -> Side:
    images = pixels(BATCH, side)

    def take_turn() -> Timed:
        torch.set_num_threads(threads)
        model = Network(path).to(memory_format=torch.channels_last)
        optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3, weight_decay=0, fused=True)

        def step() -> float:
            optimiser.zero_grad()
            loss = torch.cat([head.flatten(2) for head in model(images)], 2).square().mean()
            loss.backward()
            optimiser.step()
            return float(loss.detach())

        step()
        return python_side(step)()

    return take_turn


def coco(annotations: list[dict[str, Any]], images: int) -> COCO:
    index = COCO()
    index.dataset = {
        "images": [{"id": image} for image in range(images)],
        "categories": [{"id": number} for number in range(len(CLASSES))],
        "annotations": [{"id": number, **rest} for number, rest in enumerate(annotations, 1)],
    }
    index.createIndex()
    return index


def annotation(image: int, category: int, corners: list[float], score: float) -> dict[str, Any]:
    x0, y0, x1, y1 = corners
    box = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "iscrowd": 0}
    return {"image_id": image, "category_id": category, "score": score, **box}


def pycocotools(path: Path) -> Side:
    outcomes = json.loads(path.read_text())
    truth, found = [], []
    for image, outcome in enumerate(outcomes):
        for label in outcome["labels"]:
            truth.append(annotation(image, label["class"], label["bounds"], 1.0))
        for each in outcome["detections"]:
            found.append(
                annotation(image, CLASSES.index(each["class"]), each["box"], each["score"])
            )

    def score() -> Any:
        with contextlib.redirect_stdout(io.StringIO()):
            scorer = COCOeval(coco(truth, len(outcomes)), coco(found, len(outcomes)), "bbox")
            scorer.evaluate()
            scorer.accumulate()
            scorer.summarize()
        return scorer.stats[:2]

    return python_side(score)


def check_scores(ours: dict[str, Any], theirs: Any) -> None:
    np.testing.assert_allclose([ours["mean"]["ap50_95"], ours["mean"]["ap50"]], theirs, atol=1e-9)


def check_loss(ours: float, theirs: float) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=2e-3)


def main(folder: Path) -> None:
    suite = Suite()
    for network in ("small", "paper"):
        path = folder / network
        suite.rust_side("Export", network=network, path=str(path))()
        for side, threads in itertools.product((416, 640), (1, 2)):
            sizes = {"network": network, "side": side, "threads": threads}
            name = f"{network}/{side}px/{threads}-thread"
            if suite.wants(case := f"vision/infer/{name}"):
                peer = {"ONNX Runtime": onnx_runtime(path, side, threads)}
                suite.compare(case, suite.rust_side("Infer", **sizes), peer, check_heads)
            if network == "small" or side == 416:
                ours = suite.rust_side("Train", batch=BATCH, **sizes)
                peer = {"PyTorch": pytorch_training(path, side, threads)}
                suite.compare(f"vision/train/{name}", ours, peer, check_loss)

    if suite.wants(case := "vision/score"):
        path, dataset = folder / "outcomes.json", suite.data / "images" / "halmstad-visible"
        suite.rust_side("Detect", dataset=str(dataset), path=str(path))()
        ours = suite.rust_side("Score", path=str(path))
        suite.compare(case, ours, {"pycocotools": pycocotools(path)}, check_scores)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
