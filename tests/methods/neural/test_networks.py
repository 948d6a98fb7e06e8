"""The parts of AdaFNN, VT and SAND, against numerical integration."""

import numpy as np
import pytest
import torch
from scipy.integrate import cumulative_trapezoid

from core import simulate
from core.methods.neural.adafnn import BasisNetwork, penalties, trapezoid_weights
from core.methods.neural.curve_transformers import Imputer, integrate_from_visits
from core.methods.neural.filled_curves import Sand, Vanilla

TIMES = np.array([0, 0.1, 0.15, 0.5, 0.7, 1])


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.float32)


def test_adafnn_integrates_each_curve_against_its_own_normalised_bases():
    network, weights = BasisNetwork(variables=2, bases=3, others=1, outputs=1), tensor(trapezoid_weights(7 + 5 * TIMES))
    network.head = torch.nn.Identity()
    x, bases = torch.randn(4, 13), network.bases(tensor(TIMES), weights).detach()
    scores = np.trapezoid(x[:, :12].view(4, 2, 1, 6) * bases, TIMES)
    np.testing.assert_allclose(network(x, bases, weights), np.c_[scores.reshape(4, 6), x[:, 12]], atol=1e-5)
    np.testing.assert_allclose(np.trapezoid(bases**2, TIMES), 1, atol=1e-5)


def test_adafnns_penalties():
    times = np.linspace(0, 1, 201)
    weights, wave = tensor(trapezoid_weights(times)), np.sqrt(2) * np.cos(np.pi * times)
    sparsity, overlap = penalties(tensor([[np.ones(201), wave, -wave]]), weights)
    assert (sparsity, overlap) == pytest.approx(((1 + 4 * np.sqrt(2) / np.pi) / 3, 1 / 3), abs=1e-3)


def test_sand_averages_the_integrals_from_each_shown_visit():
    derivative, slots, values = np.random.default_rng(0).normal(size=(2, 6)), [1, 4, 2], [3.0, -1.0, 99.0]
    found = integrate_from_visits(
        tensor(TIMES),
        tensor([derivative]),
        torch.tensor([slots]),
        tensor([values]),
        torch.tensor([[True, True, False]]),
        tensor([[0, 5]]),
    ).view(2, 6)
    integral = cumulative_trapezoid(derivative, TIMES, initial=0)
    expected = np.mean([value + integral[0] - integral[0, slot] for slot, value in ((1, 3), (4, -1))], axis=0)
    np.testing.assert_allclose(found, [expected, 5 + integral[1] - integral[1].mean()], atol=1e-5)


def test_a_hidden_visit_does_not_reach_the_imputation():
    network, slots, shown = Imputer(1, smooths=True), torch.tensor([[0, 2, 5]]), torch.tensor([[True, False, True]])

    def curves(values):
        plain = network(tensor(TIMES), slots, tensor([values]), shown, None)
        return torch.cat([plain, network.smoothed(tensor(TIMES), plain, slots, tensor([values]), shown)])

    assert torch.equal(curves([1, 2, 3]), curves([1, -50, 3])) and not torch.equal(curves([1, 2, 3]), curves([1, 2, 4]))


@pytest.mark.parametrize("method", [Vanilla, Sand])
def test_imputed_curves_are_nearer_the_truth_than_the_mean_curve_is(method):
    cohort = simulate("III", n=300, observed=0.15)
    model = method(steps=120, grid=10, device="cpu")
    model._fitted = model._learn(cohort)
    centre, scale = model._fitted["scaling"][0]
    truth = cohort.curves[:, :100].reshape(300, 10, 10).mean(axis=2)
    assert np.mean((centre + scale * model._features(cohort) - truth) ** 2) < 0.6 * truth.var(axis=0).mean()
