"""Lesson: smoothness and the curse of dimensionality."""

from .steps import Answer, Controls, Lesson, LessonStep, PageSetup, band_of

_RATES = PageSetup("in_context", {"section": "Rates", "d": 1, "alpha": 1.0, "noise": 0.2, "prompts": 150, "seed": 0})
_OPTIONS = ("It falls faster", "It falls as fast", "It falls more slowly")


def _slopes(controls: Controls) -> tuple[float, float]:
    """Measured, and minimax."""
    from ..studies import rates

    study = rates.Study(*(controls[name] for name in ("d", "alpha", "noise", "prompts", "seed")))
    return rates.slope(rates.select(rates.shipped_rows(study) or [], "risk")["exact"]).value, study.minimax_slope


def _change(reason: str, *both: Controls) -> Answer:
    (before, in_theory), (after, now_in_theory) = map(_slopes, both)
    return Answer(
        band_of(after - before, -0.03, 0.03),
        f"The measured slope goes from {before:.2f} to {after:.2f}, and the minimax one from {in_theory:.2f} to "
        f"{now_in_theory:.2f}. {reason}",
    )


def _smoother(*both: Controls) -> Answer:
    return _change("A smoother function allows a wider window, with more points in it.", *both)


def _more_covariates(*both: Controls) -> Answer:
    return _change("A window of the same width now holds a far smaller share of the points.", *both)


def _points_needed(_: Controls, controls: Controls) -> Answer:
    measured, minimax = (10 ** (-1 / slope) for slope in _slopes(controls))
    return Answer(
        band_of(measured, 14, 300),
        f"At the measured slope it takes {measured:.0f} times as many, and at the minimax one {minimax:.0f}. "
        "A parametric model would need ten. The difference is the price of assuming only smoothness.",
    )


LESSON = Lesson(
    "Smoothness and the curse of dimensionality",
    "How fast error falls with n, in theory and as measured.",
    (
        LessonStep(
            "The chart shows excess risk, the MSE beyond the noise's, against the number of points n. The functions "
            "have smoothness α = 1.",
            "For smoother functions, α = 2, how does the risk fall with n?",
            _OPTIONS,
            _RATES,
            _RATES.but(alpha=2.0),
            _smoother,
        ),
        LessonStep(
            "Back at α = 1, we add a second covariate.",
            "How does the risk fall now?",
            _OPTIONS,
            _RATES,
            _RATES.but(d=2),
            _more_covariates,
        ),
        LessonStep(
            "Stay with two covariates, and read the slope off the chart.",
            "How many times as many points would cut the risk to a tenth?",
            ("About ten", "Dozens to a few hundred", "A thousand or more"),
            _RATES.but(d=2),
            _RATES.but(d=2),
            _points_needed,
        ),
    ),
    "For the hardest functions, risk falls like n to the power −2α/(2α + d): faster with smoothness, slower with d.",
)
