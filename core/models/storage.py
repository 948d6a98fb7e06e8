"""The model file. docs/formats.md describes it."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .. import __version__, limits
from ..archive import damaged, pack, unpack
from ..errors import IDATLabError
from ..files import Source, read_bytes
from ..text import quote
from .base import Classifier, Model, Regressor
from .registry import METHODS
from .schema import Schema

FORMAT_VERSION = 1


def model_to_bytes(model: Model) -> bytes:
    check_is_fitted(model)
    state, arrays = model._export()
    header: dict[str, Any] = {
        "saved_by": __version__,
        "method": model._family,
        "parameters": {name: _plain(value) for name, value in model.get_params().items()},
        "schema": model._schema.to_json(),
        "array_columns": getattr(model, "n_features_in_", None),
        "array_names": list(getattr(model, "feature_names_in_", [])),
        "notes": model._notes,
        "state": state,
    }
    if isinstance(model, Classifier):
        header["classes"] = [_plain(label) for label in model.classes_]
    elif isinstance(model, Regressor):
        header["half_width"] = model._half_width
    return pack("model", FORMAT_VERSION, header, arrays)


def load_model(source: Source, *, device: str = "auto") -> Model:
    """Read a model saved by ``save``, ``idatlab fit`` or the app, to predict on ``device``."""
    header, arrays = unpack(read_bytes(source), "model", FORMAT_VERSION, limits.FILE_BYTES)
    try:
        if header["method"] not in METHODS:
            raise IDATLabError(f"This version has no method {quote(header['method'])}. Upgrade IDAT Lab.")
        model = METHODS[header["method"]].estimator("classes" in header)(**header["parameters"])
        if "device" in header["parameters"]:
            model.set_params(device=device)
        model._schema = Schema.from_json(header["schema"])
        if header["array_columns"] is not None:
            model.n_features_in_ = int(header["array_columns"])
        if header.get("array_names"):
            model.feature_names_in_ = np.array(header["array_names"], dtype=object)
        if isinstance(model, Classifier):
            labels = header["classes"]
            model.classes_ = np.array(labels, dtype=object if isinstance(labels[0], str) else None)
        elif isinstance(model, Regressor):
            model._half_width = float(header["half_width"])
        model._restore(header["state"], arrays)
        model._notes = list(header["notes"])
    except IDATLabError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise damaged("model") from error
    return model


def _plain(value: Any) -> Any:
    """A value that JSON can hold. A random generator cannot be stored, and becomes None."""
    if isinstance(value, np.random.RandomState):
        return None
    return value.item() if isinstance(value, np.generic) else value
