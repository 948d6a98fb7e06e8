import re

import pytest

from core.lessons import LESSONS
from core.lessons.steps import shown_errors

pytestmark = pytest.mark.slow


def answer_to(step):
    return step.work_out(step.before.controls, step.after.controls)


def wait_for_any_run(lab, setup):
    """A step on the Inspect page starts a run, and its section is drawn when that ends."""
    if setup.page == "inspection":
        lab.wait_for({"One subject": "As recorded", "Borrowing": "exactly the sum"}[setup.controls["section"]])


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_sets_the_controls_and_asks_before_it_answers(lab, name):
    lesson = LESSONS[name]
    lab.test.button(key=f"lesson_{name}").click()
    lab.run()
    for number, step in enumerate(lesson.steps):
        answer = answer_to(step)
        is_last = step is lesson.steps[-1]
        wait_for_any_run(lab, step.before)
        assert step.question in lab.text
        assert answer.words not in lab.text
        assert lab.charts
        assert not lab.test.warning

        guess = number % 2
        lab.open(step.before.page).press(step.options[guess])
        wait_for_any_run(lab, step.after)
        assert answer.words in lab.text
        assert ("Yes:" in lab.text) == (answer.option == guess)
        assert lab.charts
        assert not lab.test.warning
        assert not lab.errors
        new_figure = re.search(r"(?:RMSE|floor|slope) goes from \S+ to ([-\d.]+\d)", answer.words)
        if new_figure:
            assert new_figure[1] in lab.text.replace(answer.words, ""), "the page must show the card's figure"
        negative_weights = re.search(r"Subject (\S+) has (\d+) negative", answer.words)
        if negative_weights:
            assert f"For subject {negative_weights[1]}," in lab.text
            assert f" {negative_weights[2]} of them fall below zero." in lab.text
        assert lesson.recap not in lab.text

        lab.open(step.after.page).press("Sum it up" if is_last else "Next question")
    assert lesson.recap in lab.text
    lab.press("Finish")
    assert "Five-minute lessons" in lab.text
    assert lesson.steps[-1].question not in lab.text


def test_an_upload_comes_back_after_a_lesson_on_simulations(lab):
    lab.open("data").set("Source", "Upload").upload(
        "Cohort file", b"id,time,value,outcome\n1,0,1,2\n2,0,3,5\n3,1,2,9\n"
    )
    lab.open("home").test.button(key="lesson_sparsity").click()
    assert "1,000 subjects with 50 visits each" in lab.run().text
    lab.open("data").press("Leave the lesson")
    assert "**Cohort:** cohort.csv" in lab.text
    assert "3 subjects with 1 visit each" in lab.text


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("polynomial", [2, 1, 1]),
        ("rates", [0, 2, 1]),
        ("sparsity", [2, 1, 2, 2]),
        ("borrowing", [0, 0, 0, 1]),
        ("prompt", [1, 1, 2, 2]),
    ],
)
def test_the_answers_are_those_that_theory_gives(name, options):
    """The sentences that explain the answers assume these options."""
    assert [answer_to(step).option for step in LESSONS[name].steps] == options


def test_pace_is_ahead_on_complete_curves_as_the_lesson_on_borrowing_says():
    log_mse = shown_errors({"precomputed": "Borrowing, Case III", "at": "observed_1.0"})
    assert (log_mse["pace-nn"] < log_mse["idat"]).all()
