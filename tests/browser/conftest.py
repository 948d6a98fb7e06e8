"""The real app, started by its own command, in a real Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from core.jobs.job import DELETED, Job

PATIENCE = 240
"""Seconds. Only a broken app waits this long."""
expect.set_options(timeout=1000 * PATIENCE)

_CHROMIUM_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
"""In order of preference. The shell is the same engine without a window's controls, which take time to draw."""
_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    # No other host can be reached. Playwright's routes would do that too, but they turn off the cache.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    # A page lives for seconds, which repays neither the slowest of V8's compilers nor frequent garbage collection.
    "--js-flags=--max-opt=2 --min-semi-space-size=64 --initial-old-space-size=512",
]

_VIEWPORT = {"width": 1280, "height": 900}


@dataclass
class Server:
    url: str
    pid: int
    home: Path

    @contextmanager
    def worker_paused(self):
        """Hold the running job where it is, so that neither it nor its live chart takes the processor meanwhile."""
        children = psutil.Process(self.pid).children()
        (worker,) = (child for child in children if "core.jobs.worker" in child.cmdline())
        worker.suspend()
        try:
            yield
        finally:
            worker.resume()


@pytest.fixture(scope="package")
def browser(unavailable):
    names = (os.environ.get("IDATLAB_CHROMIUM", ""), *_CHROMIUM_NAMES)
    installed = [name for name in names if shutil.which(name)]
    if not installed:
        unavailable("no Chromium on PATH: install it, or set IDATLAB_CHROMIUM to its path")
    with sync_playwright() as playwright:
        path = shutil.which(installed[0])
        browser = playwright.chromium.launch(executable_path=path, args=_CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def serve(browser, root, tmp_path_factory):
    """A context manager that starts the app on a free port, with an empty home folder, and ends it afterwards.

    The app starts a process for sweeps on each core that it sees, and each imports torch. So it is shown only one.
    """

    @contextmanager
    def start(*flags, program=(sys.executable, "-m", "core.cli"), folder=root, cores=1, **environment):
        home = tmp_path_factory.mktemp("app")
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        command = [*program, "app", "--port", str(port), "--no-browser", *flags]
        environment = os.environ | environment | {"IDATLAB_HOME": str(home), "LOKY_MAX_CPU_COUNT": str(cores)}
        with subprocess.Popen(command, cwd=folder, env=environment) as process:
            try:
                deadline = time.monotonic() + PATIENCE
                while not _answers(port):
                    assert process.poll() is None, "the app ended before it answered"
                    assert time.monotonic() < deadline, "the app did not start in time"
                    time.sleep(0.1)
                yield Server(f"http://127.0.0.1:{port}", process.pid, home)
            finally:
                process.kill()

    return start


@pytest.fixture(scope="package")
def lasting_server(serve, tmp_path_factory):
    """One app for all the tests that need no new one, since starting it takes longer than most of them."""
    compiled_umap = tmp_path_factory.getbasetemp().parent / "numba"  # the test processes share this folder
    compiled_umap.mkdir(exist_ok=True)
    with serve(cores=2) as started:
        (started.home / "numba").symlink_to(compiled_umap)
        yield started


@pytest.fixture
def server(lasting_server, wait_until):
    """The app, with no run and no sweep's fit in its home folder."""
    wait_until(lambda: not _live_runs(lasting_server))
    for name in ("runs", DELETED, "cells"):
        shutil.rmtree(lasting_server.home / name, ignore_errors=True)
    return lasting_server


def _answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Tab:
    """A browser tab, with the things that a user does in it."""

    def __init__(self, page, url):
        self.page = page
        self.url = url

    def settle(self):
        """Wait until the server has replied, the script has run for good, and the charts in view are drawn."""
        self.page.wait_for_function("hasSettled()", polling=40)

    def open(self, path):
        self.page.goto(self.url + path)
        self.settle()

    def open_another(self):
        """A second tab of the same visitor."""
        return Tab(self.page.context.new_page(), self.url)

    def go(self, title):
        """Go to a page by the navigation bar."""
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
        expect(self.page.locator("h1")).to_have_text([title])
        self.settle()

    def click(self, text):
        self.page.get_by_text(text, exact=True).filter(visible=True).first.click()
        self.settle()

    def _open_panel_of(self, label):
        """Open the expander that holds the control with this label, if it is in one that is closed."""
        control = self.page.get_by_label(label, exact=True)
        control.first.wait_for(state="attached")  # the browser may still be fetching the code that draws it
        closed = self.page.locator("details:not([open])").filter(has=control)
        if closed.count():
            closed.locator("summary").first.click()
            self.settle()

    def choose(self, label, option):
        self._open_panel_of(label)
        box = self.page.get_by_role("combobox", name=label, exact=True)
        box.scroll_into_view_if_needed()
        self.settle()  # a list closes when the page scrolls
        box.click()
        box.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        box.blur()  # closes a list that stays open; Escape would clear a choice that may be left empty
        self.settle()

    def type(self, label, number):
        self._open_panel_of(label)
        field = self.page.get_by_role("spinbutton", name=label, exact=True)
        field.fill(str(number))
        field.press("Enter")
        self.settle()

    def upload(self, label, path):
        """Upload a file. The script starts only once the file has arrived, which on a busy machine takes a while."""
        with self.page.expect_response(lambda response: "upload_file" in response.url):
            self.page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input").set_input_files(path)
        self.settle()

    def download(self, label):
        """Click a download button, and return the file's path."""
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=label).click()
        return download.value.path()

    def download_chart(self, title):
        """Download a chart's numbers as CSV, and return the file's path."""
        frame = self.page.locator('[class*="st-key-frame_"]').filter(has_text=title)
        with self.page.expect_download() as download:
            frame.get_by_role("button", name="CSV").click()
        return download.value.path()

    def click_chart(self, across, down):
        """Click the first chart, at these shares of its plotting area's width and height."""
        box = self.page.locator(".js-plotly-plot .nsewdrag").first.bounding_box()
        x = box["x"] + across * box["width"]
        y = box["y"] + down * box["height"]
        self.page.mouse.move(x, y, steps=3)
        expect(self.page.locator(".hovertext")).to_be_attached()
        self.page.mouse.click(x, y)
        self.settle()

    def edit_first_row(self, value):
        """Type a value into the first row of the last column of the page's table."""
        self._select_top_of_last_column()
        self.page.keyboard.press("Enter")
        self.page.locator(".gdg-input").fill(str(value))
        self.settle()
        self.page.keyboard.press("Enter")

    def type_down_the_table(self, *values):
        """Type values down the last column of the page's table, moving from row to row by the keyboard alone."""
        self._select_top_of_last_column()
        for value in values:
            self.page.keyboard.press("Enter")
            self.page.locator(".gdg-input").fill(str(value), timeout=20_000)
            self.settle()
            self.page.keyboard.press("Enter")
            self.settle()

    def _select_top_of_last_column(self):
        # The table is drawn on a canvas, so a cell can be reached only by its position.
        grid = self.page.get_by_test_id("stDataFrame")
        grid.scroll_into_view_if_needed()
        grid.hover()  # it misses a click that comes with the pointer's first move over it
        self.settle()
        box = grid.bounding_box()
        self.page.mouse.click(box["x"] + 0.8 * box["width"], box["y"] + 50)
        self.settle()

    def double_click(self, label, pause):
        """Click twice on one spot of the screen, ``pause`` milliseconds apart, whatever is there by then."""
        self.button(label).hover()
        for _ in range(2):
            self.page.mouse.down()
            self.page.mouse.up()
            self.page.wait_for_timeout(pause)
        self.settle()

    def copy_link(self):
        """The link that the page offers, without the server's address."""
        self.button("Link").click()
        link = self.page.get_by_test_id("stPopoverBody").locator("code").inner_text()
        self.page.keyboard.press("Escape")
        return link.removeprefix(self.url)

    def button(self, label):
        return self.page.get_by_role("button", name=re.compile(f"{label}$")).filter(visible=True).last

    def shows(self, text):
        """Wait until this text is visible, or fail."""
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()


class Window:
    """A browser window with cookies of its own. Visitors take turns at it, to save compiling scripts again."""

    def __init__(self, browser):
        context = browser.new_context(viewport=_VIEWPORT)
        context.set_default_timeout(1000 * PATIENCE)
        for script in ("settling.js", "stillness.js"):
            context.add_init_script(path=Path(__file__).with_name(script))
        self.requested_urls = []
        context.on("request", lambda request: self.requested_urls.append(request.url))
        self.page = context.new_page()

    def count_faults(self):
        """The number of tracebacks and reports of a fault that the page shows."""
        return self.page.get_by_test_id("stException").count() + self.page.get_by_text("a fault of its own").count()

    def forget_visitor(self):
        """Leave the app, and keep nothing of the visit but the cached files."""
        context = self.page.context
        for other_tab in context.pages[1:]:
            other_tab.close()
        self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.page.goto("about:blank")
        self.page.set_viewport_size(_VIEWPORT)
        self.page.emulate_media(color_scheme="light")
        self.page.mouse.move(0, 0)
        context.clear_cookies()
        context.set_offline(False)
        self.requested_urls.clear()


@pytest.fixture(scope="package")
def free_windows(browser):
    """The windows that earlier tests have finished with."""
    return []


@pytest.fixture
def visit(browser, free_windows):
    """A function that opens a tab as a new visitor. Nothing may be asked of another host, and no traceback shown."""
    opened = []

    def new_tab(server):
        window = free_windows.pop() if free_windows else Window(browser)
        opened.append((window, server))
        return Tab(window.page, server.url)

    yield new_tab
    faults = 0
    foreign_urls = []
    for window, server in opened:
        faults += window.count_faults()
        own = (server.url, f"blob:{server.url}", "file:")
        foreign_urls += [url for url in window.requested_urls if not url.startswith(own)]
        if window.page.url.startswith(server.url):
            window.forget_visitor()
            free_windows.append(window)
        else:  # what the app has stored in the browser cannot be cleared from another page
            window.page.context.close()
        for run in _live_runs(server):  # one that a failed test left going would hold up the next test
            run.request_stop()
    assert foreign_urls == []
    assert faults == 0


def _live_runs(server):
    """Every visitor's runs that are waiting or running."""
    runs = [Job(record.parent) for record in server.home.glob("**/runs/*/run.json")]
    return [run for run in runs if run.is_live]


@pytest.fixture
def tab(server, visit):
    return visit(server)
