"""Make the README's screenshot, docs/train.png, from a real run.

python -m benchmarks.screenshot
"""

from playwright.sync_api import sync_playwright

from benchmarks.harness.browser import CHROMIUM
from benchmarks.harness.server import new_server
from core.support.files import ROOT

_TIMEOUT_MILLISECONDS = 120_000
_MILLISECONDS_TO_SETTLE = 4_000


def main() -> None:
    with new_server() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(_TIMEOUT_MILLISECONDS)
        page.goto(f"{server.url}/train?case=II")
        page.get_by_text("Each rival minus").wait_for()
        page.mouse.move(0, 0)  # so that nothing is shown as hovered over
        page.wait_for_timeout(_MILLISECONDS_TO_SETTLE)
        page.screenshot(path=ROOT / "docs/train.png")


if __name__ == "__main__":
    main()
