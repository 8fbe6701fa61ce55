"""On a CUDA card: ten seeds beside one, the paper's step beside a plain loop, and how busy a sweep keeps the card."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from rich.table import Table

from benchmarks.common import command, dataset, scratch
from benchmarks.eager_paper import EagerPaper
from platform.console import out
from platform.store.folder import Run
from search_spaces.loading import load_space
from trainables.base.process import one_torch_thread
from trainables.methods.cicfm.settings import CicfmPaperSettings
from trainables.methods.registry import MethodRef
from trainables.tensors.cuda import repeatable
from trainables.training.backend import weights_from_bytes
from trainables.training.loop import Training
from trainables.trial import Runner

Row = tuple[str, str, str, str]  # what, ours, the peer, and their ratio
SEQUENCE_SWEEP = """
trials: 4
audit: false
data: {name: simulation, rows: 20000}
methods:
  lstm: &shared {method: cicfm, encoder: lstm, end_to_end: true, width: 128, steps: 1000, lam: {log: [0.1, 10]}}
  unet: {<<: *shared, encoder: unet}
"""


def step_seconds(step: Callable[[], object], repeats: int) -> float:
    """The median of five timings, after the steps that warm up and record."""
    timings = []
    for count in (4, *[repeats] * 5):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            step()
        torch.cuda.synchronize()
        timings.append((time.perf_counter() - start) / count)
    return statistics.median(timings[1:])


def our_step_seconds(runner: Runner, method: str, settings: dict[str, Any], seeds: int, repeats: int) -> float:
    """Of one training step of all the seeds."""
    job = runner.job(MethodRef(method), settings | {"steps": 10_000, "checks": 1}, range(seeds))
    training = Training(job.method, job.settings, runner.rows, job.seeds, weights_from_bytes(*job.parents))
    with repeatable(runner.rows.device):
        seconds = step_seconds(lambda: training.advance(0), repeats)
    return seconds if training.together else seconds * seeds


def seeds() -> Iterator[Row]:
    """A step, and a whole trial at the method's defaults: building, training, scoring and measuring."""
    series, graph = Runner(dataset("simulation"), "cuda"), Runner(dataset("gaussian_graph", True), "cuda")
    for name, runner, method, settings in (
        ("lstm", series, "cicfm", {"encoder": "lstm", "end_to_end": True}),
        ("unet", series, "cicfm", {"encoder": "unet", "end_to_end": True}),
        ("SI-Fair", graph, "sifair", {}),
    ):
        one, ten = (1000 * our_step_seconds(runner, method, settings, count, 20) for count in (1, 10))
        yield f"{name}: a step of ten seeds; of one", f"{ten:.2f} ms", f"{one:.2f} ms", f"{ten / one:.1f}× as long"
        twice = [settings | {"weight_decay": decay} for decay in (0.01, 0.02)]  # equal trials would share a training
        one, ten = (min(runner.train(method, count, **own).seconds for own in twice) for count in (1, 10))
        yield f"{name}: a trial of ten seeds; of one", f"{ten:.2f} s", f"{one:.2f} s", f"{ten / one:.1f}× as long"


def paper() -> Iterator[Row]:
    """At the paper's size, on its simulation."""
    block = load_space("cicfm_paper").data.model_dump()
    runner = Runner(dataset(**block), "cuda")
    settings = MethodRef("cicfm_paper").settings({}, runner.data.shape)
    assert isinstance(settings, CicfmPaperSettings)
    eager = 1000 * step_seconds(EagerPaper(settings, runner.rows).step, 2)
    for count in (1, 10):
        ours = 1000 * our_step_seconds(runner, "cicfm_paper", {}, count, 5)
        what = f"cicfm_paper: a step of {count} seeds; a plain eager loop"
        yield what, f"{ours:.1f} ms", f"{count * eager:.1f} ms", f"{count * eager / ours:.1f}× faster"


def busy() -> Iterator[Row]:
    """The share of the time in which a kernel runs, as nvidia-smi samples it five times a second."""
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--id=0", "--loop-ms=200"]
    with scratch() as folder, (folder / "samples").open("w") as samples:
        (folder / "space.yaml").write_text(SEQUENCE_SWEEP)
        with subprocess.Popen(query, stdout=samples) as sampler:
            try:
                timing = command("sweep", "--space", folder / "space.yaml", "--out", folder / "run")
            finally:
                sampler.terminate()
        shares = [int(line) for line in (folder / "samples").read_text().split()]
        devices = {trial.device for trial in Run.open(folder / "run").trials.values() if trial.worker}
    assert devices == {"cuda"}, devices
    working = [place for place, share in enumerate(shares) if share > 10]
    during = statistics.mean(shares[working[0] : working[-1] + 1])
    what = f"a sweep of lstm and unet, {timing.seconds:.0f} s: card busy during the trials; over the whole command"
    yield what, f"{during:.0f}%", f"{statistics.mean(shares):.0f}%", ""


def main() -> None:
    """`PARTS="seeds paper"` runs only some."""
    if not torch.cuda.is_available():
        out.print("torch sees no CUDA card, so nothing was measured")
        return
    table = Table("What", "Ours", "Beside", "Ratio", title=f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    with one_torch_thread():
        for part in (seeds, paper, busy):
            if part.__name__ in os.environ.get("PARTS", part.__name__):
                for row in part():
                    table.add_row(*row)
                torch.cuda.empty_cache()
    out.print(table)
