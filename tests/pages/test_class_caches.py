"""A visitor's files stay read, whatever the others upload. The tests count the calls behind each cache."""

from collections import Counter
from pkgutil import resolve_name

import numpy as np
import pytest
import streamlit as st

from core import make_estimator
from pages.widgets.shell.memory import visitor

pytestmark = pytest.mark.slow

CLASS_SIZE = 9  # more than any of these caches has entries
READING = ["data.file_reader.open_sheet", "data.file_reader.arrange"]
BUILDING = ["data.sources.guess_columns", "data.sources.build_cohort"]


@pytest.fixture(autouse=True)
def separate_sessions(monkeypatch):
    """``AppTest`` gives all its sessions one id, where a server gives each its own."""
    for module in ("cache_resource_api", "cache_data_api"):
        monkeypatch.setattr(f"streamlit.runtime.caching.{module}.get_session_id_or_throw", visitor)


@pytest.fixture
def count_calls(monkeypatch):
    """A function that starts to count the calls of these names in pages/widgets, and returns the live counts."""
    calls = Counter()

    def count(name):
        function = resolve_name(f"pages.widgets.{name}")

        def counted(*arguments, **keywords):
            calls[name] += 1
            return function(*arguments, **keywords)

        monkeypatch.setattr(f"pages.widgets.{name}", counted)

    def start(names):
        for name in names:
            count(name)
        return calls

    return start


def cohort_file(frame, number):
    """A file of about 40 subjects, which differs for each number."""
    rows = frame.iloc[: 200 + number]
    return rows.to_csv(index=False).encode()


@pytest.fixture
def model_file(clinic, tmp_path):
    """A function that gives a model file, which differs for each number."""

    def fitted(number):
        make_estimator("mean").fit(clinic()[: 100 + number]).save(tmp_path / "model.idat")
        return (tmp_path / "model.idat").read_bytes()

    return fitted


def assert_clicks_compute_nothing(labs, calls):
    calls.clear()
    for lab in labs:
        assert not lab.run().errors
    assert calls == {}


def test_each_visitors_cohort_is_read_once(another, count_calls, clinic_frame):
    calls = count_calls(READING + BUILDING)
    labs = [another().open("data").set("Source", "Upload") for _ in range(CLASS_SIZE)]
    for number, lab in enumerate(labs):
        lab.upload("Cohort file", cohort_file(clinic_frame, number))
    assert calls == dict.fromkeys(READING + BUILDING, CLASS_SIZE)
    assert_clicks_compute_nothing(labs, calls)


def test_each_visitors_model_scores_and_predicts_once(another, count_calls, clinic_frame, model_file):
    names = [
        *READING,
        "train.model_choice.load_cohort_model",
        "train.external.read_external",
        "train.new_subjects.predict_file",
        "train.scores_view.further_table",
        "train.scores_view.subgroup_scores",
    ]
    calls = count_calls(names)
    labs = [another().open("train") for _ in range(CLASS_SIZE)]
    for number, lab in enumerate(labs):
        model = model_file(number)
        lab.control("Score").set_value("A model file")
        lab.set("Predict with", "A model file")
        lab.control("Model to score").set_value(("model.idat", model, "application/zip"))
        lab.control("Model file").set_value(("model.idat", model, "application/zip"))
        lab.control("External cohort").set_value(("other.csv", cohort_file(clinic_frame, number), "text/csv"))
        lab.upload("New subjects", cohort_file(clinic_frame, number))
    assert calls == dict.fromkeys(names, CLASS_SIZE)
    assert_clicks_compute_nothing(labs, calls)


def test_each_visitors_points_are_smoothed_once(another, count_calls):
    labs = [another().open("in_context").set("Data", "Upload") for _ in range(CLASS_SIZE)]
    names = [*READING, "in_context.setup.Smoother", "in_context.fit.make_scene"]
    calls = count_calls(names)
    for number, lab in enumerate(labs):
        rows = [f"{x},{y}\n" for x, y in np.random.default_rng(number).random((30, 2))]
        lab.upload("Data file", "".join(["x,y\n", *rows]).encode())
    assert calls == dict.fromkeys(names, CLASS_SIZE)
    assert_clicks_compute_nothing(labs, calls)


def test_a_visitor_keeps_seven_files_and_none_once_the_server_clears_its_caches(lab, count_calls, clinic_frame):
    calls = count_calls(["data.file_reader.open_sheet"])
    lab.open("data").set("Source", "Upload")

    def reads_after_uploading(*numbers):
        for number in numbers:
            lab.upload("Cohort file", cohort_file(clinic_frame, number))
        return calls.total()

    assert reads_after_uploading(0, 1, 2, 3, 4, 5, 6) == 7
    assert reads_after_uploading(0) == 7
    assert reads_after_uploading(7, 1) == 9
    st.cache_resource.clear()  # as it does when it forgets an idle visitor
    assert reads_after_uploading(1) == 10
