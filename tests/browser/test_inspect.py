"""The Inspect page: a real UMAP, a lasso around its points, an edit to a subject, and the pretrained IDAT's weights."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import silhouette_score

pytestmark = pytest.mark.slow


def test_get_a_real_umap_select_points_see_their_curves_and_edit_a_visit(tab):
    tab.open("/")
    tab.button("Train a model now").click()
    tab.shows("In focus")
    tab.click("Clusters")
    tab.shows("Embeddings, by PCA")
    tab.shows("Embeddings, by UMAP")
    tab.settle()
    chart = tab.page.locator(".js-plotly-plot").first
    expect(chart.locator(".xtitle")).to_have_text("UMAP 1")
    table = pd.read_csv(tab.download("Download embeddings"))
    assert len(table) == 600
    assert silhouette_score(table[["umap_1", "umap_2"]], table["cluster"]) > 0.5

    # Draw a lasso around the left half of the chart.
    chart.scroll_into_view_if_needed()
    box = chart.locator(".nsewdrag").bounding_box()
    left = box["x"] + 2
    middle = box["x"] + box["width"] / 2
    top = box["y"] + 2
    bottom = box["y"] + box["height"] - 2
    tab.page.mouse.move(left + 10, top + 10)
    tab.page.mouse.down()
    for x, y in ((left, top), (middle, top), (middle, bottom), (left, bottom), (left, top)):
        tab.page.mouse.move(x, y, steps=6)
    tab.page.mouse.up()
    heading = tab.page.get_by_text(re.compile(r"The curves of \d+ selected"))
    selected = int(heading.inner_text().split()[3])
    midpoint = (table["umap_1"].min() + table["umap_1"].max()) / 2
    in_left_half = (table["umap_1"] < midpoint).sum()
    assert abs(selected - in_left_half) <= 20
    expect(tab.page.locator(".js-plotly-plot").nth(1).locator(".scatterlayer .js-line")).to_have_count(60)

    tab.choose("Colour by", "Outcome")
    pd.testing.assert_frame_equal(pd.read_csv(tab.download("Download embeddings")), table)

    tab.click("One subject")
    tab.edit_first_row(9)
    tab.shows("As edited, the prediction is")
    tab.shows("outside its training range")


def test_one_click_opens_the_pretrained_idat_whose_downloaded_weights_give_the_prediction(tab):
    tab.open("/inspect")
    tab.button("Inspect the pretrained IDAT").click()
    tab.shows("The weight on each visit")
    tab.click("Borrowing")
    sentence = tab.page.get_by_text(re.compile("exactly the sum of weight × outcome"))
    prediction = float(re.search(r"the prediction is (\S+):", sentence.inner_text())[1])
    table = pd.read_csv(tab.download("Download all weights"))
    assert len(table) == 1_000
    assert table["weight"].sum() == pytest.approx(1)
    assert table["weight"] @ table["outcome"] == pytest.approx(prediction, rel=0.005)
