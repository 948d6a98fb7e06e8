"""The covariates as the columns of a regression."""

import numpy as np

from ..cohort.cohort import Cohort
from ..estimator.schema import Schema


def covariate_table(cohort: Cohort, schema: Schema) -> np.ndarray:
    """Subjects × columns: for each covariate its value or its categories' indicators, and whether it is missing."""
    columns = [np.empty((len(cohort), 0))]
    for name, categories in schema.covariates.items():
        values = cohort.covariates[name][:, None]
        if categories is None:
            columns.append(values)
        else:
            columns.append(values == np.arange(len(categories)))
        columns.append(np.isnan(values))
    return np.concatenate(columns, axis=1, dtype=float)
