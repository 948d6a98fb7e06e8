"""The shortcuts that keep the work linear in the number of inputs, against hiding an input and predicting again."""

from dataclasses import replace

import numpy as np
import pytest

from core import read_cohort, simulate
from core.cohort.cohort import with_values
from core.estimator.model import fit_model
from core.explain.attention import cohort_attention
from core.explain.effects import input_importance
from core.explain.members import members_of
from core.explain.summary import explain_file
from core.methods.factory import make_method
from core.methods.pretrained.encoder import Encoder


def inspect(name, cohort, **settings):
    model = fit_model(make_method(name, 0, {"device": "cpu", **settings}), cohort, for_intervals=False)
    return members_of(model)[0].inspected(cohort)


def movements_without(inspected, name):
    """How far each prediction moves on blanking this input. It is NaN for a subject who lacks it."""
    cohort = inspected.cohort
    model = inspected.model
    if name in cohort.covariates:
        others = {other: cells for other, cells in cohort.covariates.items() if other != name}
        without = replace(cohort, covariates=others)
        has_it = ~np.isnan(inspected.encoded.covariates[name])
    else:
        is_hidden = np.array(cohort.variables) == name
        without = with_values(cohort, np.where(is_hidden, np.nan, cohort.values))
        has_it = np.bincount(cohort.subject_of_visit, ~np.isnan(cohort.values[:, is_hidden.argmax()])) > 0
    stays = np.isin(cohort.ids, without.ids)
    distances = model.kind.distances(model.outputs(without), model.outputs(cohort[stays]))
    return np.where(has_it[stays], distances, np.nan)


@pytest.fixture(scope="module")
def wide_frame():
    """80 subjects with three visits, and 14 variables."""
    frame = simulate("I", n=80, observed=0.03, seed=100).to_frame()
    rng = np.random.default_rng(0)
    return frame.assign(**{f"value_{number}": rng.normal(size=len(frame)) for number in range(13)})


@pytest.fixture(scope="module")
def wide(wide_frame):
    return inspect("idat", read_cohort(wide_frame, value=list(wide_frame.filter(like="value"))), epochs=1)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "settings"), [("idat-pretrained", {}), ("idat", {"epochs": 2})])
@pytest.mark.parametrize("outcome", ["outcome", "three"])
def test_every_inputs_effect_is_the_change_on_blanking_it(clinic, name, settings, outcome):
    inspected = inspect(name, clinic(outcome)[:90], **settings)
    if name == "idat-pretrained":  # its shortcut must also mix over a category that is unknown
        arms = np.where(np.arange(90) % 9 == 0, "unheard of", inspected.cohort.covariates["arm"])
        covariates = inspected.cohort.covariates | {"arm": arms}
        inspected = replace(inspected, cohort=replace(inspected.cohort, covariates=covariates))

    by_input = input_importance(inspected)
    expected = [np.nanmean(movements_without(inspected, part)) for part in by_input.parts]
    np.testing.assert_allclose([effect.value for effect in by_input.effect], expected, rtol=1e-4)
    assert by_input.subject_limit is None


def test_the_pretrained_idat_reads_each_variable_once_for_all_inputs(clinic, monkeypatch):
    inspected = inspect("idat-pretrained", clinic()[:60])
    calls = []
    encode = Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda *arguments: calls.append(1) or encode(*arguments))
    input_importance(inspected)
    assert len(calls) == len(inspected.cohort.variables)


@pytest.mark.parametrize("unobserved", ["mask", "zero"])
def test_idats_received_attention_is_the_mean_over_every_pair_of_tokens(clinic, unobserved):
    inspected = inspect("idat", clinic()[:60], epochs=1, grid=10, unobserved=unobserved)
    from_pairs = cohort_attention(inspected, most_windows=4)
    np.testing.assert_allclose(inspected.attention_received(from_pairs.windows), from_pairs.received, rtol=1e-4)


@pytest.mark.slow
def test_idat_hides_many_inputs_in_fewer_subjects_and_says_so(wide, wide_frame, monkeypatch):
    tokens_per_subject = 3 * 14 + 1
    monkeypatch.setattr("core.explain.idat._TOKENS_FOR_ALL_INPUTS", 25 * 14 * tokens_per_subject)
    result, notes = explain_file(wide.model, wide_frame)
    assert set(result["input_effect_subjects"].values()) == {25}
    assert "each is hidden in at most 25 random subjects" in " ".join(notes)
    sampled = np.random.default_rng(0).permutation(80)[:25]
    assert result["input_effect"]["value"] == pytest.approx(movements_without(wide, "value")[sampled].mean(), rel=1e-4)


def test_a_watcher_is_told_of_each_input(wide):
    reports = []
    by_input = input_importance(wide, reports.append)
    assert [(report.step, report.steps) for report in reports] == [(step, 14) for step in range(14)]
    assert by_input.note_on_limit() == ""
