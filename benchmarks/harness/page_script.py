"""The app's pages, run in this process by Streamlit's ``AppTest``. That times their scripts without a browser."""

import sys
import time
from collections.abc import Iterable
from typing import Any

from streamlit.testing.v1 import AppTest

from core.support.files import ROOT

_TIMEOUT_SECONDS = 120


def app_about_to_show(page: str) -> AppTest:
    """An app that has shown only its Home page, and whose next run will show ``pages/<page>.py``."""
    app = AppTest.from_function(_script, default_timeout=_TIMEOUT_SECONDS).run()
    return app.switch_page(str(ROOT / f"pages/{page}.py"))


def _script() -> None:
    # AppTest runs this function's source as a script of its own, so the import must be inside.
    import app

    app.main()


def labelled(controls: Iterable[Any], label: str) -> Any:
    """The first of these controls that has this label."""
    return next(control for control in controls if control.label == label)


def seconds_to_draw(app: AppTest, step: str) -> float:
    """Run the page, and return the seconds that it took. An error, or a page without charts, ends the benchmark."""
    start = time.perf_counter()
    app.run()
    seconds = time.perf_counter() - start
    if app.exception or app.error or not app.get("plotly_chart"):
        sys.exit(f"{step}: no charts were drawn")
    return seconds
