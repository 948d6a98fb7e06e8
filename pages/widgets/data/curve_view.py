"""PACE's view of a cohort: its mean curve, covariance surface and eigenfunctions."""

import numpy as np
import streamlit as st

from core.charts import curves as charts
from core.cohort.cohort import Cohort
from core.cohort.wild import pulled_in
from core.features.curve_model import VARIANCE_KEPT, CurveModel, fit_curves
from core.support.text import count, figure, for_markdown

from ..shell.display import on_demand, show_chart


def show_curves(cohort: Cohort, variable: int) -> None:
    if not (section := on_demand("Mean, covariance and principal components (PACE)", "pace", "pace")):
        return
    values = cohort.values[:, variable]
    with section:
        measured = ~np.isnan(values)
        if measured.sum() == len(np.unique(cohort.subject_of_visit[measured])) or np.nanstd(values) == 0:
            st.info("A covariance needs values that vary, and some subjects with two or more of them.")
            return
        model = _fit(cohort.subject_of_visit, cohort.times, values)
        shares, noise = model.components[0], float(np.sqrt(model.noise[0]) * model.scaling[1])
        st.markdown(
            f"The curves of {for_markdown(cohort.variables[variable])} need {count(len(shares), 'component')} for "
            f"{VARIANCE_KEPT:.0%} of their variance. Noise, and detail too fine for the {len(model.mean)} splines "
            f"that AIC chose, have an sd of {figure(noise)}."
        )
        left, middle, right = st.columns(3)
        with left:
            show_chart(charts.mean_curve(model, cohort, variable), "Mean curve")
        with middle:
            show_chart(charts.covariance_surface(model, cohort), "Covariance surface")
        with right:
            show_chart(charts.eigenfunctions(model, cohort), "Eigenfunctions", "With their shares of the variance.")


@st.cache_resource(max_entries=4, show_spinner="Fitting the curves")
def _fit(subject: np.ndarray, times: np.ndarray, values: np.ndarray) -> CurveModel:
    return fit_curves(subject, times, pulled_in(values))
