"""Held-out results know their subjects, and their kind of outcome."""

import numpy as np
import pytest

from core import IDATLabError
from core.cohort.outcomes import Classes, HeldOut, Numeric, Target, kind_of_outcome


def numbers(ids, observed, predicted):
    return HeldOut(Target(np.array(list(ids)), np.array(observed, float), Numeric()), np.array(predicted, float))


def test_losses_are_paired_by_subject():
    near = numbers("abc", [1, 2, 3], [1, 2, 4])
    far = numbers("abc", [1, 2, 3], [3, 2, 0])
    assert near.paired_losses(far).tolist() == [-4, 0, -8]


def test_losses_of_other_subjects_cannot_be_paired():
    with pytest.raises(ValueError, match="same subjects"):
        numbers("ab", [1, 2], [1, 2]).paired_losses(numbers("ba", [2, 1], [2, 1]))


def test_pooled_folds_keep_each_subjects_loss():
    pooled = HeldOut.pooled([numbers("c", [3], [5]), numbers("ab", [1, 2], [0, 2])])
    assert dict(zip(pooled.target.ids, pooled.losses, strict=True)) == {"c": 4, "a": 1, "b": 0}


def test_labels_are_classes_even_if_they_look_like_numbers():
    kind = kind_of_outcome(np.array(["1", None, "0", "1"], dtype=object), None)
    assert isinstance(kind, Classes)
    assert kind.labels.tolist() == ["0", "1"]
    assert kind_of_outcome(np.array([1.0, np.nan, 0.0]), None) == Numeric()


def test_code_without_an_option_for_a_kind_refuses_it():
    with pytest.raises(IDATLabError, match="available for classification, but not for regression"):
        Numeric().pick(classification="a logistic regression")
