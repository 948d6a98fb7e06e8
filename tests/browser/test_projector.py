"""Every page on a projector of 1280×720: its answer is in view, its text can be read, and its controls are few."""

import re
from pathlib import Path

import pytest

from core import simulate
from core.lessons import LESSONS

pytestmark = pytest.mark.slow

WIDTH, HEIGHT = 1280, 720
TALLEST_CARD = 135
"""Three lines and a row of buttons."""
HOME = "Predict an outcome from a few irregular visits"
IN_CONTEXT = "In-context regression"

# The page, what to click there, the title of the main chart, and words from its sentence
VIEWS = [
    ("Train", "Result", "Test error", "the RMSE of Pretrained IDAT is"),
    ("Train", "First look", "Cross-validated error", "cross-validation of"),
    ("Inspect", "Attention", "The weight on each visit", "most sensitive to visits"),
    ("Inspect", "Borrowing", "Whom it borrows from", "exactly the sum of"),
    ("Inspect", "What matters", "Measured effect", "Attention to a visit is not an effect"),
    ("Inspect", "Clusters", "Embeddings, by", "Clusters are found in"),
    ("Inspect", "With and without", "Where the network helps", "The network changes"),
    ("Inspect", "One subject", "The prediction", "As recorded, the prediction is"),
    ("Sweeps", None, "Log MSE against", "times the floor"),
    ("Plan", "When", "When to see the subjects", "the best choice found"),
    ("Plan", "How many", "Error against the number of subjects", "has a measured"),
    (IN_CONTEXT, "Fit", "The fit, and the query's window", "RMSE from the truth"),
    (IN_CONTEXT, "Train your own", "The lines to beat", "From random weights"),
    (IN_CONTEXT, "Rates", "Risk against n", "falls with slope"),
    ("Data", "Simulate", "Trajectories", "subjects with"),
    ("Data", "Real examples", "Trajectories", "subjects with"),
    ("Home", None, "Error on 300 new subjects", "The floor"),
]

# What a lesson's step says to watch, by the section or else the page that it sets up
WATCHED = {
    "Fit": ("The fit, and the query's window", "RMSE from the truth"),
    "Step through the layers": ("Error against depth", "away, after"),
    "Rates": ("Risk against n", "falls with slope"),
    "One subject": ("The prediction", "As recorded, the prediction is"),
    "Borrowing": ("Whom it borrows from", "exactly the sum of"),
    "data": ("Trajectories", "subjects with"),
    "sweeps": ("Log MSE against", "times the floor"),
}


def projector(tab, theme):
    tab.page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
    tab.page.emulate_media(color_scheme=theme)
    tab.open("/")
    tab.page.add_script_tag(path=Path(__file__).with_name("projector.js"))
    return tab


def go(tab, page):
    tab.page.get_by_test_id("stTopNavLink").filter(has_text=page).click()
    tab.page.get_by_role("heading", name=HOME if page == "Home" else page, level=1).wait_for()
    tab.settle()


def faults(tab, title, *phrases):
    """What is wrong with the screen, once it has the chart of this title, and these phrases outside a lesson's card."""
    main = tab.page.get_by_test_id("stMain")
    outside_card = main.locator("xpath=.//*[not(ancestor::*[contains(@class, 'st-key-lesson_card')])]")
    parts = {title: main.locator('[class*="st-key-frame_"]').filter(has_text=title)}
    parts |= {phrase: main.get_by_text(phrase).and_(outside_card) for phrase in phrases}
    parts = {name: part.filter(visible=True).first for name, part in parts.items()}
    for part in parts.values():
        part.wait_for()
    tab.page.mouse.move(0, 0)
    tab.settle()
    main.evaluate("main => main.scrollTo(0, 0)")

    found = [f"faint: {text}" for text in tab.page.evaluate("textFainterThan(4.5)")]
    for name, part in parts.items():
        box = part.bounding_box()
        if box["y"] + box["height"] > HEIGHT or box["x"] + box["width"] > WIDTH:
            found.append(f"out of view: {name}, which ends at {box['y'] + box['height']:.0f}")
    for card in main.locator(".st-key-lesson_card").all():
        if card.bounding_box()["height"] > TALLEST_CARD:
            found.append(f"a tall card: {card.inner_text()}")
    controls = tab.page.evaluate("sidebarControls()")
    if len(controls) > 5:
        found.append(f"too many controls: {controls}")
    return [f"{title}: {fault}" for fault in found]


def faults_of_every_view(tab):
    found = []
    current_page = None
    for page, section, title, sentence in VIEWS:
        if page != current_page:
            go(tab, page)
            current_page = page
        if section is not None:
            tab.click(section)
        tiles = ["Constructed weights", "Beside the chart"] if section == "Fit" else []
        found += faults(tab, title, sentence, *tiles)
    return found


def faults_of_setup(tab, setup):
    return faults(tab, *WATCHED[setup.controls.get("section", setup.page)])


def test_every_page_shows_its_answer(tab, tmp_path):
    projector(tab, "light").click("Train a model now")
    tab.shows("most sensitive to visits")
    found = faults_of_every_view(tab)
    go(tab, IN_CONTEXT)
    tab.click("Step through the layers")
    found += faults(tab, "The matrix Z", "The prompt is a matrix")
    go(tab, "Data")
    tab.choose("Real example", "Liver: death or transplant")
    found += faults(tab, "Kaplan–Meier", "had the event")
    simulate(n=50).to_frame().to_csv(tmp_path / "cohort.csv", index=False)
    tab.click("Upload")
    tab.upload("Cohort file", tmp_path / "cohort.csv")
    found += faults(tab, "Trajectories", "50 subjects with")
    assert found == []


def test_every_page_shows_its_answer_under_the_tallest_card(tab):
    projector(tab, "dark").click("Train a model now")
    tab.shows("most sensitive to visits")
    go(tab, "Home")
    tab.click(LESSONS["prompt"].title)
    tab.shows("What must happen to that network")
    assert faults_of_every_view(tab) == []


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_shows_what_it_says_to_watch(tab, name):
    lesson = LESSONS[name]
    projector(tab, "light").click(lesson.title)
    found = []
    for step in lesson.steps:
        found += faults_of_setup(tab, step.before)
        tab.click(step.options[0])
        tab.shows(re.compile("Yes:|You chose"))
        found += faults_of_setup(tab, step.after)
        if "precomputed" in step.after.controls:
            case = step.after.controls["precomputed"].split(", ")[1]
            assert tab.page.get_by_role("combobox", name="Case", exact=True).input_value().startswith(f"{case}:")
        tab.click("Sum it up" if step is lesson.steps[-1] else "Next question")
    tab.shows(lesson.recap[:30])
    assert found == []
