"""A cohort as bytes, for the run store."""

from typing import Any

import numpy as np

from ..support.archive import Arrays, pack, unpack
from ..support.records import from_json
from .cohort import Cohort
from .labels import holds_labels
from .outcomes.follow_up import follow_up_records, holds_follow_up
from .recipe import Recipe

FORMAT_VERSION = 1
_ARRAYS = ("ids", "times", "values", "offsets", "outcome", "bayes", "group", "curves")
"""The fields of a cohort that are one array each."""


def cohort_to_bytes(cohort: Cohort) -> bytes:
    """The cohort as an archive. Labels go in its JSON header, since its arrays can hold only numbers."""
    columns = {name: getattr(cohort, name) for name in _ARRAYS}
    if cohort.outcome is not None and holds_follow_up(cohort.outcome):
        columns["outcome"] = cohort.outcome["event"].copy()
        columns["follow_up"] = cohort.outcome["time"].copy()
    if cohort.whole_follow_up is not None:
        columns["whole_follow_up"] = np.frombuffer(cohort_to_bytes(cohort.whole_follow_up), dtype=np.uint8)
    for number, cells in enumerate(cohort.covariates.values()):
        columns[f"covariate.{number}"] = cells
    for number, cells in enumerate(cohort.groupings.values()):
        columns[f"grouping.{number}"] = cells

    arrays: Arrays = {}
    labels = {}
    for name, column in columns.items():
        if column is None:
            continue
        if holds_labels(column):
            labels[name] = column.tolist()
        else:
            arrays[name] = column

    header = {
        "labels": labels,
        "covariates": list(cohort.covariates),
        "variables": cohort.variables,
        "time_name": cohort.time_name,
        "outcome_name": cohort.outcome_name,
        "notes": cohort.notes,
        "case": cohort.case,
        "recipe": cohort.recipe.to_json(),
    }
    if cohort.groupings:  # only then, since pages recognise a run of format 1 by its cohort's bytes
        header["groupings"] = list(cohort.groupings)
    return pack("cohort", FORMAT_VERSION, header, arrays)


def cohort_from_bytes(data: bytes) -> Cohort:
    """The cohort that ``cohort_to_bytes`` stored."""
    header, arrays = unpack(data, "cohort", FORMAT_VERSION)
    columns: dict[str, Any] = dict(arrays)
    for name, labels in header["labels"].items():
        columns[name] = np.array(labels, dtype=object)
    if "follow_up" in columns:
        columns["outcome"] = follow_up_records(columns["outcome"], columns["follow_up"])
    whole = columns.get("whole_follow_up")
    return Cohort(
        **{name: columns[name] for name in _ARRAYS if name in columns},
        covariates={name: columns[f"covariate.{number}"] for number, name in enumerate(header["covariates"])},
        groupings={name: columns[f"grouping.{number}"] for number, name in enumerate(header.get("groupings", []))},
        variables=tuple(header["variables"]),
        time_name=header["time_name"],
        outcome_name=header["outcome_name"],
        case=header["case"],
        notes=tuple(header["notes"]),
        recipe=from_json(Recipe, header["recipe"]),
        whole_follow_up=None if whole is None else cohort_from_bytes(whole.tobytes()),
    )
