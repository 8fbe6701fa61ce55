"""The check of a GPU, with stand-ins for what torch says of each kind of card."""

import warnings
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

from platform.execute import local
from platform.execute.placement import Placement
from tests.helpers import planned
from trainables.base import gpu
from trainables.base.errors import BadInput
from trainables.jobs.job import EncoderJob, TrialJob
from trainables.jobs.outcome import Outcome
from trainables.methods.registry import MethodRef

check = gpu.check_gpu.__wrapped__  # without its memory


@pytest.fixture
def card(monkeypatch):
    """A V100 that torch lists. Returns the computation that is tried on it."""
    properties = SimpleNamespace(name="Tesla V100", major=7, minor=0, total_memory=16 << 30)
    monkeypatch.setattr(gpu, "is_apple_silicon", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: properties)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80"])
    monkeypatch.setattr(gpu, "_compute_on_gpu", mock.Mock())
    return gpu._compute_on_gpu


@pytest.mark.parametrize(
    ("error", "works", "found"),
    [
        (None, True, "Tesla V100, 16 GiB"),
        ("CUDA error: out of memory", True, "Tesla V100, 16 GiB"),
        ("CUDA error: no kernel image is available", False, "compute capability 7.0. It is built for sm_75, sm_80"),
        ("CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH\nmore", False, "failed a small computation: CUDNN_STATUS"),
    ],
)
def test_a_listed_card_must_compute(error, works, found, card):
    card.side_effect = error and RuntimeError(error)
    assert check().works == works and found in str(check())


def test_an_old_driver_a_torch_for_cpus_and_apple_are_named(card, monkeypatch):
    def too_old():
        warnings.warn("CUDA initialization: The NVIDIA driver on your system is too old", stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "is_available", too_old)
    assert not check().works and "Update the driver" in check().found
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    assert not check().works and "CPUs only" in check().found
    monkeypatch.setattr(gpu, "is_apple_silicon", lambda: True)
    assert check() == gpu.GpuCheck(False, gpu.APPLE)


def test_the_check_agrees_with_this_machine():
    assert check().works == torch.cuda.is_available()


@pytest.mark.parametrize(
    ("method", "settings", "on_gpu"),
    [
        ("cicfm", {}, False),
        ("plain", {"encoder": "mlp", "end_to_end": True}, False),
        ("plain", {"encoder": "mlp", "end_to_end": True, "width": 1024}, True),
        ("cicfm", {"encoder": "lstm", "end_to_end": True}, True),
        ("plain", {"encoder": "unet", "end_to_end": True}, True),
    ],
)
def test_only_heavy_settings_want_a_gpu(method, settings, on_gpu, series_data):
    assert MethodRef(method).settings(settings, series_data.shape).faster_on_gpu(series_data.shape) == on_gpu


def test_the_local_executor_places_each_job(tmp_path, monkeypatch, capsys):
    def devices(name, found, gpus_per_trial=None):
        monkeypatch.setattr(local, "check_gpu", lambda: found)
        methods = {
            encoder: {"method": "plain", "encoder": encoder, "end_to_end": True} for encoder in ("summary", "lstm")
        }
        with planned({"data": {"rows": 600}, "seeds": 1, "methods": methods}, tmp_path / name) as (plan, data):
            local.run_locally(plan, data, 1, lambda: False, lambda: None, gpus_per_trial)
        return [plan.run.trials[f"{encoder}-0000"].device for encoder in methods]

    def runner(_, device):
        return SimpleNamespace(advance=lambda *_: Outcome(error="a stand-in", device=device))

    monkeypatch.setattr(local, "StudyRunner", runner)
    monkeypatch.setattr(local, "nvidia_driver_is_installed", lambda: True)
    works, broken = gpu.GpuCheck(True, "an L4"), gpu.GpuCheck(False, "too old")
    assert devices("a", works) == ["cpu", "cuda"] and "GPU: an L4" in capsys.readouterr().err
    assert devices("b", works, 0.5) == ["cuda", "cuda"]
    assert devices("c", broken) == ["cpu", "cpu"] and "too old" in capsys.readouterr().err
    with pytest.raises(BadInput, match="too old"):
        devices("d", broken, 0.5)


def test_a_shared_encoder_gets_the_gpu_and_its_trials_do_not(tmp_path):
    space = {"data": {"rows": 600}, "seeds": 1, "methods": {"cicfm": {"encoder": "lstm"}}}
    with planned(space, tmp_path) as (plan, data):
        placement, parent = Placement(plan, data, None), plan.next(1)
        trial = TrialJob(name="a", method=MethodRef("cicfm"), settings={"encoder": "lstm"}, seeds=(0,))
        assert isinstance(parent, EncoderJob) and placement.wants_gpu(parent) and not placement.wants_gpu(trial)
