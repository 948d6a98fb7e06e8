"""A made-up clinic, whose subjects many tests share."""

import numpy as np
import pandas as pd

COLUMNS = {"value": ["weight", "pressure"], "covariate": ["age", "arm"]}

EVENT = {"inputs": (0, 200), "rule": "event", "of": "status", "event": "died", "follow_up": "end", "later": (200, 500)}


def clinic_visits():
    """Irregular visits, two variables and two covariates. Each of the four has a part in the outcome."""
    rng = np.random.default_rng(0)
    rows = []
    for subject in range(240):
        level = rng.normal()
        pressure = rng.normal()
        age = rng.normal()
        arm = rng.choice(["a", "b", "c"])
        outcome = level + pressure + age + 2 * (arm == "b") + 0.1 * rng.normal()
        for day in np.sort(rng.choice(400, rng.integers(1, 7), replace=False)):
            rows.append(
                {
                    "id": f"{subject:03}",
                    "time": day,
                    "weight": 70 + 10 * level + rng.normal(),
                    "pressure": 120 + 5 * pressure if rng.random() < 0.85 else np.nan,
                    "age": 50 + 8 * age,
                    "arm": arm,
                    "outcome": outcome,
                    "two": "high" if outcome > 0.7 else "low",
                    "rare": "event" if outcome > 2.8 else "none",
                    "three": "high" if outcome > 1.6 else "middle" if outcome > -0.3 else "low",
                }
            )
    return pd.DataFrame(rows)


def with_follow_up(visits):
    """The visits before each subject's ``end``, which is on a multiple of ten days, and has the ``status`` then."""
    rng = np.random.default_rng(1)
    subjects = visits.groupby("id")["outcome"].first()
    death = 100 + 500 * rng.exponential(size=len(subjects)) * np.exp(-0.5 * subjects)
    leaving = rng.uniform(150, 900, size=len(subjects))
    ends = pd.DataFrame(
        {"status": np.where(death <= leaving, "died", "left"), "end": np.minimum(death, leaving).round(-1)}
    )
    joined = visits[["id", "time", *COLUMNS["value"], *COLUMNS["covariate"]]].merge(ends, on="id")
    return joined[joined["time"] < joined["end"]].reset_index(drop=True)
