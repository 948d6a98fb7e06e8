"""Every torch model of ours, on the stand-in and on any real GPU, against the same work on the CPU.

An *exercise* is a function that uses a model on the named device, and returns its results by name.
"""

import inspect
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pytest
import torch
from clinic_data import COLUMNS, EVENT, clinic_visits, with_follow_up
from devices.stand_in import stand_in_for_mps
from torch.nn.modules.module import register_module_forward_pre_hook

from core import IDATRegressor, InContextRegressor, load_model, read_cohort
from core.estimator.model import fit_model
from core.estimator.storage import model_to_bytes
from core.explain.attention import cohort_attention
from core.explain.effects import input_importance, time_importance
from core.explain.members import members_of
from core.methods.factory import make_method, method_class, settings_of
from core.methods.in_context.problems import Problem
from core.methods.in_context.trained.plan import Architecture, PretrainingPlan
from core.methods.in_context.trained.pretraining import pretrain_on
from core.methods.loading import load_cohort_model
from core.methods.pretrained.training import pretraining, tuning
from core.methods.registry import METHODS
from core.support.device import available_devices

TOLERANCES = {"stand-in": 1e-3, "cuda": 0.05, "mps": 0.05}
"""The allowed distance from the CPU's result, as a share of its length. A GPU has its own rounding and dropout."""


@cache
def subjects(outcome):
    """50 subjects to fit, and 10 to predict."""
    if outcome == "event":
        cohort = read_cohort(with_follow_up(clinic_visits()), **COLUMNS, **EVENT)
    else:
        cohort = read_cohort(clinic_visits(), outcome=outcome, **COLUMNS)
    return cohort[:50], cohort[50:60]


def cohort_method(name, outcome, settings, device, is_inspected=False):
    """Fit and predict; predict again from the model's file, on the device and on the CPU; and inspect the model."""
    fitting, new = subjects(outcome)
    method = make_method(name, 0, settings | {"device": device}, fitting.outcome_kind.name)
    with (
        patch("core.methods.pretrained.method.FEWEST_TO_FINE_TUNE", len(fitting)),
        patch.multiple(tuning, _EPOCHS=1, _STEPS_PER_EPOCH=2),
        patch("core.methods.auto._ENOUGH_HELD_OUT", 1),
    ):
        model = fit_model(method, fitting, for_intervals=False)
    file = model_to_bytes(model)
    results = {
        "outputs": model.outputs(new),
        "losses": [epoch["validation_loss"] for epoch in method.loss_history()],
        "outputs once loaded": load_cohort_model(file, device).outputs(new),
        "outputs once loaded on the CPU": load_cohort_model(file, "cpu").outputs(new),
    }
    if is_inspected:
        inspected = members_of(model)[0].inspected(new[:4])
        by_time = time_importance(inspected)
        results["embeddings"] = np.hstack(inspected.embeddings())
        results["attention"] = values_of(by_time.attention)
        results["effects of times"] = values_of(by_time.effect)
        results["effects of inputs"] = values_of(input_importance(inspected).effect)
        results["heatmaps"] = np.nan_to_num(cohort_attention(inspected).matrices)
    return results


def values_of(estimates):
    return np.nan_to_num([estimate.value for estimate in estimates])


def pretraining_of_idat(device):
    """Take a step, and load its checkpoint."""
    device = torch.device(device)
    with TemporaryDirectory() as folder, patch.object(pretraining, "COHORTS_PER_STEP", 1):
        network = pretraining.pretrain(1, Path(folder, "checkpoint"), device)
        resumed = pretraining.pretrain(1, Path(folder, "checkpoint"), device)
    return {"gradient": network.embed.weight.grad.cpu().numpy(), "weights": resumed.embed.weight.detach().cpu().numpy()}


def smoothing(method, device, **settings):
    """Fit and predict with an in-context transformer, and again from its file."""
    prompt = Problem(n=64).prompt(np.random.default_rng(0), queries=1)
    model = InContextRegressor(method, device=device, **settings).fit(prompt.x, prompt.y)
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        loaded = load_model(Path(folder, "model"), device=device)
    return {"estimates": model.predict(prompt.x), "estimates once loaded": loaded.predict(prompt.x)}


def in_context_training(architecture, device):
    plan = PretrainingPlan(architecture=architecture, steps=2, queries=4, device=device)
    validation = [plan.problem.prompt(np.random.default_rng(1), queries=4)]
    pretrained, history = pretrain_on(plan, validation)
    risks = [[entry["training"], entry["held_out"]] for entry in history]
    return {"risks": risks, **smoothing("trained", device, weights=pretrained.to_bytes())}


BRIEFLY = {"epochs": 2, "grid": 6}
PAPER = BRIEFLY | {"preset": "paper-large", "blocks": 1, "dropout": 0.0}  # its heads have size 64
ZEROS = BRIEFLY | {"pooling": "attention", "unobserved": "zero", "inter_sample": False, "blocks": 1}
FEW_STEPS = {"grid": 3, "steps": 3}
EXERCISES = {
    "IDAT, numbers": partial(cohort_method, "idat", "outcome", BRIEFLY, is_inspected=True),
    "IDAT, classes": partial(cohort_method, "idat", "three", ZEROS, is_inspected=True),
    "IDAT, events": partial(cohort_method, "idat", "event", BRIEFLY | {"blocks": 1}, is_inspected=True),
    "IDAT, large": partial(cohort_method, "idat", "outcome", PAPER),
    "pretrained, tuned": partial(cohort_method, "idat-pretrained", "outcome", {"tune": True}, is_inspected=True),
    "pretrained, events": partial(cohort_method, "idat-pretrained", "event", {"curve_scores": False}),
    "pretraining": pretraining_of_idat,
    "Auto": partial(cohort_method, "auto", "outcome", {"epochs": 1}),
    "AdaFNN": partial(cohort_method, "adafnn", "two", FEW_STEPS),
    "VT": partial(cohort_method, "vt-nn", "outcome", FEW_STEPS),
    "SAND": partial(cohort_method, "sand-nn", "outcome", FEW_STEPS),
    "in context, constructed": partial(smoothing, "constructed"),
    "in context, shipped": partial(smoothing, "trained"),
    "in context, linear": partial(in_context_training, Architecture(blocks=2)),
    "in context, ReLU": partial(in_context_training, Architecture(blocks=2, attention="relu")),
    "in context, softmax": partial(in_context_training, Architecture(blocks=2, attention="softmax", width=64)),
}
STAYS_ON_THE_CPU = {"in context, constructed"}  # it needs double precision


@cache
def on_the_stand_in(name):
    """An exercise's results, and the classes of the networks and layers that ran on the stand-in."""
    classes = set()

    def note(module, _):
        if any(weights.device.type == "mps" for weights in module.parameters()):
            classes.update(type(part) for part in module.modules())

    with stand_in_for_mps(), register_module_forward_pre_hook(note):
        return EXERCISES[name]("mps"), classes


@pytest.mark.filterwarnings("ignore:The trained transformer misses a pattern")
@pytest.mark.parametrize("name", EXERCISES)
@pytest.mark.parametrize("device", TOLERANCES)
def test_a_device_gives_the_cpus_results(device, name):
    if device == "stand-in":
        results, classes = on_the_stand_in(name)
        assert bool(classes) == (name not in STAYS_ON_THE_CPU)
    elif device in available_devices():
        results = EXERCISES[name](device)
    else:
        pytest.skip(f"this machine has no {device.upper()} device")
    for what, expected in EXERCISES[name]("cpu").items():
        distance = np.linalg.norm(np.subtract(results[what], expected))
        assert distance <= TOLERANCES[device] * np.linalg.norm(expected), what


def test_every_network_has_run_on_the_stand_in(root):
    defined = set()
    for path in (root / "core").rglob("*.py"):
        if "torch" in path.read_text(encoding="utf-8") and path.stem != "__init__":
            module = import_module(".".join(path.relative_to(root).with_suffix("").parts))
            classes = [member for _, member in inspect.getmembers(module, inspect.isclass)]
            defined.update(c for c in classes if issubclass(c, torch.nn.Module) and c.__module__ == module.__name__)
    have_run = set().union(*(on_the_stand_in(name)[1] for name in EXERCISES))
    assert len(defined) > 10
    assert defined - have_run == set(), "add an exercise"


def test_every_method_of_ours_that_takes_a_device_has_an_exercise():
    ours = [name for name, entry in METHODS.items() if not entry.package and "device" in settings_of(name)]
    exercised = [use.args[0] for use in EXERCISES.values() if getattr(use, "func", None) is cohort_method]
    assert {method_class(name) for name in ours} == {method_class(name) for name in exercised}


@pytest.mark.slow
@pytest.mark.parametrize("width", [32, 128])  # CUDA trains the wider in bfloat16
@pytest.mark.parametrize("gpu", ["cuda", "mps"])
def test_a_whole_fit_on_a_real_gpu_learns(clinic, gpu, width):
    if gpu not in available_devices():
        pytest.skip(f"this machine has no {gpu.upper()} device")
    model = IDATRegressor(width=width, linear_path=False, device=gpu).fit(clinic()[:180])
    assert model.score(clinic()[180:]) > 0.5


@pytest.mark.library
@pytest.mark.skipif(not METHODS["tabnet"].is_installed, reason="needs the baselines extra")
@pytest.mark.parametrize("outcome", ["outcome", "two"])
def test_tabnet_runs_on_the_stand_in(stand_in, outcome):
    fitting, new = subjects(outcome)
    outputs = {}
    for device in ("cpu", "mps"):
        method = make_method("tabnet", 0, {"grid": 1, "max_epochs": 2, "device": device})
        outputs[device] = fit_model(method, fitting).outputs(new)
    assert stand_in.operations > 100
    np.testing.assert_allclose(outputs["mps"], outputs["cpu"], rtol=1e-3)
