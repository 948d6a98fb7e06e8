"""A program, a script or a link that was written against a release keeps working."""

import json
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from compatibility import surface

from core.studies.sweeps.instant import InstantCells

RECORDS = sorted(Path(__file__).parents[1].glob("fixtures/release-*/surface.json"))
RELEASES = {path.parent.name: json.loads(path.read_bytes()) for path in RECORDS}
NO_DEFAULT = "<class 'inspect._empty'>"


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


def test_release_1_is_on_record():
    assert len(RELEASES["release-1"]["python"]) > 30


def test_public_names_keep_their_signatures(release):
    today = surface.describe_python()
    for name, released in release["python"].items():
        assert name in today
        if released is None:
            continue
        positional = [parameter for parameter in released if parameter[1] == "POSITIONAL_OR_KEYWORD"]
        assert today[name][: len(positional)] == positional, name
        assert [parameter for parameter in released if parameter not in today[name]] == [], name
        added = [parameter for parameter in today[name] if parameter not in released]
        assert [parameter for parameter in added if parameter[2] == NO_DEFAULT] == [], name


def test_commands_keep_their_arguments_and_flags(release):
    today = surface.describe_commands()
    for name, released in release["commands"].items():
        flags = today[name]["flags"]
        assert today[name]["arguments"] == released["arguments"], name
        assert {flag: flags.get(flag) for flag in released["flags"]} == released["flags"], name
        added = flags.keys() - released["flags"].keys()
        assert [flag for flag in added if flags[flag]["required"]] == [], name


def test_methods_keep_their_names(release):
    assert set(release["methods"]) <= set(surface.describe_methods())


def test_pages_keep_their_paths(release):
    assert release["routes"].items() <= surface.describe_routes().items()


@pytest.mark.slow
@pytest.mark.parametrize(("page", "query"), [link for release in RELEASES.values() for link in release["links"]])
def test_links_still_set_every_control(root, page, query, monkeypatch):
    monkeypatch.setattr(InstantCells, "ask", lambda *_: {})  # the links' sweeps need not be computed
    offered, warnings = surface.follow_link(root, page, query)
    assert warnings == []
    assert meant_by(query).items() <= dict(parse_qsl(offered, keep_blank_values=True)).items()


def meant_by(query):
    """The controls that a link is about. In release 1, one to Sweeps had both a sidebar and a precomputed chart."""
    parameters = dict(parse_qsl(query, keep_blank_values=True))
    preset = parameters.pop("precomputed", None)
    if preset == "Sparsity, Case II":  # its sender chose the chart, and left the sidebar alone
        view = {name: parameters[name] for name in ("show", "at", "heatmap", "heatmap_of", "heatmap_minus")}
        return view | {"sweep_case": "II", "sweep_n": "500", "sweep_tested": "2000"}
    if preset is not None:  # its sender set the sidebar, and left the chart alone
        return {name: value for name, value in parameters.items() if name not in ("show", "at", "heatmap")}
    return parameters
