"""The paper's CBLSTMA classifier, with the same weights, in ONNX Runtime and PyTorch."""

import io
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from harness import Side, Suite, Timed, python_side

CHANNELS = 6
CLASSES = 4


class Cblstma(nn.Module):  # type: ignore[misc]
    """For windows of an even length, whose padding is five steps at each end."""

    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(CHANNELS, 32, 12, stride=2, padding=5)
        self.recurrent = nn.LSTM(32, 20, num_layers=2, bidirectional=True, batch_first=True)
        self.score = nn.Linear(40, 1)
        self.hidden = nn.Linear(40, 64)
        self.output = nn.Linear(64, CLASSES)

        state = {
            "convolution.weight": weights["convolution.weight"].permute(2, 1, 0),
            "convolution.bias": weights["convolution.bias"].flatten(),
        }
        for name, ours in (("score", "attention.score"), ("hidden",) * 2, ("output",) * 2):
            state[f"{name}.weight"] = weights[f"{ours}.map.weight"][0].T
            state[f"{name}.bias"] = weights[f"{ours}.map.bias"].flatten()
        for layer in range(2):
            for direction, suffix in enumerate((f"l{layer}", f"l{layer}_reverse")):
                weight = weights[f"recurrent.{layer}.weight"][direction].T
                bias = weights[f"recurrent.{layer}.bias"][direction, 0]
                state[f"recurrent.weight_ih_{suffix}"] = weight[:, :-20]
                state[f"recurrent.weight_hh_{suffix}"] = weight[:, -20:]
                state[f"recurrent.bias_ih_{suffix}"] = bias
                state[f"recurrent.bias_hh_{suffix}"] = torch.zeros_like(bias)
        self.load_state_dict(state)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        steps = functional.silu(self.convolution(windows.transpose(1, 2))).transpose(1, 2)
        steps, _ = self.recurrent(functional.dropout(steps, 0.4, self.training))
        attention = self.score(steps).tanh().softmax(1)
        return self.output(self.hidden((steps * attention).sum(1)).relu())


def onnx_runtime(model: Cblstma, windows: torch.Tensor) -> Callable[[], Any]:
    exported = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (windows,), exported, input_names=["x"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.getvalue(), options)
    inputs = {"x": windows.numpy()}
    return lambda: session.run(None, inputs)[0]


def pytorch_training(model: Cblstma, windows: torch.Tensor, classes: torch.Tensor) -> Side:
    # PyTorch has a second bias for each gate, which would double that bias's learning rate.
    learned = [value for name, value in model.named_parameters() if "bias_hh" not in name]
    optimiser = torch.optim.Adam(learned, lr=1e-3, fused=True)

    def step() -> float:
        model.zero_grad()
        loss = functional.cross_entropy(model(windows), classes)
        loss.backward()
        optimiser.step()
        return float(loss.item())

    model.eval()
    losses = [step() for _ in range(10)]
    model.train()
    return lambda: Timed(losses, python_side(step)().seconds)


def agree(ours: Any, theirs: Any) -> None:
    np.testing.assert_allclose(ours, np.asarray(theirs).ravel(), atol=1e-4)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    suite = Suite()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cblstma.safetensors"
        suite.rust_side("save", path=str(path))()
        weights = load_file(path)

    for batch, seconds in ((1, 32), (256, 32), (1, 64), (37, 18), (1, 240), (1001, 8)):
        windows, model = torch.randn(batch, seconds, CHANNELS), Cblstma(weights).eval()
        peers = {
            "ONNX Runtime": python_side(onnx_runtime(model, windows)),
            "PyTorch": python_side(lambda model=model, x=windows: model(x)),  # type: ignore[misc]
        }
        ours = suite.rust_side("classify", windows=windows.flatten().tolist(), shape=windows.shape)
        with torch.inference_mode():
            suite.compare(f"networks/classify {batch} x {seconds} s", ours, peers, agree)

    for batch, seconds in ((128, 32), (50, 64), (7, 240)):
        windows, classes = torch.randn(batch, seconds, CHANNELS), torch.randint(CLASSES, (batch,))
        ours = suite.rust_side(
            "train",
            windows=windows.flatten().tolist(),
            shape=windows.shape,
            one_hot=functional.one_hot(classes, CLASSES).flatten().tolist(),
        )
        peers = {"PyTorch": pytorch_training(Cblstma(weights), windows, classes)}
        suite.compare(f"networks/training step {batch} x {seconds} s", ours, peers, agree)


if __name__ == "__main__":
    main()
