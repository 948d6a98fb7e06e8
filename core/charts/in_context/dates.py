"""Ticks for an axis of dates. The estimators hold a date as a year, such as 1987.5, and so the axis does too."""

import math
from datetime import datetime
from typing import Any

import pandas as pd

from ...reading.cells.values import date_of_year, year_of_date

_YEARS_FOR_PLAIN_TICKS = 6
"""The span from which Plotly's own ticks fall on whole years."""
_MOST_TICKS = 6
_STEPS = {"YS": "%Y", "QS": "%b %Y", "MS": "%b %Y", "D": "%d %b %Y", "h": "%d %b %H:%M"}
"""The format of the labels for each distance between ticks, as pandas names it, longest first."""


def date_ticks(first_year: float, last_year: float) -> dict[str, Any]:
    """Plotly's options that mark an axis from one year to the other with round dates."""
    if first_year <= pd.Timestamp.min.year + 1 or last_year >= pd.Timestamp.max.year:
        return {}
    if last_year - first_year >= _YEARS_FOR_PLAIN_TICKS:
        return {"tickformat": "d", "nticks": _MOST_TICKS}
    moments, label_format = _round_moments(date_of_year(first_year), date_of_year(last_year))
    ticks = moments[:: math.ceil(len(moments) / _MOST_TICKS)]
    return {"tickvals": [year_of_date(tick) for tick in ticks], "ticktext": list(ticks.strftime(label_format))}


def _round_moments(first: datetime, last: datetime) -> tuple[pd.DatetimeIndex, str]:
    """The starts of the longest periods of which three begin in this span, or else its ends, and their format."""
    for step, label_format in _STEPS.items():
        from_midnight = pd.date_range(first.date(), last, freq=step)
        moments = from_midnight[from_midnight >= first]
        if len(moments) >= 3:
            return moments, label_format
    return pd.DatetimeIndex([first, last]), "%d %b %H:%M:%S"
