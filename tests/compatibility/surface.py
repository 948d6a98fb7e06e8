"""Describes the public surface of the checkout in the current folder, as JSON on standard output.

    cd CHECKOUT && PYTHONPATH=. python PATH/TO/surface.py > surface.json

Run it once on each release, into tests/fixtures/release-N/. The record of a release is never made again.
"""

import inspect
import json
import os
import tempfile
from pathlib import Path
from urllib.parse import parse_qsl

import typer.main
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

import core
from core.cli import cli

DOCUMENTED_MEMBERS = {
    "Cohort": ["to_frame", "visit_counts", "__getitem__", "__len__"],
    "IDATRegressor": ["fit", "predict", "predict_interval", "score", "save", "get_params", "set_params"],
    "IDATClassifier": ["fit", "predict", "predict_proba", "score", "save", "get_params", "set_params"],
    "LocalPolynomialRegressor": ["fit", "predict", "score", "save", "get_params", "set_params"],
    "InContextRegressor": ["fit", "predict", "score", "save", "get_params", "set_params"],
}
SIMULATION = "case=III&n=60&observed=0.2&noise=0.5&mechanism=dropout&seed=7"
# Between them, these set each link parameter to something other than its default.
LINKS = [
    ("data", f"{SIMULATION}&prevalence=0.3"),
    (
        "train",
        f"{SIMULATION}&prevalence=0.3&preset=paper&inter_sample=false&tested=30&training_seed=3&methods=linear"
        "&imputation=locf&epochs=7&batch_size=16&grid=9&learning_rate=0.02&width=16&blocks=3&heads=4&dropout=0.2"
        "&hide_visits=0.1&linear_path=true&pooling=attention&unobserved=zero&balance=0.4&logit_adjustment=true"
        "&threshold=0.3",
    ),
    ("train", f"{SIMULATION}&model=auto&methods=pace-nn"),
    (
        "sweeps",
        "sweep_case=II&first=grid&first_values=6,11&second=batch_size&second_values=16,32&methods=idat,linear&seeds=2"
        "&mesh=fixed-fraction&batch=fixed-steps&sweep_observed=30&sweep_noise=0.5&sweep_n=100&epochs=4"
        "&sweep_prevalence_on=true&sweep_prevalence=20&sweep_mechanism=dropout",
    ),
    ("sweeps", f"{SIMULATION}&data=The+Data+page's+cohort&folds=5"),
    (
        "sweeps",
        "precomputed=Sparsity,+Case+II&show=idat,linear&at=observed_0.2,noise_0.3&heatmap=true&heatmap_of=linear"
        "&heatmap_minus=idat",
    ),
    ("sweeps", "scoreboard=One+task&task=III"),
    (
        "in_context",
        "d=2&family=jumps&alpha=1.5&n=32&noise=0.2&law=normal&seed=4&rule=mine&bandwidth=0.3&degree=1&query1=0.2"
        "&query2=0.7",
    ),
    ("in_context", "data=Real+example&example=ethanol"),
    ("in_context", "section=Step+through+the+layers&n=32&transformer=trained&depth=100"),
    (
        "in_context",
        "section=Train+your+own&d=2&family=gp&n=20&prompts=16&attention=softmax&width=12&hidden=16&blocks=3&steps=50"
        "&learning_rate=0.01&seed=2",
    ),
    ("home", "home_observed=20&home_noise=0.5&home_n=100&home_case=II&home_mechanism=dropout"),
    ("data", f"{SIMULATION}&censored=0.4&drawn=7&pace=true&curves=true&curve_level=0.8"),
    ("train", f"{SIMULATION}&model=fine-tuned&validation=cross-validation&folds=3&repeats=2&level=80"),
    ("sweeps", "methods=mixed&seeds=2&sweep_tested=100&sweep_censored_on=true&sweep_censored=40&tune=true"),
    ("plan", f"{SIMULATION}&visits=2&own=0.1,0.5&plan_seed=3"),
    ("plan", f"{SIMULATION}&question=How+many&subjects=300&method=summary"),
    ("in_context", "section=Rates&d=2&prompts=60&seed=5"),
]


def describe_signature(function):
    """Each parameter's name, the way it is passed, and its default."""
    parameters = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, repr(each.default)] for each in parameters]


def describe_python():
    """The signature of each public name and documented method. Properties, and what users never build, have None."""
    described = {}
    for name in core.__all__:
        public = getattr(core, name)
        is_built_by_users = name not in ("Cohort", "IDATLabError")
        described[name] = describe_signature(public) if is_built_by_users else None
        for member_name in DOCUMENTED_MEMBERS.get(name, []):
            member = getattr(public, member_name)
            described[f"{name}.{member_name}"] = describe_signature(member) if callable(member) else None

    of_events = core.make_estimator("idat", kind="survival")  # its class has no public name
    described["survival.predict_risk"] = describe_signature(of_events.predict_risk)
    return described


def describe_commands():
    """For each command: its arguments in order, and its flags by name."""
    group = typer.main.get_command(cli)
    described = {}
    for name, command in {"": group, **group.commands}.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        flags = [each for each in command.params if each.param_type_name == "option"]
        described[name] = {
            "arguments": [describe_parameter(each) for each in arguments],
            "flags": {flag: describe_parameter(each) for each in flags for flag in each.opts},
        }
    return described


def describe_parameter(parameter):
    return {
        "takes_a_value": not getattr(parameter, "is_flag", False),
        "required": parameter.required,
        "repeats": parameter.multiple,
        "default": repr(parameter.default),
    }


def describe_methods():
    rows = CliRunner().invoke(cli, ["models"]).stdout.splitlines()[1:]
    return [row.partition(",")[0] for row in rows]


def describe_routes():
    import app

    return {page: path for page, (_, path) in app.PAGES.items()}


def run_app():
    import app

    app.main()


def follow_link(root, page, query):
    """The link that the page offers after this one was followed, and the page's warnings."""
    visit = AppTest.from_function(run_app, default_timeout=120).run()
    visit.switch_page(str(root / f"pages/{page}.py"))
    visit.query_params.update(parse_qsl(query, keep_blank_values=True))
    visit.run()
    offered = next(code.value[1:] for code in visit.code if code.value.startswith("?"))
    return offered, [warning.value for warning in visit.warning if "link" in warning.value]


def describe_links():
    described = []
    for page, query in LINKS:
        offered, warnings = follow_link(Path.cwd(), page, query)
        assert not warnings, (query, warnings)
        described.append([page, offered])
    return described


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["IDATLAB_HOME"] = home
        surface = {
            "python": describe_python(),
            "commands": describe_commands(),
            "methods": describe_methods(),
            "routes": describe_routes(),
            "links": describe_links(),
        }
    print(json.dumps(surface, indent=1))
