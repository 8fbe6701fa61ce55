"""Ten seeds beside one. On a GPU it uses the paper's widths, and also packs four trials on the card."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import torch

from benchmarks.common import dataset
from trainables.base.process import become_worker
from trainables.trial import Runner

PAPER = {"encoder": "unet", "channels": 52, "width": 128, "batch_size": 64, "steps": 300, "checks": 1}


def trial_seconds(seeds: int, settings: dict[str, Any]) -> float:
    become_worker()
    runner = Runner(dataset("simulation", trees=True))
    return min(runner.train("cicfm", seeds, **settings).seconds for _ in range(3))


def main() -> None:
    gpu = torch.cuda.is_available()
    settings = PAPER if gpu else {}
    one, ten = (trial_seconds(seeds, settings) for seeds in (1, 10))
    print(
        f"{'GPU' if gpu else 'one CPU core, default widths'}: one seed {one:.2f} s, ten {ten:.2f} s ({ten / one:.1f}×)"
    )
    if gpu:
        with ProcessPoolExecutor(4, get_context("spawn")) as pool:
            packed = sum(3600 / seconds for seconds in pool.map(trial_seconds, [10] * 4, [settings] * 4))
        print(f"trials of ten seeds an hour: {3600 / ten:.0f} alone, {packed:.0f} packed four to a card")
