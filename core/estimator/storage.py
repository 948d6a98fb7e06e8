"""A cohort's model to and from the header and arrays of its model file. docs/formats.md lists the entries."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..cohort.descriptions import cautions_on_old_events
from ..cohort.outcomes import kind_in_record
from ..cohort.outcomes.kind import USUAL_LEVEL
from ..support.archive import Arrays, damaged
from ..support.records import from_json
from .calibrating import traits_of
from .method import Method
from .model import ArrayColumns, Model
from .model_file import pack_model
from .predictions import prediction_notes
from .profile import Profile
from .schema import Schema


def model_to_bytes(model: Model) -> bytes:
    """The content of the model's file."""
    state, arrays = model.method.export()
    columns = model.array_columns
    header = {
        "method": model.method.name,
        "parameters": model.method.settings(),
        "schema": asdict(model.schema),
        "array_columns": None if columns is None else columns.count,
        "array_names": [] if columns is None else columns.names,
        "notes": model.notes,
        "profile": asdict(model.profile),
        "state": state,
        **model.calibration.to_header(),
    }
    return pack_model(header, arrays | model.calibration.to_arrays())


def restore_model(method_class: type[Method], header: dict[str, Any], arrays: Arrays, device: str) -> Model:
    """The model that a file holds. A damaged file can raise any error here, so call it within ``reading_model``."""
    kind = kind_in_record(header)
    method = method_class.from_saved_settings(header["parameters"], device)
    method.bind(from_json(Schema, header["schema"]), kind)
    method.restore(header["state"], arrays)

    columns = None
    if header["array_columns"] is not None:
        columns = from_json(ArrayColumns, {"count": header["array_columns"], "names": header["array_names"]})
    profile = from_json(Profile, header.get("profile", {}))
    notes = list(dict.fromkeys([*cautions_on_old_events(method.schema.recipe.task, kind), *header["notes"]]))
    model = Model(method, kind.calibration_in_model_file(header, arrays), notes, profile, columns)
    _try_out(model)
    return model


def _try_out(model: Model) -> None:
    """Predict one made-up subject, so that a missing or misshapen part of the file is found on loading."""
    subject = model.schema.blank_subject()
    encoded = replace(model.schema.encode(subject), bayes=np.zeros(1))  # the method bayes reads its answer there
    outputs = model.outputs_of_encoded(encoded)
    model.schema.describe()
    prediction_notes(model, subject, outputs)
    decisions = model.calibration.decisions(outputs, traits_of(encoded, model.schema), USUAL_LEVEL)
    is_finite = np.isfinite(outputs).all() and np.isfinite(decisions).all()
    if outputs.shape != (1, *model.kind.output_shape) or not is_finite:
        raise damaged("model")
