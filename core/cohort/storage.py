"""A cohort as bytes, for the run store."""

from typing import Any

import numpy as np

from ..support.archive import Arrays, pack, unpack
from ..support.records import from_json
from .cohort import Cohort
from .recipe import Recipe

FORMAT_VERSION = 1
_ARRAYS = ("ids", "times", "values", "offsets", "outcome", "bayes", "group", "curves")


def cohort_to_bytes(cohort: Cohort) -> bytes:
    named = {name: getattr(cohort, name) for name in _ARRAYS}
    named |= {f"covariate.{number}": column for number, column in enumerate(cohort.covariates.values())}
    arrays: Arrays = {name: a for name, a in named.items() if a is not None and a.dtype != object}
    header = {
        "labels": {name: a.tolist() for name, a in named.items() if a is not None and a.dtype == object},
        "covariates": list(cohort.covariates),
        "variables": cohort.variables,
        "time_name": cohort.time_name,
        "outcome_name": cohort.outcome_name,
        "notes": cohort.notes,
        "case": cohort.case,
        "recipe": cohort.recipe.to_json(),
    }
    return pack("cohort", FORMAT_VERSION, header, arrays)


def cohort_from_bytes(data: bytes) -> Cohort:
    header, arrays = unpack(data, "cohort", FORMAT_VERSION)
    named: dict[str, Any] = arrays | {name: np.array(a, dtype=object) for name, a in header["labels"].items()}
    return Cohort(
        **{name: named[name] for name in _ARRAYS if name in named},
        covariates={name: named[f"covariate.{number}"] for number, name in enumerate(header["covariates"])},
        variables=tuple(header["variables"]),
        time_name=header["time_name"],
        outcome_name=header["outcome_name"],
        case=header["case"],
        notes=tuple(header["notes"]),
        recipe=from_json(Recipe, header["recipe"]),
    )
