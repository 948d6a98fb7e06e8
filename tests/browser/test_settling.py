"""The wait on which every other browser test relies."""

import threading

import psutil
import pytest

pytestmark = pytest.mark.slow


def test_a_click_waits_for_a_server_that_pauses_and_for_the_new_chart(tab, server):
    tab.open("/in-context")
    tab.click("Adds a point")
    points = tab.page.locator(".scatterlayer .trace").first.locator(".point")
    assert points.count() == 128

    process = psutil.Process(server.pid)
    pause = threading.Timer(3, process.resume)
    process.suspend()
    pause.start()
    tab.click_chart(0.4, 0.2)
    drawn = points.count()  # at once, where expect() would wait
    pause.join()
    assert drawn == 129
