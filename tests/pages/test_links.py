"""Links that reproduce a page for another visitor, and links that cannot be followed."""

import pytest


def figures(lab):
    """Each of the page's charts, as Plotly's JSON."""
    return [chart.proto.spec for chart in lab.test.get("plotly_chart")]


@pytest.mark.slow
def test_a_link_to_data_names_the_whole_simulation_and_outranks_what_was_set(lab, another):
    lab.open("data").set("Case", "III").set("Subjects", 60).set("Seed", 7).set("Sparsity mechanism", "dropout")
    assert lab.link == "case=III&n=60&observed=0.1&noise=0.3&mechanism=dropout&seed=7&drawn=4"
    other = another().open("data").set("Observed", 50).set("A yes-or-no outcome", True).set("Source", "Upload")
    other.follow("data", lab.link)
    assert figures(other) == figures(lab)
    assert not other.test.warning

    other.set("Seed", 8)
    assert not other.test.query_params
    assert other.run().control("Seed").value == 8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "changes"),
    [
        (
            "train",
            {"Epochs": 7, "Seed": 3, "Also compare with": ["linear", "pace-nn"], "Inter-sample attention": False},
        ),
        ("train", {"Model": "auto", "Also compare with": []}),
        ("train", {"Model": "fine-tuned", "Also compare with": ["idat"], "Test subjects": 30}),
        ("sweeps", {"Fine-tune the pretrained IDAT": True}),
        ("sweeps", {"What if we change": "grid", "Values of mesh size": ["6", "11"], "IDAT epochs": None, "Seeds": 2}),
        ("sweeps", {"Data": "The Data page's cohort", "Methods": ["summary", "mean"]}),
        ("sweeps", {"Preset": "Sparsity, Case I", "As a heatmap": True, "Heatmap of": "linear", "Minus": "idat"}),
        (
            "sweeps",
            {"Preset": "Sparsity, Case II", "Show only": ["idat", "linear"], "Compare at": "observed_0.2,noise_0.3"},
        ),
        ("in_context", {"Examples, n": 32, "Seed": 4, "Bandwidth, h": 0.3, "Query: x": 0.2, "Degree": 1}),
        ("in_context", {"Section": "Rates", "Covariates, d": 2}),
        ("in_context", {"Section": "Train your own", "Pretraining prompts, Γ": 16, "Examples, n": 20}),
    ],
)
def test_a_link_reproduces_its_page_for_another_visitor(lab, another, page, changes):
    lab.open("data").set("Subjects", 100).set("A yes-or-no outcome", page == "train").open(page)
    for label, value in changes.items():
        lab.set(label, value)
    if page == "train":
        lab.wait_for("Cross-validated error")
    if page == "sweeps":
        lab.wait_for("t intervals")
    other = another().follow(page, lab.link)
    assert {label: other.control(label).value for label in changes} == changes
    assert not other.test.warning
    assert other.link == lab.link
    assert figures(other) == figures(lab)
    assert [part.value for part in other.test.markdown] == [part.value for part in lab.test.markdown]


@pytest.mark.slow
def test_what_a_link_leaves_out_goes_back_to_its_default(lab):
    start = lab.open("sweeps").link
    lab.set("IDAT epochs", 3).set("Seeds", 9)
    assert lab.follow("sweeps", "seeds=3").link == start


@pytest.mark.slow
def test_no_page_has_a_link_to_an_upload(lab, clinic_frame):
    data = clinic_frame.to_csv(index=False).encode()
    assert lab.open("data").set("Source", "Upload").upload("Cohort file", data).link is None
    assert lab.open("train").link is None
    assert "never your data" in lab.text
    assert "8786" not in lab.open("sweeps").set("Dask scheduler", "tcp://127.0.0.1:8786").link
    assert lab.set("Data", "The Data page's cohort").link is None
    assert lab.open("in_context").set("Data", "Upload").upload("Data file", data).link is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "query", "message"),
    [
        ("data", "case=IV", "could not be followed. The case"),
        ("data", "case=I&n=many", "could not be followed"),
        ("data", "case=I&noise=nan", "could not be followed"),
        ("data", "case=I&n=50&noise=50", "The noise must be"),
        ("train", "epochs=-3&preset=huge", "link"),
        ("train", "tested=x&dropout=true&inter_sample=5", "link"),
        ("sweeps", "scheduler=tcp://127.0.0.1:1&methods=mean,nonsense", "'scheduler'"),
        ("in_context", "rule=mine&bandwidth=-1", "'bandwidth'"),
        ("in_context", "alpha=x&query1=y", "link"),
    ],
)
def test_a_bad_link_says_so_and_leaves_the_page_working(lab, page, query, message):
    assert message in lab.follow(page, query).text
    assert lab.test.warning

    lab.run()
    assert not lab.errors
    assert not lab.test.warning
    assert lab.link


@pytest.mark.slow
def test_a_link_opens_the_scoreboard_on_its_task(lab, another):
    lab.follow("sweeps", "scoreboard=One+task&task=III")
    other = another().follow("sweeps", lab.link)
    assert other.control("Task").value == "III"
    assert figures(other) == figures(lab)
    assert not other.test.warning


@pytest.mark.slow
def test_another_precomputed_sweep_shows_all_its_methods_unless_a_link_says_otherwise(lab):
    lab.follow("sweeps", "precomputed=Sparsity,+Case+II&show=linear&at=observed_0.2,noise_0.3")
    assert lab.control("Show only").value == ["linear"]
    assert not lab.test.warning
    lab.set("Preset", "Sparsity, Case III")
    assert lab.control("Show only").value == []
    assert lab.control("Compare at").value == "all"


@pytest.mark.slow
def test_a_link_from_before_the_number_tested_was_a_control_still_tests_2000(lab):
    assert lab.follow("sweeps", "sweep_case=II&methods=mean").control("Subjects to test").value == 2_000


@pytest.mark.slow
def test_a_link_holds_the_surface_the_block_and_the_open_sections(lab, another):
    lab.open("in_context").set("Covariates, d", 2).set("Surface", "trained")
    assert another().follow("in_context", lab.link).charts == lab.charts
    assert "trained" in lab.charts
    lab.set("Section", "Step through the layers").press("Step").press("Step")
    assert "Block 2 of" in another().follow("in_context", lab.link).text
    lab.open("data").set("Subjects drawn", 9).expand("pace")
    other = another().follow("data", lab.link)
    assert other.control("Subjects drawn").value == 9
    assert "mean-curve" in other.charts


@pytest.mark.slow
def test_a_link_applies_its_other_parameters_to_its_preset(lab):
    lab.follow("sweeps", "precomputed=Sparsity,+Case+III&seeds=2")
    assert (lab.control("Case").value, lab.control("Seeds").value) == ("III", 2)
    assert not lab.test.warning


@pytest.mark.slow
def test_a_link_that_sets_both_a_sidebar_and_another_chart_says_which_was_left_out(lab):
    lab.follow("sweeps", "first=n&methods=mean&precomputed=Sparsity,+Case+III")
    assert "could not be applied, so the result may differ: 'precomputed'" in lab.text


@pytest.mark.slow
def test_choosing_a_preset_takes_the_earlier_link_out_of_the_address(lab):
    lab.follow("sweeps", "precomputed=Sparsity,+Case+II").set("Preset", "Mesh, a fixed fraction")
    assert not lab.test.query_params
    lab.follow("sweeps", "precomputed=Sparsity,+Case+II")  # as a browser does that has not yet heard of the change
    assert lab.control("Preset").value == "Mesh, a fixed fraction"
