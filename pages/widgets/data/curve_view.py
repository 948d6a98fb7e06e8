"""The Data page's section on one variable's curves: their mean, covariance surface and eigenfunctions.

These come from PACE, which is functional principal component analysis for sparse visits. It is fitted only once the
section is opened.
"""

import numpy as np
import streamlit as st

from core.charts import curves as charts
from core.cohort.cohort import Cohort
from core.cohort.wild import clip_wild
from core.features.curve_model import VARIANCE_KEPT, CurveModel, fit_curves_to_draw
from core.support.text import count, for_markdown, rounded

from ..shell.display import on_demand, show_chart


def show_curves(cohort: Cohort, variable: int) -> None:
    """Draw the section for the variable at this position."""
    section = on_demand("Mean, covariance and principal components (PACE)", key="pace", parameter="pace")
    if section is None:
        return
    with section:
        if not _has_a_covariance(cohort, variable):
            st.info("A covariance needs values that vary, and some subjects with two or more of them.")
            return
        model = _fit(cohort.subject_of_visit, cohort.times, cohort.values[:, variable])
        st.markdown(_describe(model, cohort.variables[variable]))
        left, middle, right = st.columns(3)
        with left:
            show_chart(charts.mean_curve(model, cohort, variable), "Mean curve")
        with middle:
            show_chart(charts.covariance_surface(model, cohort), "Covariance surface")
        with right:
            show_chart(charts.eigenfunctions(model, cohort), "Eigenfunctions", "With their shares of the variance.")


def _has_a_covariance(cohort: Cohort, variable: int) -> bool:
    """Whether the variable was measured twice in some subject, and varies."""
    values = cohort.values[:, variable]
    subject_of_value = cohort.subject_of_visit[~np.isnan(values)]
    has_repeats = len(np.unique(subject_of_value)) < len(subject_of_value)
    return has_repeats and bool(np.nanstd(values) != 0)


@st.cache_resource(max_entries=4, show_spinner="Fitting the curves", scope="session")
def _fit(subject_of_visit: np.ndarray, times: np.ndarray, values: np.ndarray) -> CurveModel:
    """The model of the curves. Wild values (those far from all others) are clipped first, as for any method."""
    return fit_curves_to_draw(subject_of_visit, times, clip_wild(values))


def _describe(model: CurveModel, variable_name: str) -> str:
    """How many components the curves need, and how much noise is left, as Markdown."""
    n_components = len(model.components.shares)
    _, scale = model.scaling
    noise_variance = model.noise[0]  # of the standardised values
    noise_sd = float(np.sqrt(noise_variance) * scale)
    n_splines = len(model.mean)
    return (
        f"The curves of {for_markdown(variable_name)} need {count(n_components, 'component')} for "
        f"{VARIANCE_KEPT:.0%} of their variance. Noise, and detail too fine for the {n_splines} splines "
        f"that AIC chose, have an sd of {rounded(noise_sd)}."
    )
