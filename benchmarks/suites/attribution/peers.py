"""Attribution of one output, with the same weights and background, in shap and Captum.

Deep SHAP's times include preparing the explainer from the background.
"""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import shap
import torch
from captum.attr import DeepLiftShap, GradientShap, IntegratedGradients, Saliency
from safetensors.torch import load_file
from torch import nn
from twins import DenseNetwork, QNetwork

from harness import Side, Suite, python_side

BACKGROUND = 100
# The paper times 25 explanations.
COUNTS = (1, 25)
SAMPLES = 200


def deep_peers(model: nn.Module, inputs: torch.Tensor, background: torch.Tensor) -> dict[str, Side]:
    def with_shap() -> Any:
        return shap.DeepExplainer(model, background).shap_values(inputs, check_additivity=False)

    def with_captum() -> Any:
        # Images are faster one by one, since Captum repeats each for the whole background.
        parts = inputs.split(1 if inputs.dim() > 2 else len(inputs))
        explainer = DeepLiftShap(model)
        return torch.cat([explainer.attribute(part, background) for part in parts]).detach()

    return {"shap": python_side(with_shap), "Captum": python_side(with_captum)}


def paired(ours: Any, theirs: Any) -> tuple[Any, Any]:
    values = np.array([attribution["values"] for attribution in ours])
    return values, np.asarray(theirs).reshape(values.shape)


def agree(ours: Any, theirs: Any) -> None:
    values, expected = paired(ours, theirs)
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-3 * np.abs(expected).max())


def agree_and_add_up(ours: Any, theirs: Any) -> None:
    agree(ours, theirs)
    for each in ours:
        assert abs(sum(each["values"]) - (each["output"] - each["baseline"])) < 1e-4


def agree_as_estimates(ours: Any, theirs: Any) -> None:
    """The sides draw different points."""
    values, expected = paired(ours, theirs)
    assert np.linalg.norm(values - expected) < 0.25 * np.linalg.norm(expected)


def compare_dense(suite: Suite, model: nn.Module) -> None:
    background = torch.randn(BACKGROUND, 192)
    for count in COUNTS:
        inputs = torch.randn(count, 192)
        ours = suite.rust_side("dense", inputs=inputs.tolist(), background=background.tolist())
        peers = deep_peers(model, inputs, background)
        suite.compare(f"attribution/deep SHAP dense x {count}", ours, peers, agree_and_add_up)

    one = torch.randn(1, 192)
    fields = {"input": one[0].tolist(), "samples": SAMPLES}
    ours = suite.rust_side("gradients", background=background.tolist(), **fields)
    explainer = shap.GradientExplainer(model, background, batch_size=SAMPLES)
    peers = {
        "shap": python_side(lambda: explainer.shap_values(one, nsamples=SAMPLES)),
        "Captum": python_side(lambda: GradientShap(model).attribute(one, background, SAMPLES)),
    }
    suite.compare("attribution/expected gradients dense", ours, peers, agree_as_estimates)

    ours = suite.rust_side("gradients", background=background[:1].tolist(), **fields)
    path = {"baselines": background[:1], "n_steps": SAMPLES, "method": "riemann_middle"}
    peers = {"Captum": python_side(lambda: IntegratedGradients(model).attribute(one, **path))}
    suite.compare("attribution/integrated gradients dense", ours, peers, agree)

    ours = suite.rust_side("saliency", input=one[0].tolist())
    tracked = one.clone().requires_grad_()
    peers = {"Captum": python_side(lambda: Saliency(model).attribute(tracked, abs=False))}
    suite.compare("attribution/saliency dense", ours, peers, agree)


def compare_agent(suite: Suite, path: Path, views: torch.Tensor) -> None:
    model = QNetwork(load_file(path), pool=8)
    nearness = ((255 - views) * (4 / 255)).reshape(-1, 1, 144, 256)
    for count in COUNTS:
        end = BACKGROUND + count
        ours = suite.rust_side("agent", agent=str(path), views=end, background=BACKGROUND)
        peers = deep_peers(model, nearness[BACKGROUND:end], nearness[:BACKGROUND])
        suite.compare(f"attribution/deep SHAP agent x {count}", ours, peers, agree_and_add_up)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    np.random.seed(0)
    # Captum announces its hooks on every call.
    warnings.simplefilter("ignore", UserWarning)
    suite = Suite()
    with tempfile.TemporaryDirectory() as folder:
        dense, agent = Path(folder) / "dense", Path(folder) / "agent"
        count = BACKGROUND + max(COUNTS)
        views = suite.rust_side("save", dense=str(dense), agent=str(agent), views=count)().answer
        compare_dense(suite, DenseNetwork(load_file(dense), [nn.ReLU(), nn.ReLU()]))
        compare_agent(suite, agent, torch.tensor(views))


if __name__ == "__main__":
    main()
