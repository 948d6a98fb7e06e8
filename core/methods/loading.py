"""A fitted estimator to and from its model file."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..estimator.base import Classifier, Model, Regressor
from ..estimator.model_file import IN_CONTEXT, LOCAL_POLYNOMIAL, open_model_file, pack_model, reading_model
from ..estimator.predictions import prediction_notes
from ..estimator.schema import Schema
from ..support.archive import damaged
from ..support.errors import IDATLabError
from ..support.files import Source
from ..support.records import from_json
from ..support.text import quote
from .registry import METHODS, rebuild_model


def model_to_bytes(model: Model) -> bytes:
    check_is_fitted(model)
    state, arrays = model._export()
    header: dict[str, Any] = {
        "method": model._family,
        "parameters": model.get_params(),
        "schema": model._schema.to_json(),
        "array_columns": getattr(model, "n_features_in_", None),
        "array_names": list(getattr(model, "feature_names_in_", [])),
        "notes": model._notes,
        "state": state,
    }
    if isinstance(model, Classifier):
        header["classes"] = list(model.classes_)
        header["decision"] = {"positive": model._positive, "threshold": model.threshold_}
    elif isinstance(model, Regressor):
        header["half_width"] = model._half_width
    return pack_model(header, arrays)


def load_model(source: Source, *, device: str = "auto") -> Any:
    """Read a model saved by ``save``, ``idatlab fit`` or the app, to predict on ``device``."""
    header, arrays = open_model_file(source)
    with reading_model(header):
        if header["method"] in (LOCAL_POLYNOMIAL, IN_CONTEXT):
            from .in_context.estimators import restore

            return restore(header, arrays, device)
        if header["method"] not in METHODS or METHODS[header["method"]].package:
            raise IDATLabError(f"This version has no method {quote(header['method'])}. Upgrade IDAT Lab.")
        model = rebuild_model(header["method"], "classes" in header, header["parameters"], device)
        model._schema = from_json(Schema, header["schema"])
        if header["array_columns"] is not None:
            model.n_features_in_ = int(header["array_columns"])
        if header["array_names"]:
            model.feature_names_in_ = np.array(header["array_names"], dtype=object)
        if isinstance(model, Classifier):
            labels = header["classes"]
            if len(set(labels)) < len(labels) or len(set(map(type, labels))) > 1:
                raise damaged("model")
            model.classes_ = np.array(labels, dtype=object if isinstance(labels[0], str) else None)
            decision = header["decision"]
            model._positive = (0, 1).index(decision["positive"]) if len(labels) == 2 else 1
            model.threshold_ = (
                None if decision["threshold"] is None or len(labels) > 2 else float(decision["threshold"])
            )
        elif isinstance(model, Regressor):
            model._half_width = float(header["half_width"])
        model._restore(header["state"], arrays)
        model._notes = list(header["notes"])
        _try_out(model)
    return model


def _try_out(model: Model) -> None:
    """A prediction for one made-up subject shows now, not later, whether a part is missing or misshapen."""
    subject = model._schema.blank_subject()
    outputs = model._predict_mixture(replace(model._schema.encode(subject), bayes=np.zeros(1)))
    model._schema.describe(), prediction_notes(model, subject, outputs)
    shape = (1, len(model.classes_)) if isinstance(model, Classifier) else (1,)
    if outputs.shape != shape or not np.isfinite(outputs + getattr(model, "_half_width", 0)).all():
        raise damaged("model")


def load_cohort_model(source: Source, device: str) -> Model:
    model = load_model(source, device=device)
    if not isinstance(model, Model):
        raise IDATLabError(
            "This model smooths points, and cannot predict a cohort. "
            "Use it on the In-context regression page, or with idatlab smooth --weights."
        )
    return model
