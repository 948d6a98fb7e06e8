import re

import pytest

from core.lessons import LESSONS
from core.lessons.steps import shown_errors


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_sets_the_controls_and_asks_before_it_answers(lab, name):
    lab.test.button(key=f"lesson_{name}").click()
    lab.run()
    for number, step in enumerate(LESSONS[name].steps):
        answer = step.work_out(step.before.controls, step.after.controls)
        assert step.question in lab.text and answer.words not in lab.text and lab.charts and not lab.test.warning
        lab.open(step.before.page).press(step.options[number % 2])
        assert answer.words in lab.text and ("Yes:" in lab.text) == (answer.option == number % 2)
        assert lab.charts and not lab.test.warning and not lab.errors
        if figures := re.search(r"(?:RMSE|floor|slope) goes from \S+ to ([-\d.]+\d)", answer.words):
            assert figures[1] in lab.text.replace(answer.words, ""), "the page must show the card's figure"
        assert (LESSONS[name].recap in lab.text) == (step is LESSONS[name].steps[-1])
        lab.open(step.after.page).press("Finish" if step is LESSONS[name].steps[-1] else "Next question")
    assert "Five-minute lessons" in lab.text and step.question not in lab.text


def test_the_answers_are_those_that_theory_gives():
    """The sentences that explain them assume these."""
    found = {
        name: [step.work_out(step.before.controls, step.after.controls).option for step in lesson.steps]
        for name, lesson in LESSONS.items()
    }
    assert (found["polynomial"], found["rates"], found["sparsity"]) == ([2, 1, 1], [0, 2, 1], [2, 1, 2, 2])
    assert found["borrowing"] == [0, 0, 0, 1]
    dense = shown_errors({"precomputed": "Borrowing, Case III", "at": "observed_1.0"})[1]
    assert (dense["pace-nn"] < dense["idat"]).all(), "a lesson says that the order reverses"
