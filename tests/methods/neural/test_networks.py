"""The parts of AdaFNN, VT and SAND, against numerical integration."""

import numpy as np
import pytest
import torch
from scipy.integrate import cumulative_trapezoid

from core import simulate
from core.methods.neural.adafnn import BasisNetwork, penalties, trapezoid_weights
from core.methods.neural.curve_transformers import (
    PaddedVisits,
    SandTransformer,
    VanillaTransformer,
    integrate_from_visits,
)
from core.methods.neural.filled_curves import Sand, Vanilla

TIMES = np.array([0, 0.1, 0.15, 0.5, 0.7, 1])


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.float32)


def one_subject(slots, values, is_shown):
    return PaddedVisits(torch.tensor([slots]), tensor([values]), torch.tensor([is_shown]))


def test_adafnn_integrates_each_curve_against_its_own_normalised_bases():
    network = BasisNetwork(n_variables=2, n_bases=3, n_other_inputs=1, n_scores=1)
    network.head = torch.nn.Identity()  # so that the network returns what its head is given
    weights = tensor(trapezoid_weights(7 + 5 * TIMES))
    bases = network.bases(tensor(TIMES), weights).detach()
    np.testing.assert_allclose(np.trapezoid(bases**2, TIMES), 1, atol=1e-5)

    curves = torch.randn(4, 2, 1, 6)  # subjects × variables × 1 × times
    covariate = torch.randn(4, 1)
    integrals = np.trapezoid(curves * bases, TIMES).reshape(4, 6)
    found = network(torch.cat([curves.flatten(1), covariate], dim=1), bases, weights)
    np.testing.assert_allclose(found, np.column_stack([integrals, covariate]), atol=1e-5)


def test_adafnns_penalties_for_a_constant_and_two_opposite_waves():
    times = np.linspace(0, 1, 201)
    wave = np.sqrt(2) * np.cos(np.pi * times)
    l1_norm, overlap = penalties(tensor([[np.ones(201), wave, -wave]]), tensor(trapezoid_weights(times)))
    l1_norm_of_wave = 2 * np.sqrt(2) / np.pi
    assert l1_norm.item() == pytest.approx((1 + 2 * l1_norm_of_wave) / 3, abs=1e-3)
    assert overlap.item() == pytest.approx(1 / 3, abs=1e-3)  # of the three pairs, only the two waves overlap


def test_sand_averages_the_integrals_from_each_shown_visit():
    derivative = np.random.default_rng(0).normal(size=(2, 6))  # variables × times
    visits = one_subject(slots=[1, 4, 2], values=[3, -1, 99], is_shown=[True, True, False])
    found = integrate_from_visits(tensor(TIMES), tensor([derivative]), visits, level=tensor([[0, 5]])).view(2, 6)

    visited, unvisited = cumulative_trapezoid(derivative, TIMES, initial=0)
    through_first_visit = 3 + visited - visited[1]
    through_second_visit = -1 + visited - visited[4]
    np.testing.assert_allclose(found[0], (through_first_visit + through_second_visit) / 2, atol=1e-5)
    np.testing.assert_allclose(found[1], 5 + unvisited - unvisited.mean(), atol=1e-5)


@pytest.mark.parametrize("transformer_class", [VanillaTransformer, SandTransformer])
def test_only_the_shown_visits_reach_the_filled_curves(transformer_class):
    transformer = transformer_class(n_variables=1)

    def curves(values):
        return transformer.curves(tensor(TIMES), one_subject([0, 2, 5], values, is_shown=[True, False, True]))

    assert torch.equal(curves([1, 2, 3]), curves([1, -50, 3]))
    assert not torch.equal(curves([1, 2, 3]), curves([1, 2, 4]))


@pytest.mark.slow
@pytest.mark.parametrize("method_class", [Vanilla, Sand])
def test_filled_curves_are_nearer_the_truth_than_the_mean_curve_is(method_class):
    cohort = simulate("III", n=300, observed=0.15)
    method = method_class(steps=120, grid=10, device="cpu")
    method.fitted = method.learn_features(cohort)
    centre, scale = method.fitted["scaling"][0]
    filled = centre + scale * method.features(cohort)

    truth = cohort.curves[:, :100].reshape(300, 10, 10).mean(axis=2)  # averaged within the grid's ten bins
    error_of_mean_curve = truth.var(axis=0).mean()
    assert np.mean((filled - truth) ** 2) < 0.6 * error_of_mean_curve
