"""Make the pictures of the README and the tutorial, in docs/pictures/, by following the tutorial in the real app.

    python -m benchmarks.screenshot

It takes two minutes, and needs the dev and examples extras. It prints the sentences that the tutorial quotes.
"""

import tempfile
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright

from benchmarks.harness.browser import CHROMIUM
from benchmarks.harness.server import new_server
from core.reading.examples import load_frame
from core.support.files import ROOT

FOLDER = ROOT / "docs/pictures"
_TIMEOUT_MILLISECONDS = 240_000
_MILLISECONDS_TO_START = 700
_MILLISECONDS_TO_DRAW = 3_000
_WIDTH = 1280
_HEIGHT = 720


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, new_server() as server, sync_playwright() as playwright:
        file = Path(folder) / "pbcseq.csv"
        load_frame("survival", "pbcseq").to_csv(file, index=False)
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": _WIDTH, "height": _HEIGHT})
        page.set_default_timeout(_TIMEOUT_MILLISECONDS)
        page.goto(server.url)
        quote(page, "The floor")
        save(page, "home")
        set_up_the_task(page, file)
        validate(page)
        inspect(page)


def set_up_the_task(page: Page, file: Path) -> None:
    click(page, "Analyse my cohort")
    page.get_by_test_id("stFileUploader").locator("input").set_input_files(file)
    text(page, "1. Columns").wait_for()
    choose(page, "Baseline covariates", "age")
    choose(page, "Baseline covariates", "sex")
    choose(page, "Convert time", "days to years")
    choose(page, "Log-transform", "bili")
    choose(page, "The outcome is", "Time to an event")
    choose(page, "Statuses that are events", "1")
    choose(page, "Statuses that are events", "2")
    for label, number in {"Inputs until": 3, "Horizon": 7}.items():
        box = page.get_by_role("spinbutton", name=label, exact=True)
        box.fill(str(number))
        box.press("Enter")
        wait_for_rerun(page)
    save(page, "task")

    click(page, "Columns and task")
    quote(page, "The task:")
    save(page, "cohort")


def validate(page: Page) -> None:
    click(page, "Next: train")
    quote(page, "The Brier score changes")
    save(page, "first-look")

    click(page, "Pretrained, as it is")
    page.get_by_role("button", name="Train").last.click()
    quote(page, "Over 245 subjects")
    save(page, "calibration", top=text(page, "Kaplan–Meier by predicted risk"))
    quote(page, "The calibration slope")


def inspect(page: Page) -> None:
    click(page, "Next: inspect it")
    click(page, "What matters")
    quote(page, "One unit more of")
    save(page, "coefficients", top=text(page, "In which direction"))


# What a user does


def text(page: Page, words: str) -> Locator:
    """The first visible element that holds these words."""
    return page.get_by_text(words).filter(visible=True).first


def wait_for_rerun(page: Page) -> None:
    page.wait_for_timeout(_MILLISECONDS_TO_START)
    page.locator('[data-test-script-state="notRunning"]').wait_for()


def click(page: Page, label: str) -> None:
    page.get_by_text(label, exact=True).filter(visible=True).first.click()
    wait_for_rerun(page)


def choose(page: Page, label: str, option: str) -> None:
    box = page.get_by_role("combobox", name=label, exact=True)
    box.scroll_into_view_if_needed()
    wait_for_rerun(page)  # a list closes when the page scrolls
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    box.blur()
    wait_for_rerun(page)


def quote(page: Page, words: str) -> None:
    """Wait for the paragraph that holds these words, and print it."""
    print(page.locator("p").filter(has_text=words, visible=True).first.inner_text(), end="\n\n")


def save(page: Page, name: str, top: Locator | None = None) -> None:
    """Save the window as a picture, scrolled to the start of the page or to the element ``top``."""
    wait_for_rerun(page)
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
    if top is not None:
        top.evaluate("element => { element.style.scrollMarginTop = '75px'; element.scrollIntoView(); }")
    page.mouse.move(_WIDTH - 1, _HEIGHT - 1)  # so that nothing is shown as hovered over
    page.wait_for_timeout(_MILLISECONDS_TO_DRAW)
    page.screenshot(path=FOLDER / f"{name}.png")


if __name__ == "__main__":
    main()
