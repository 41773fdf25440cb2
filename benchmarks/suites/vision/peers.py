"""The detector against ONNX Runtime, OpenVINO, PyTorch, Pillow and pycocotools."""

import itertools
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from network import Engine, Network, exported, onnx_runtime, open_vino
from PIL import Image
from scores import check_scores, pycocotools

from harness import Side, Suite, Timed, python_side

SAMPLE_STEP = 97
BATCH = 4
SAMPLE = "images/halmstad-visible"


def pixels(count: int, side: int) -> torch.Tensor:
    index = np.arange(count * side * side * 3, dtype=np.uint64)
    values = ((index * index % 65_521).astype(np.uint8).astype(np.float32) - 128) / 64
    return torch.from_numpy(values).reshape(count, side, side, 3).permute(0, 3, 1, 2)


def sampled(heads: list[Any]) -> Any:
    return np.concatenate([head.transpose(0, 2, 3, 1).ravel() for head in heads])[::SAMPLE_STEP]


def check_heads(ours: list[float], theirs: list[Any]) -> None:
    np.testing.assert_allclose(ours, sampled(theirs), atol=5e-3)


def check_rounded(exact: Any, rounded: Any, ours: list[float], _: Any) -> None:
    """Random weights magnify rounding, so ours is held to the error of PyTorch's bfloat16."""
    assert np.linalg.norm(ours - exact) <= np.linalg.norm(rounded - exact)


def inference(suite: Suite, path: Path, name: str, **sizes: Any) -> None:
    side, threads = sizes["side"], sizes["threads"]
    image, model = pixels(1, side).contiguous(), exported(path, side, side)
    plain = onnx_runtime(model, threads)

    def compare(case: str, precision: str, vino: Engine, check: Any) -> None:
        engines = {"ONNX Runtime": plain, "OpenVINO": vino}
        peers = {peer: python_side(partial(run, image.numpy())) for peer, run in engines.items()}
        suite.compare(case, suite.rust_side("Infer", precision=precision, **sizes), peers, check)

    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        rounded = sampled([head.float().numpy() for head in Network(path).eval()(image)])
    check = partial(check_rounded, sampled(plain(image.numpy())), rounded)
    compare(f"vision/infer/{name}", "fastest", open_vino(model, threads), check)
    if side == 640:
        vino = open_vino(model, threads, INFERENCE_PRECISION_HINT="f32")
        compare(f"vision/infer/{name}/f32", "full", vino, check_heads)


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


def check_loss(ours: float, theirs: float) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=2e-3)


def networks(suite: Suite, folder: Path) -> None:
    for network in ("small", "paper"):
        path = folder / network
        suite.rust_side("Export", network=network, path=str(path))()
        for side, threads in itertools.product((416, 640), (1, 2)):
            sizes = {"network": network, "side": side, "threads": threads}
            name = f"{network}/{side}px/{threads}-thread"
            if suite.wants(f"vision/infer/{name}"):
                inference(suite, path, name, **sizes)
            if network == "small" or side == 416:
                ours = suite.rust_side("Train", batch=BATCH, **sizes)
                peer = {"PyTorch": pytorch_training(path, side, threads)}
                suite.compare(f"vision/train/{name}", ours, peer, check_loss)


def frames(suite: Suite, folder: Path) -> None:
    """The built-in detector from a frame to its boxes. The peers only run its network."""
    path, file = folder / "embedded", folder / "frame.jpg"
    suite.rust_side("Export", network="embedded", path=str(path))()
    sample = np.asarray(Image.open(min((suite.data / SAMPLE).glob("train/images/V_DRONE*"))))
    for width, height in ((333, 251), (640, 512), (3840, 2160)):
        if not any(suite.wants(f"vision/{work}/{width}x{height}") for work in ("open", "detect")):
            continue
        Image.fromarray(np.tile(sample, (5, 6, 1))[:height, :width]).save(file, quality=92)
        suite.compare(
            f"vision/open/{width}x{height}",
            suite.rust_side("Open", path=str(file)),
            {"Pillow": python_side(lambda: np.asarray(Image.open(file)))},
            lambda ours, theirs: np.testing.assert_allclose(ours, theirs.mean(), atol=0.5),
        )
        rgb = np.pad(np.asarray(Image.open(file)), [(0, -height % 32), (0, -width % 32), (0, 0)])
        image = np.ascontiguousarray((rgb.transpose(2, 0, 1)[None] - 128.0) / 64, np.float32)
        model = exported(path, *rgb.shape[:2])
        engines = {"ONNX Runtime": onnx_runtime(model, 1), "OpenVINO": open_vino(model, 1)}
        peers = {peer: python_side(partial(run, image)) for peer, run in engines.items()}
        ours = suite.rust_side("Find", path=str(file))
        suite.compare(f"vision/detect/{width}x{height}", ours, peers, check_surest)

    if suite.wants(case := "vision/load"):
        model = exported(path, 512, 640)
        peers = {"ONNX Runtime": python_side(lambda: onnx_runtime(model, 1))}
        ours = suite.rust_side("Load", path=str(folder / "saved"))
        suite.compare(case, ours, peers, lambda classes, _: np.testing.assert_equal(classes, 4))


def check_surest(ours: float, theirs: list[Any]) -> None:
    """The best score is about the best objectness times its class's probability."""
    fields = np.concatenate([head.transpose(0, 2, 3, 1).reshape(-1, 9) for head in theirs])
    best = fields[fields[:, 4].argmax()]
    score = np.exp(best[5:]).max() / np.exp(best[5:]).sum() / (1 + np.exp(-best[4]))
    np.testing.assert_allclose(ours, score, atol=0.1)


def main(folder: Path) -> None:
    suite = Suite()
    networks(suite, folder)
    frames(suite, folder)
    if suite.wants(case := "vision/score"):
        path, dataset = folder / "outcomes.json", suite.data / SAMPLE
        suite.rust_side("Detect", dataset=str(dataset), path=str(path))()
        ours = suite.rust_side("Score", path=str(path))
        suite.compare(case, ours, {"pycocotools": pycocotools(path)}, check_scores)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
