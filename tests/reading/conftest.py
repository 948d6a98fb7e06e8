import pandas as pd
import pytest


@pytest.fixture
def clean(inputs):
    """The clean file, as pandas reads it."""
    return pd.read_csv(inputs / "clean.csv", dtype={"id": str})


@pytest.fixture
def is_clean(clean):
    return lambda cohort: cohort.to_frame().to_numpy().tolist() == clean.to_numpy().tolist()
