"""Pages are tested through Streamlit's ``AppTest``, which runs the whole app without a browser."""

import time
from contextlib import contextmanager
from functools import cache
from urllib.parse import parse_qsl

import pytest
import streamlit as st
from streamlit.components.v2 import manifest_scanner
from streamlit.delta_generator import DeltaGenerator
from streamlit.testing.v1 import AppTest

from core.explain.projections import BackgroundUMAP
from core.export.chart_data import chart_table
from core.jobs.job import Job
from core.jobs.store import RunStore
from pages.widgets.shell.quick_work import WORK
from pages.widgets.sweeps.live import INSTANT

_CONTROL_TYPES = (
    "selectbox",
    "multiselect",
    "number_input",
    "slider",
    "toggle",
    "checkbox",
    "radio",
    "button",
    "select_slider",
    "segmented_control",
    "file_uploader",
    "text_input",
)
_TEXT_TYPES = ("title", "subheader", "markdown", "caption", "info", "warning", "metric")
_PATIENCE_SECONDS = 300
_REDRAW_SECONDS = 0.3
_LIVE_RUN_REDRAW_SECONDS = 1.5

# Each AppTest would read the metadata of every installed package again, which takes longer than drawing four pages.
manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)


def _script():
    import app

    app.main()


class UnaskedWork:
    """Holds back first looks and instant sweeps until a test waits for the page.

    Train and Sweeps start seconds of work after each change, and most tests pass on without looking at it. To the page,
    work that is held back has not had its turn yet, as on a busy server.
    """

    def __init__(self):
        self._is_allowed = False
        self._started_keys = set()
        self._ask_for_quick_work = WORK.ask
        self._ask_for_cells = INSTANT.ask

    @contextmanager
    def allowed(self):
        self._is_allowed = True
        try:
            yield
        finally:
            self._is_allowed = False

    def ask_for_quick_work(self, key, work, visitor):
        if key.startswith("first look") and not self._admit(key):
            return None
        return self._ask_for_quick_work(key, work, visitor)

    def ask_for_cells(self, cells, cohort_bytes, visitor):
        # The page also looks for results by itself, and would rerun for ever if a finished cell were held back.
        admitted = {key: cell for key, cell in cells.items() if self._admit(key) or INSTANT.wait_for([key], seconds=0)}
        return self._ask_for_cells(admitted, cohort_bytes, visitor)

    def _admit(self, key):
        """Whether the work with this key may be asked for. Once started, it always may."""
        if self._is_allowed:
            self._started_keys.add(key)
        return key in self._started_keys


class Lab:
    """One visitor's app. Controls are found by their labels, and each action returns the app, so actions chain."""

    def __init__(self, root, unasked_work):
        self.root = root
        self._unasked_work = unasked_work
        self.test = AppTest.from_function(_script, default_timeout=_PATIENCE_SECONDS)
        self.run()

    def run(self):
        """Draw the page again. It must not raise an exception."""
        self.test.run()
        assert not self.test.exception
        return self

    def open(self, page):
        self.test.switch_page(str(self.root / f"pages/{page}.py"))
        return self.run()

    def follow(self, page, query):
        """Arrive at a page by a link with this query."""
        self.test.switch_page(str(self.root / f"pages/{page}.py"))
        self.test.query_params.update(parse_qsl(query, keep_blank_values=True))
        return self.run()

    @property
    def link(self):
        """The query of the page's link, or None."""
        for code in self.test.code:
            if code.value.startswith("?"):
                return code.value.removeprefix("?")
        return None

    def control(self, label):
        """The one control with this label."""
        (found,) = (control for control in self._elements(_CONTROL_TYPES) if _plain(control.label) == label)
        return found

    def set(self, label, value):
        self.control(label).set_value(value)
        return self.run()

    def press(self, label):
        return self.set(label, True)

    def expand(self, key):
        """Open the expander with this key, for one run of the page."""
        self.test.session_state[key] = True
        return self.run()

    def upload(self, label, content, name="cohort.csv"):
        return self.set(label, (name, content, "text/csv"))

    @property
    def text(self):
        """All the page's text, apart from its errors."""
        return _plain(" ".join(element.value for element in self._elements(_TEXT_TYPES)))

    @property
    def errors(self):
        return _plain(" ".join(error.value for error in self.test.error))

    @property
    def charts(self):
        """The charts' titles as their keys spell them, such as "test-error"."""
        return [chart.proto.id.rpartition("chart_")[2] for chart in self.test.get("plotly_chart")]

    def wait_for(self, text):
        """Draw the page again and again, until it has this text."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with self._unasked_work.allowed():
            while text not in self.run().text:
                assert not self.errors
                assert time.monotonic() < deadline, f"gave up waiting for {text!r}"
                _pause_between_drawings()
        return self

    def _elements(self, types):
        for element_type in types:
            yield from getattr(self.test, element_type)


def _pause_between_drawings():
    """Sleep for a moment, and for longer while a run is live, since drawing takes the processor from the run."""
    latest = time.monotonic() + _LIVE_RUN_REDRAW_SECONDS
    time.sleep(_REDRAW_SECONDS)
    while RunStore().live(Job) and time.monotonic() < latest:
        time.sleep(0.05)


def _plain(markdown):
    """The text without the backslashes that escape its punctuation."""
    return markdown.replace("\\", "")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """One run store for a module's tests."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IDATLAB_HOME", str(folder))
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # a sweep starts a process on each core, and each imports torch
        yield folder
        st.cache_resource.clear()
        for run in RunStore().runs(Job):
            if run.is_live:
                run.request_stop()


class Drawn:
    """The numbers that each chart last drew, by its title. They are read from the figure only when asked for."""

    def __init__(self):
        self.figures = {}

    def __getitem__(self, title):
        return chart_table(self.figures[title])

    def pop(self, title):
        return chart_table(self.figures.pop(title))


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    """The charts of this test. When it ends, the last one of each title must have some numbers."""
    draw = DeltaGenerator.plotly_chart
    charts = Drawn()

    def noted(place, figure, **options):
        charts.figures[options["alt"]] = figure
        return draw(place, figure, **options)

    monkeypatch.setattr(DeltaGenerator, "plotly_chart", noted)
    yield charts
    charts.figures.pop("Loss so far", None)  # which can be drawn before the first epoch ends
    assert [title for title in charts.figures if charts[title].empty] == []


@pytest.fixture(autouse=True)
def umap_is_never_ready(monkeypatch):
    """Compiling UMAP takes most of a minute. A browser test waits for the real one."""
    monkeypatch.setattr(BackgroundUMAP, "project", lambda *_: None)


@pytest.fixture
def unasked_work(monkeypatch):
    held_back = UnaskedWork()
    monkeypatch.setattr(WORK, "ask", held_back.ask_for_quick_work)
    monkeypatch.setattr(INSTANT, "ask", held_back.ask_for_cells)
    return held_back


@pytest.fixture
def lab(root, home, unasked_work):
    return Lab(root, unasked_work)


@pytest.fixture
def another(root, home, unasked_work):
    """A function that opens the app for a further visitor."""
    return lambda: Lab(root, unasked_work)
