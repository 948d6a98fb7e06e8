"""R's .rds and .RData files."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import rdata

from ...support import limits
from ...support.errors import IDATLabError
from ...support.text import listing, quote
from .packages import labels_by_text
from .sheet import Sheet, choose_part, typed_sheet

_SECONDS = {"secs": 1, "mins": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}


@dataclass(frozen=True)
class _Frame:
    """Unlike a pandas frame, it can hold a list or matrix column, which then does not keep the rest from being read."""

    columns: dict[str, Any]
    row_names: Any


@dataclass(frozen=True)
class _Labelled:
    """A column that haven has read from another package."""

    codes: Any
    labels: dict[Any, str]


def read_r(data: bytes, wanted: str | None, encoding: str | None) -> Sheet:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        parsed = rdata.parser.parse_data(data)
        content = rdata.conversion.convert(
            parsed, _CLASSES, default_encoding=encoding or parsed.extra.encoding or "utf-8"
        )
    frames = dict(_frames(content))
    if not frames:
        raise IDATLabError("The R file holds no data frame. Save one, with one row a visit, by saveRDS.")
    name = choose_part(list(frames), wanted if list(frames) != [""] else None, "data frame")
    return replace(
        _sheet(frames[name], f"the R data frame {quote(name)}" if name else "an R file"), choices=list(frames)
    )


def _frames(content: Any, name: str = "", depth: int = 0) -> list[tuple[str, _Frame]]:
    """Also those in named lists."""
    if isinstance(content, _Frame):
        return [(name, content)]
    if not isinstance(content, Mapping) or depth > 2:
        return []
    return [found for key, part in content.items() for found in _frames(part, f"{name}${key}".lstrip("$"), depth + 1)]


def _sheet(frame: _Frame, kind: str) -> Sheet:
    labels = {name: column.labels for name, column in frame.columns.items() if isinstance(column, _Labelled)}
    vectors = {name: _vector(column) for name, column in frame.columns.items()}
    columns = {name: vector for name, vector in vectors.items() if vector is not None}
    if frame.row_names.dtype.kind in "UO":
        columns = {"rownames": frame.row_names} | columns
    limits.check_table(max(map(len, columns.values()), default=0), len(columns))
    nested = [name for name, vector in vectors.items() if vector is None]
    notes = [f"Not read, being lists or matrices: the columns {listing(nested)}."] if nested else []
    sheet = typed_sheet(list(columns), columns.values(), kind)
    return replace(sheet, notes=[*sheet.notes, *notes], value_labels=labels_by_text(labels))


def _vector(column: Any) -> Any:
    column = column.codes if isinstance(column, _Labelled) else column
    if isinstance(column, pd.Categorical | pd.Index | np.ma.MaskedArray) and column.ndim == 1:
        return column
    if not hasattr(column, "shape") or column.shape[1:] not in ((), (1,)):  # scale() returns a matrix of one column
        return None
    return np.asarray(column).ravel()


def _floats(values: Any) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    return np.asarray(values, dtype=float)


def _moments(seconds: np.ndarray) -> pd.Index:
    known = np.abs(seconds) < 1e11
    return pd.Index((np.where(known, seconds, 0) * 1_000).round().astype("datetime64[ms]")).where(known)


def _listed_moments(parts: Mapping[str, Any], _: Mapping[str, Any]) -> pd.Index:
    year, month, day, hour, minute, second = (
        _floats(parts[key]) for key in ("year", "mon", "mday", "hour", "min", "sec")
    )
    days = pd.to_datetime({"year": year + 1900, "month": month + 1, "day": day}, errors="coerce")
    return pd.Index(days + pd.to_timedelta(3_600 * hour + 60 * minute + second, unit="s"))


def _labelled(values: Any, attributes: Mapping[str, Any]) -> _Labelled:
    labels = attributes.get("labels")
    if getattr(values, "dtype", np.dtype(object)).kind in "if":
        values, (low, high) = _floats(values), attributes.get("na_range", (np.inf, np.inf))
        is_missing = np.isin(values, attributes.get("na_values", [])) | ((values >= low) & (values <= high))
        values = np.where(is_missing, np.nan, values)
    if not hasattr(labels, "coords"):
        return _Labelled(values, {})
    return _Labelled(values, dict(zip(labels.values.tolist(), labels.coords[labels.dims[0]].values, strict=True)))  # type: ignore[union-attr]


def _factor(codes: Any, attributes: Mapping[str, Any]) -> pd.Categorical | np.ndarray:
    levels = np.array([*np.asarray(attributes["levels"]).tolist(), None], dtype=object)
    return levels[np.nan_to_num(_floats(codes)).astype(int) - 1]


def _integer64(values: Any, _: Mapping[str, Any]) -> np.ndarray:
    return np.ma.masked_equal(np.asarray(values, dtype=np.float64).view(np.int64), np.iinfo(np.int64).min)


_CLASSES: dict[Any, Any] = {
    "data.frame": lambda columns, attributes: _Frame(
        dict(columns) if isinstance(columns, Mapping) else {}, np.asarray(attributes.get("row.names", []))
    ),
    "factor": _factor,
    "Date": lambda days, _: _moments(_floats(days) * _SECONDS["days"]),
    "POSIXct": lambda seconds, _: _moments(_floats(seconds)),
    "POSIXlt": _listed_moments,
    "difftime": lambda values, facts: pd.to_timedelta(_floats(values) * _SECONDS[facts["units"][0]], unit="s"),
    "haven_labelled": _labelled,
    "integer64": _integer64,
}
