"""Prints cphy-nn/tests/it/attribution/shap.json: the shap package's values for small networks."""

import json
from typing import Any

import shap
import torch
from torch import nn
from twins import DenseNetwork, QNetwork, Weights


def noise(*shape: int) -> torch.Tensor:
    """Whole 64ths, which are short in print and exact in any float."""
    return torch.randint(-64, 65, shape) / 64


def random_weights(layers: dict[str, tuple[int, int]]) -> Weights:
    """In the order in which burn visits them."""
    weights = {}
    for name, (inputs, outputs) in layers.items():
        weights[f"{name}.map.weight"] = noise(1, inputs, outputs)
        weights[f"{name}.map.bias"] = noise(1, 1, outputs)
    return weights


def case(weights: Weights, model: nn.Module, shape: tuple[int, ...]) -> dict[str, Any]:
    background, example = noise(10, *shape), noise(1, *shape)
    values = shap.DeepExplainer(model, background).shap_values(example)
    return {
        "parameters": [parameter.flatten().tolist() for parameter in weights.values()],
        "background": background.flatten(1).tolist(),
        "input": example.flatten().tolist(),
        "values": values.ravel().round(7).tolist(),
    }


def main() -> None:
    torch.manual_seed(0)
    dense = random_weights({"0": (7, 6), "1": (6, 5), "2": (5, 5), "3": (5, 2)})
    body = {"first.filter": (16, 3), "second.filter": (27, 2), "hidden": (4, 6)}
    head = {"value.hidden": (6, 4), "value.output": (4, 1)}
    head |= {"advantage.hidden": (6, 4), "advantage.output": (4, 3)}
    image = random_weights(body | {f"head.{name}": sizes for name, sizes in head.items()})
    cases = {
        "dense": case(dense, DenseNetwork(dense, [nn.Tanh(), nn.LeakyReLU(0.1), nn.ReLU()]), (7,)),
        "image": case(image, QNetwork(image, pool=2), (1, 8, 12)),
    }
    print(json.dumps(cases, separators=(",", ":")))


if __name__ == "__main__":
    main()
