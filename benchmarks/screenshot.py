"""Makes the README's screenshot, docs/train.png, from a real run.

python -m benchmarks.screenshot
"""

from playwright.sync_api import sync_playwright

from benchmarks.app import started
from benchmarks.harness.browser import CHROMIUM
from core.support.files import ROOT

if __name__ == "__main__":
    with started() as (port, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(f"http://127.0.0.1:{port}/train?case=III&methods=pace-kernel,boosting")
        page.get_by_test_id("stMain").get_by_role("button", name="Train").click(timeout=120_000)
        page.get_by_text("times the Bayes floor").wait_for(timeout=120_000)
        page.mouse.move(0, 0)
        page.wait_for_timeout(4_000)
        page.screenshot(path=ROOT / "docs/train.png")
