"""PyTorch twins of cphy's networks, from their weights. Each gives its first output alone."""

import math

import torch
from torch import nn

Weights = dict[str, torch.Tensor]


def linear(weights: Weights, name: str) -> nn.Linear:
    weight = weights[f"{name}.map.weight"][0]
    layer = nn.Linear(*weight.shape)
    layer.load_state_dict({"weight": weight.T, "bias": weights[f"{name}.map.bias"].flatten()})
    return layer


def convolution(weights: Weights, name: str, inputs: int) -> nn.Conv2d:
    """At stride 2. cphy's filter is a dense layer on each window's pixels, channels last."""
    dense = linear(weights, f"{name}.filter")
    kernel = math.isqrt(dense.in_features // inputs)
    layer = nn.Conv2d(inputs, dense.out_features, kernel, stride=2, padding=(kernel - 1) // 2)
    weight = dense.weight.unflatten(1, (kernel, kernel, inputs)).permute(0, 3, 1, 2)
    layer.load_state_dict({"weight": weight, "bias": dense.bias})
    return layer


class DenseNetwork(nn.Module):  # type: ignore[misc]
    """Dense layers named by number, each followed by its activation, and then a linear one."""

    def __init__(self, weights: Weights, activations: list[nn.Module]) -> None:
        super().__init__()
        self.layers = nn.Sequential(linear(weights, "0"))
        for number, activation in enumerate(activations, 1):
            self.layers.extend([activation, linear(weights, str(number))])
        self.requires_grad_(False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.layers(inputs)[:, :1]


class QNetwork(nn.Module):  # type: ignore[misc]
    """The agent's network: a mean pool, two convolutions, a dense layer and a dueling head."""

    def __init__(self, weights: Weights, pool: int) -> None:
        super().__init__()
        first = convolution(weights, "first", 1)
        second = convolution(weights, "second", first.out_channels)
        hidden = linear(weights, "hidden")
        # PyTorch flattens with channels first.
        by_channel = hidden.weight.data.unflatten(1, (-1, second.out_channels)).transpose(1, 2)
        hidden.weight.data = by_channel.flatten(1)
        maps = (nn.AvgPool2d(pool), first, nn.ReLU(), second, nn.ReLU())
        self.body = nn.Sequential(*maps, nn.Flatten(), hidden, nn.ReLU())
        self.value, self.advantage = (
            nn.Sequential(
                linear(weights, f"head.{stream}.hidden"),
                nn.ReLU(),
                linear(weights, f"head.{stream}.output"),
            )
            for stream in ("value", "advantage")
        )
        self.requires_grad_(False)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.body(images)
        advantage = self.advantage(features)
        return self.value(features) + advantage[:, :1] - advantage.mean(1, keepdim=True)
