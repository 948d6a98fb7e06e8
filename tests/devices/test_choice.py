"""Which device is chosen, what users are told of a GPU that cannot be used, and what is left on one that was."""

import json
import logging
import subprocess
import sys
from unittest.mock import Mock

import pytest
import torch
from streamlit.testing.v1 import AppTest

from core import IDATLabError, simulate
from core.estimator.model import fit_model
from core.evaluation.report import Request
from core.jobs.training import Run
from core.methods.factory import make_method
from core.methods.idat.footprint import step_size
from core.methods.idat.settings import PRESETS
from core.support import device
from core.support.device import choose_device
from core.support.tables import to_csv

LARGE = 1e9
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nCompile with TORCH_USE_CUDA_DSA."


@pytest.fixture
def old_card(nothing_tried, monkeypatch):
    """A CUDA device that torch reports, and on which the first kernel fails."""
    ones = torch.ones

    def ones_but_not_on_cuda(*shape, **options):
        if options.get("device") == "cuda":
            raise RuntimeError(NO_KERNEL)
        return ones(*shape, **options)

    monkeypatch.setattr(torch, "ones", ones_but_not_on_cuda)
    monkeypatch.setattr(device, "_found_gpus", lambda: ["cuda"])


@pytest.fixture
def nvidia_driver(nothing_tried, monkeypatch):
    monkeypatch.setattr(device.shutil, "which", {"nvidia-smi": "nvidia-smi.exe"}.get)


def device_control():
    """The drawn control, whose value is written as text."""

    def page():
        import streamlit as st

        from pages.widgets.shell import controls

        st.text(controls.device_control())

    app = AppTest.from_function(page, default_timeout=120).run()
    assert not app.exception
    return app


@pytest.mark.parametrize(
    ("gpus", "size", "chosen"),
    [
        (["cuda", "mps"], LARGE, "cuda"),
        (["cuda"], 250_000, "cuda"),
        (["cuda"], 249_999, "cpu"),
        (["mps"], 2_000_000, "mps"),
        (["mps"], 1_999_999, "cpu"),
        ([], LARGE, "cpu"),
    ],
)
def test_automatic_takes_a_gpu_from_the_documented_size(with_gpus, gpus, size, chosen):
    with_gpus(*gpus)
    assert choose_device("auto", size).type == chosen


def test_a_named_device_is_used_whatever_the_size(with_gpus):
    with_gpus("mps")
    assert choose_device("mps", 1).type == "mps"
    assert choose_device("cpu", LARGE).type == "cpu"
    with pytest.raises(IDATLabError, match=r"no CUDA device\. Choose 'auto', 'mps', 'cpu'"):
        choose_device("cuda")


def test_idats_step_size_is_subjects_times_tokens_times_width():
    ten_visits_each = simulate(n=300, observed=0.1)
    assert step_size(ten_visits_each, PRESETS["default"]) == pytest.approx(128 * 11 * 32, rel=0.02)


@pytest.mark.parametrize(("width", "chosen"), [(8, "cpu"), (16, "mps")])
def test_idat_goes_to_the_gpu_only_if_its_steps_are_large(stand_in, monkeypatch, width, chosen):
    monkeypatch.setitem(device.LEAST_STEP_SIZE, "mps", 20 * 11 * 12)
    method = make_method("idat", settings={"width": width, "epochs": 1, "linear_path": False})
    fit_model(method, simulate(n=20, observed=0.1), for_intervals=False)
    assert method.facts()["device"] == chosen


def test_a_command_falls_back_from_a_faulty_gpu_with_one_note(old_card, idatlab, tmp_path, monkeypatch):
    monkeypatch.setattr(logging.getLogger("idatlab"), "propagate", False)  # pytest would take the record
    monkeypatch.setitem(device.LEAST_STEP_SIZE, "cuda", 0)
    (tmp_path / "data.csv").write_text(to_csv(simulate(n=10).to_frame()))
    status, out, err = idatlab("fit", tmp_path / "data.csv", "--out", tmp_path / "model", "--set", "epochs=1")
    assert status == 0
    assert json.loads(out)["device"] == "cpu"
    assert err.count("Note: The CUDA device failed a tiny test calculation (CUDA error: no kernel image") == 1
    assert "TORCH_USE_CUDA_DSA" not in err


def test_a_faulty_gpu_that_is_named_is_refused_with_the_cause(old_card):
    with pytest.raises(IDATLabError, match=r"no kernel image.*build of torch that supports it.*Choose 'auto', 'cpu'"):
        make_method("idat", settings={"device": "cuda"})


def test_a_small_fit_does_not_touch_the_gpu(nothing_tried, monkeypatch):
    monkeypatch.setattr(device, "_found_gpus", lambda: ["cuda"])
    monkeypatch.setattr(device, "_try_gpu", Mock(return_value=None))
    fit_model(make_method("idat", settings={"epochs": 1}), simulate(n=20), for_intervals=False)
    device._try_gpu.assert_not_called()


def test_a_gpu_that_was_full_is_used_once_it_has_room(nothing_tried, monkeypatch, caplog):
    monkeypatch.setattr(device, "_found_gpus", lambda: ["cuda"])
    full_and_then_free = [torch.OutOfMemoryError("CUDA error: out of memory"), torch.ones(2, 2)]
    monkeypatch.setattr(torch, "ones", Mock(side_effect=full_and_then_free))
    assert choose_device("auto", LARGE).type == "cpu"
    assert "memory is full" in caplog.text
    assert choose_device("auto", LARGE).type == "cuda"


def test_a_gpu_that_answers_wrongly_is_not_used(nothing_tried, monkeypatch):
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *shape, device: torch.zeros(shape))
    assert choose_device("auto", LARGE).type == "cpu"


@pytest.mark.parametrize(
    ("built_for", "words"), [(None, "built without CUDA.*uninstall torch"), ("13.0", "Update the driver")]
)
def test_an_nvidia_owner_is_told_why_torch_finds_no_gpu(nvidia_driver, monkeypatch, caplog, built_for, words):
    monkeypatch.setattr(torch.version, "cuda", built_for)
    with pytest.raises(IDATLabError, match=words):
        choose_device("cuda")
    choose_device("auto", 1)
    assert caplog.text == "", "a small fit loses nothing"
    choose_device("auto", LARGE)
    assert "NVIDIA's driver" in caplog.text


def test_the_control_leaves_out_a_faulty_gpu_and_says_why(old_card):
    app = device_control()
    assert app.selectbox[0].options == ["Automatic: CPU", "CPU"]
    assert "no kernel image" in app.caption[0].value
    assert app.text[0].value == "cpu"


def test_the_control_leaves_the_automatic_choice_to_the_fit(with_gpus):
    with_gpus("mps")
    app = device_control()
    assert app.selectbox[0].options == ["Automatic: MPS or CPU", "MPS", "CPU"]
    assert not app.caption
    assert app.text[0].value == "auto"


def test_ordering_a_run_asks_nothing_of_the_gpu(with_gpus, monkeypatch):
    with_gpus("cuda")
    monkeypatch.setitem(device.LEAST_STEP_SIZE, "cuda", 0)
    monkeypatch.setattr(torch.cuda, "mem_get_info", Mock(side_effect=AssertionError("the app has claimed the GPU")))
    Run.order(simulate(n=30), Request(settings={"device": "auto"}), "IDAT")


@pytest.mark.slow
def test_the_server_learns_of_a_faulty_gpu_from_a_child(nothing_tried, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr(device, "_try_gpu", Mock(side_effect=AssertionError("the server has claimed the GPU")))
    device.try_cuda_in_a_child()
    (note,) = device.device_notes()
    assert "failed a tiny test" in note
    assert "crashed" not in note


@pytest.mark.parametrize(
    ("name", "settings", "releases"),
    [
        ("idat", {"epochs": 1, "linear_path": False}, 1),
        ("idat", {"epochs": 1, "linear_path": False, "blocks": 1, "batch_size": 1}, 2),  # 16 steps, and the end
        ("idat-pretrained", {"curve_scores": False}, 1),
        ("adafnn", {"steps": 1, "grid": 3}, 1),
    ],
)
def test_a_fit_gives_back_the_gpus_memory(stand_in, name, settings, releases):
    method = make_method(name, settings=settings | {"device": "mps"})
    fit_model(method, simulate(n=24, observed=0.05), for_intervals=False)
    assert stand_in.empty_cache.call_count == releases


def test_so_does_a_fit_that_fails(stand_in):
    method = make_method("idat", settings={"linear_path": False, "device": "mps"})
    with pytest.raises(KeyboardInterrupt):
        fit_model(method, simulate(n=20), watch=Mock(side_effect=KeyboardInterrupt))
    assert stand_in.empty_cache.call_count == 1


@pytest.mark.slow
def test_the_servers_limit_on_openmp_reaches_threads_that_start_later(root, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    script = (
        "import threading, threadpoolctl, torch\n"
        "from pages.widgets import serving\n"
        "def show(): print(max(pool['num_threads'] for pool in threadpoolctl.threadpool_info()))\n"
        "serving._keep_pages_quick()\n"
        "threading.Thread(target=show).start()"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split() == ["1"]
