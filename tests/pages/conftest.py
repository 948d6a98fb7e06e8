import time
from urllib.parse import parse_qsl

import pytest
import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.testing.v1 import AppTest

from core.export.chart_data import chart_table
from core.jobs.job import Job
from core.jobs.store import RunStore


def _script():
    import app

    app.main()


class Lab:
    """The app without a browser. Controls are found by their labels."""

    def __init__(self, root):
        self.root, self.test = root, AppTest.from_function(_script, default_timeout=120)
        self.run()

    def run(self):
        self.test.run()
        assert not self.test.exception
        return self

    def open(self, page):
        self.test.switch_page(str(self.root / f"pages/{page}.py"))
        return self.run()

    def follow(self, page, query):
        self.test.switch_page(str(self.root / f"pages/{page}.py"))
        self.test.query_params.update(parse_qsl(query, keep_blank_values=True))
        return self.run()

    @property
    def link(self):
        """The query of the page's link, or None."""
        return next((code.value[1:] for code in self.test.code if code.value.startswith("?")), None)

    def control(self, label):
        kinds = ("selectbox", "multiselect", "number_input", "slider", "toggle", "checkbox", "radio", "button")
        kinds += ("select_slider", "segmented_control", "file_uploader", "text_input")
        (found,) = (element for kind in kinds for element in getattr(self.test, kind) if _plain(element.label) == label)
        return found

    def set(self, label, value):
        self.control(label).set_value(value)
        return self.run()

    def press(self, label):
        return self.set(label, True)

    def expand(self, key):
        """For this one run of the page."""
        self.test.session_state[key] = True
        return self.run()

    def upload(self, label, content, name="cohort.csv"):
        return self.set(label, (name, content, "text/csv"))

    @property
    def text(self):
        kinds = ("title", "subheader", "markdown", "caption", "info", "warning", "metric")
        return _plain(" ".join(element.value for kind in kinds for element in getattr(self.test, kind)))

    @property
    def errors(self):
        return _plain(" ".join(error.value for error in self.test.error))

    @property
    def charts(self):
        return [chart.proto.id.rpartition("chart_")[2] for chart in self.test.get("plotly_chart")]

    def wait_for(self, text):
        deadline = time.monotonic() + 120
        while text not in self.run().text:
            assert time.monotonic() < deadline and not self.errors, self.errors
            time.sleep(0.2)
        return self


def _plain(markdown):
    return markdown.replace("\\", "")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """One run store for a module's tests."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IDATLAB_HOME", str(folder))
        yield folder
        st.cache_resource.clear()
        for run in RunStore().runs(Job):
            if run.is_live:
                run.request_stop()


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    """The numbers that each chart last drew, by its title. Every chart must have some."""
    draw, drawn = DeltaGenerator.plotly_chart, {}

    def checked(place, figure, **options):
        drawn[options["alt"]] = chart_table(figure)
        assert len(drawn[options["alt"]]) > 0 or options["alt"] == "Loss so far", options["alt"]
        return draw(place, figure, **options)

    monkeypatch.setattr(DeltaGenerator, "plotly_chart", checked)
    return drawn


@pytest.fixture
def lab(root, home):
    return Lab(root)


@pytest.fixture
def another(root, home):
    """Makes further visitors."""
    return lambda: Lab(root)
