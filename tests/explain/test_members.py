"""The transformers inside Auto."""

import json
from dataclasses import replace

import numpy as np
import pytest

from core.estimator.model import fit_model
from core.estimator.storage import model_to_bytes
from core.explain.borrowing import reference_subjects
from core.explain.members import members_of
from core.explain.prompt import CohortPrompt
from core.methods.auto import MEMBERS
from core.methods.factory import make_method
from core.methods.loading import load_cohort_model
from core.support.tables import to_csv

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cohort(clinic):
    return clinic("two")[:60][::-1]


@pytest.fixture(scope="module")
def auto(cohort):
    """An Auto model that gives 70% to IDAT, and the rest to the pretrained IDAT."""

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("core.methods.auto.MEMBERS", {name: MEMBERS[name] for name in ("idat", "idat-pretrained")})
        patch.setattr("core.methods.auto.stacking_weights", lambda *_: np.array([0.7, 0.3]))
        model = fit_model(make_method("auto", 3, {"epochs": 1, "device": "cpu"}), cohort)
    return load_cohort_model(model_to_bytes(model), "cpu")


def test_the_heaviest_transformer_comes_first(auto):
    members = members_of(auto)
    assert [(member.method.name, member.weight) for member in members] == [("idat", 0.7), ("idat-pretrained", 0.3)]
    assert "70% of Auto's weight" in members[0].describe()


def test_the_reference_subjects_of_autos_idat_are_found(auto, cohort):
    member = members_of(auto)[0]
    inspected = member.inspected(cohort)
    reference = reference_subjects(inspected, member.training_subjects(cohort))
    np.testing.assert_array_equal(replace(inspected, cohort=reference).tokens.value, member.method.reference.value)


def test_the_weighted_sums_of_autos_pretrained_idat_are_its_own_log_odds(auto, cohort):
    member = members_of(auto)[1]
    inspected = member.inspected(cohort)
    sums = CohortPrompt(inspected, member.training_subjects(cohort)).weighted_sums(inspected, class_code=1)
    first, second = member.method.predict(member.method.encode(cohort)).T
    np.testing.assert_allclose([each.total for each in sums], np.log(second / first), atol=1e-5)


def test_the_command_names_the_member(auto, cohort, idatlab, tmp_path):
    (tmp_path / "model").write_bytes(model_to_bytes(auto))
    (tmp_path / "data.csv").write_text(to_csv(cohort.to_frame()))
    status, out, err = idatlab("explain", tmp_path / "model", tmp_path / "data.csv")
    assert status == 0
    assert "70% of Auto's weight" in err
    assert json.loads(out)["member"] == "idat"


def test_an_auto_of_release_1_without_idat_says_why_it_cannot_be_opened(root, idatlab):
    samples = root / "tests/fixtures/format-1"
    status, _, err = idatlab("explain", samples / "auto-outcome.idat", samples / "new.csv")
    assert status == 2
    assert "gave IDAT no weight" in err
