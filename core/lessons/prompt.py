"""Lesson: a cohort as a prompt. Its answers fit the pretrained IDAT to the cohort that Inspect shows."""

import zlib
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..support.text import count, percentage, rounded
from .steps import FIT_SECTION, Answer, Controls, Lesson, LessonStep, PageSetup, option_for, run_of

if TYPE_CHECKING:
    from ..cohort.cohort import Cohort
    from ..explain.pretrained import InspectedPretrained
    from ..explain.prompt import CohortPrompt
    from ..methods.pretrained.network import Network

_ONE_SUBJECT = PageSetup(
    "inspection", {"section": "One subject", "model": "idat-pretrained", "case": "II", "n": 600, "observed": 0.15}
)
_BORROWING = _ONE_SUBJECT.but(section="Borrowing")
_NEW_SUBJECTS = 500

_TRAINED_AGAIN = "It must be trained again"
_UNCHANGED = "It stays as it is"
_NETWORK_OPTIONS = (_TRAINED_AGAIN, _UNCHANGED)

_NEVER = "None can, as with probabilities"
_SOME = "Some can"
_SIGN_OPTIONS = (_NEVER, _SOME)


class _Fit(NamedTuple):
    """The final model that a run makes."""

    training: "Cohort"
    test: "InspectedPretrained"
    """The model, with new subjects from the same simulation."""
    prompt: "CohortPrompt"


def _fit(controls: Controls) -> _Fit:
    from ..estimator.model import fit_model
    from ..explain.members import members_of
    from ..explain.pretrained import InspectedPretrained
    from ..explain.prompt import CohortPrompt
    from ..methods.factory import make_method
    from ..simulation.simulator import simulate

    simulation, request = run_of(controls)
    training = simulate(**asdict(simulation))
    new = simulate(**asdict(replace(simulation, n=_NEW_SUBJECTS, seed=simulation.seed + 1)))
    (member,) = members_of(fit_model(make_method(request.model, request.seed, request.settings), training))
    test = member.inspected(new)
    assert isinstance(test, InspectedPretrained)
    return _Fit(training, test, CohortPrompt(test, training))


def _checksum(network: "Network") -> str:
    content = b"".join(parameter.detach().cpu().numpy().tobytes() for parameter in network.parameters())
    return f"{zlib.crc32(content):08x}"


def _effect_of_new_cohort(_before: Controls, after: Controls) -> Answer:
    import torch

    from ..methods.pretrained.weights import shipped_network

    old_checksum = _checksum(shipped_network(torch.device("cpu")))
    fit = _fit(after)
    new_checksum = _checksum(fit.test.fitted.network)
    outcomes = np.asarray(fit.test.cohort.outcome)
    rmse = _rmse(fit.test.outputs, outcomes)
    rmse_of_mean = _rmse(np.asarray(fit.training.outcome).mean(), outcomes)
    words = (
        "One pass makes features of the visits, and least squares does the rest: on new subjects the RMSE is "
        f"{rounded(rmse)}, against {rounded(rmse_of_mean)} for the mean. The network's checksum was {old_checksum}, "
        f"and is {new_checksum}."
    )
    right_option = _UNCHANGED if new_checksum == old_checksum else _TRAINED_AGAIN
    return Answer(_NETWORK_OPTIONS.index(right_option), words)


def _signs_of_weights(_before: Controls, after: Controls) -> Answer:
    fit = _fit(after)
    (weighted_sum,) = fit.prompt.weighted_sums(replace(fit.test, cohort=fit.training[0]))  # whom Inspect shows first
    weights = weighted_sum.weights
    n_negative = int(np.sum(weights < 0))
    words = (
        f"Subject {fit.training.ids[0]} has {count(n_negative, 'negative weight')} among {len(weights)}. This is "
        "linear attention, with no softmax. As in a local polynomial, negative weights let it follow a slope, where "
        "an average could never leave the range of the outcomes."
    )
    return Answer(_SIGN_OPTIONS.index(_SOME if n_negative > 0 else _NEVER), words)


def _effect_of_short_prompt(before: Controls, after: Controls) -> Answer:
    long_fit = _fit(before)
    short_fit = _fit(after)
    new = long_fit.test.cohort
    long_rmse = _rmse(long_fit.test.outputs, np.asarray(new.outcome))
    short_rmse = _rmse(short_fit.test.model.outputs(new), np.asarray(new.outcome))
    words = (
        f"On {_NEW_SUBJECTS:,} new subjects, the RMSE is {rounded(long_rmse)} with {len(long_fit.training)} in the "
        f"prompt, and {rounded(short_rmse)} with {len(short_fit.training)}. The network never sees an outcome, so "
        "how the outcome depends on the visits is learned from the prompt alone."
    )
    return Answer(option_for(short_rmse / long_rmse, cutoffs=(0.95, 1.05)), words)


def _weight_on_own_group(_before: Controls, after: Controls) -> Answer:
    fit = _fit(after)
    sums = fit.prompt.weighted_sums(fit.test)
    weights = np.array([weighted_sum.weights for weighted_sum in sums])  # new subjects × training subjects
    is_same_group = np.equal.outer(np.asarray(fit.test.cohort.group), np.asarray(fit.training.group))
    own_weight = float(np.sum(weights * is_same_group, axis=1).mean())
    words = (
        f"On average over {len(weights)} new subjects, the weights on their own group add up to "
        f"{own_weight:.2f}, and that group is {percentage(is_same_group.mean())} of the prompt. Whatever the "
        "weights know of the groups, they have from the visits."
    )
    return Answer(option_for(own_weight, cutoffs=(0.3, 0.7)), words)


def _rmse(predictions: np.ndarray, outcomes: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predictions - outcomes) ** 2)))


LESSON = Lesson(
    title="A cohort as a prompt",
    summary="Regression in context, with subjects for points.",
    steps=(
        LessonStep(
            lead_in="On this page, a transformer's *prompt* is the points (x, y). The pretrained IDAT, this lab's own "
            "extension, takes a cohort as its prompt: x is what a network makes of a subject's visits, and y is the "
            "outcome. That network was trained on made-up cohorts.",
            question="What must happen to that network before it can predict in a new cohort?",
            options=_NETWORK_OPTIONS,
            before=FIT_SECTION,
            after=_ONE_SUBJECT,
            work_out=_effect_of_new_cohort,
        ),
        LessonStep(
            lead_in="This prediction is a weighted sum of the outcomes in the prompt, and the weights sum to 1. They "
            "are the subject's attention to the others.",
            question="Can any of those weights be negative?",
            options=_SIGN_OPTIONS,
            before=_ONE_SUBJECT,
            after=_BORROWING,
            work_out=_signs_of_weights,
        ),
        LessonStep(
            lead_in="Now we keep the network, and cut the prompt to a tenth of the subjects.",
            question="What happens to the error?",
            options=("It falls", "It stays about the same", "It rises"),
            before=_BORROWING,
            after=_BORROWING.but(n=60),
            work_out=_effect_of_short_prompt,
        ),
        LessonStep(
            lead_in="These subjects come from two hidden groups, with different curves and outcomes. The model is "
            "never told who is in which.",
            question="How much of a subject's weight goes to its own group?",
            options=("Little of it", "About half", "Most of it"),
            before=_ONE_SUBJECT.but(case="III"),
            after=_BORROWING.but(case="III"),
            work_out=_weight_on_own_group,
        ),
    ),
    recap="Attention over visits is trained once, and makes each subject a point. Attention between subjects is least "
    "squares in context, so its weights are the explanation.",
)
