import pytest

from core.simulation.sparsity import MECHANISMS


def test_it_opens_on_a_simulated_cohort_with_its_charts(lab):
    lab.open("data")
    assert "1,000 subjects with 10 visits each" in lab.text
    assert lab.charts == [
        "trajectories",
        "who-was-seen-when",
        "the-mechanism-s-weights",
        "visits-per-subject",
        "the-outcome",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_the_simulation_follows_its_controls(lab, mechanism):
    lab.open("data").set("Subjects", 40).set("Case", "III").set("Observed", 20).set("Sparsity mechanism", mechanism)
    name = "by group" if mechanism == "cluster" else mechanism
    assert f"Case III (20% observed, {name}, noise 0.3, seed 0)" in lab.open("train").text
    assert "40 subjects" in lab.open("data").text
    assert len(lab.charts) == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "last_step", "subjects"),
    [
        ("bilirubin", "With an outcome", "165"),
        ("liver-event", "At risk at 3", "245"),
        ("cholesterol", "With an outcome", "8,090"),
        ("wages", "With an outcome", "592"),
    ],
)
def test_each_example_comes_through_the_task_builder(lab, rdata, example, last_step, subjects):
    lab.open("data").set("Source", "Real examples").set("Real example", example)
    assert (lab.test.metric[-1].label, lab.test.metric[-1].value) == (last_step, f"{subjects} subjects")
    assert "Caveat" in lab.text
    assert "edited" not in lab.open("train").text


def test_leakage_is_refused_and_the_settings_stay(lab, rdata):
    lab.open("data").set("Source", "Real examples").set("Inputs until", 4.0)
    assert "Leakage" in lab.errors
    assert lab.control("Outcome after").value == 3.5
    assert lab.open("train").control("Train").disabled
    assert "165 subjects" in lab.open("data").set("Inputs until", 2.5).text
    assert not lab.errors


def test_thinning_keeps_every_subject(lab, inputs):
    lab.open("data").set("Source", "Upload").upload("Cohort file", (inputs / "clean.csv").read_bytes())
    lab.set("Thin the visits", True).set("Visits kept", 1)
    assert "8 subjects with 1 visit each" in lab.text


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clean.csv", "wide.csv", "semicolon-cp1252.csv", "utf16-tabs.txt"])
def test_columns_are_guessed(lab, inputs, name):
    lab.open("data").set("Source", "Upload").upload("Cohort file", (inputs / name).read_bytes())
    assert "8 subjects with a median of 3 visits each" in lab.text
    assert not lab.errors


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "The file is empty"),
        (b"PK\x03\x04\x00", "damaged or cut short"),
        (b"id,time,value\n", "no rows of data"),
        (b"id,time,value\n1,0,2\n1,1,high\n2,0,3\n", "row 3: 'high' is not a number"),
        (b"name,colour\nann,red\nann,blue\n", "Choose the time column"),
    ],
)
def test_a_bad_file_gets_a_message(lab, content, message):
    assert message in lab.open("data").set("Source", "Upload").upload("Cohort file", content).errors


def test_a_corrected_file_keeps_the_task(lab, inputs):
    data = (inputs / "clean.csv").read_bytes()
    lab.open("data").set("Source", "Upload").upload("Cohort file", data).set("Inputs until", 60.0)
    assert lab.upload("Cohort file", data.replace(b"23.8", b"23.9")).control("Inputs until").value == 60


@pytest.fixture
def liver_upload(lab, rdata):
    content = rdata("survival", "pbcseq").to_csv(index=False).encode()
    lab.open("data").set("Source", "Upload").upload("Cohort file", content)
    return lab.set("The outcome is", "event").set("Statuses that are events", ["2"])


@pytest.mark.slow
def test_the_landmark_follows_the_inputs_until_it_is_changed(liver_upload):
    lab = liver_upload.set("Inputs until", 1_000.0)
    assert lab.control("Landmark").value == 1_000
    assert not lab.errors
    lab.set("Landmark", 1_100.0).set("Inputs until", 1_200.0)
    assert "Leakage: the landmark is at 1100" in lab.errors


@pytest.mark.slow
def test_the_form_is_closed_for_one_who_comes_back_to_a_finished_task(liver_upload):
    def is_open(lab):
        (form,) = (panel for panel in lab.test.expander if panel.label == "Columns and task")
        return form.proto.expanded

    assert is_open(liver_upload)
    unfinished = liver_upload.set("Statuses that are events", [])
    assert is_open(unfinished.open("home").open("data"))
    finished = unfinished.set("Statuses that are events", ["2"])
    assert is_open(finished)
    assert not is_open(finished.open("home").open("data"))
