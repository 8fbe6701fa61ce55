"""The figures of docs/results.md: points chosen on validation, with test values averaged over three splits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import SPLITS
from benchmarks.quality import front, only, volume
from platform import sweep
from platform.store.folder import Run
from platform.store.records import Trial

FOLDER = Path("runs/results")
LEAST_CONSTRAINED = {
    "plain": {"encoder": "lstm", "dropout": 0.2},
    "mmd": {"lam": 0.1},
    "ffvae": {"alpha": 10, "gamma": 10, "label_weight": 300},
    "farconvae": {"alpha": 0.01, "beta": 0.001},
    "fairehr_clp": {"alpha": 0.02},
    "flmd": {"lam": 0.01},
    "thresholds": {"gap": 0.2},
}


def sweeps() -> Iterator[tuple[str, str, dict[str, Any], dict[str, Any]]]:
    """Each sweep's folder, space, data and overrides."""
    for split in SPLITS:
        for name, space, data, overrides in _sweeps():
            common = {"audit": False, "ablations": {}}
            yield f"{name}-{split}", space, data | {"split_seed": split}, common | overrides


def _sweeps() -> Iterator[tuple[str, str, dict[str, Any], dict[str, Any]]]:
    yield "physionet", "cicfm_pareto", {"name": "physionet2012"}, {}
    yield "adult", "cicfm_pareto", {"name": "adult"}, {"threshold": "accuracy"}
    yield "least", "cicfm_baselines", {"name": "physionet2012"}, {"seeds": 1, "methods": LEAST_CONSTRAINED}
    yield "simulation", "cicfm_simulation", {}, {"seeds": 3, "cicfm.lam": {"choice": [0, 0.1, 3, 30]}}
    for name in ("physionet2012", "adult", "compas"):
        methods = only("cicfm_baselines", "cicfm", "mmd", "ffvae", "plain", "thresholds")
        yield f"volume-{name}", "cicfm_baselines", {"name": name}, {"seeds": 1, "trials": 16, "methods": methods}


def runs(name: str) -> list[Run]:
    return [Run.open(FOLDER / f"{name}-{split}") for split in SPLITS]


def means(trials: list[Trial], *metrics: str) -> str:
    return ", ".join(f"{name} {np.mean([trial.mean('test', name) for trial in trials]):.4g}" for name in metrics)


def cuts(trial: Trial, base: Trial, split: str, gaps: tuple[str, ...]) -> list[float]:
    return [1 - trial.mean(split, gap) / base.mean(split, gap) for gap in gaps]


def fairest(run: Run, method: str, base: str, gaps: tuple[str, ...], price: float) -> tuple[Trial, Trial]:
    """The front's point with the largest smallest cut within this price in AUROC, or else its most accurate."""
    points, plain = front(run, method), run.trials[f"{base}-0000"]
    affordable = [t for t in points if t.mean("val", "auroc") >= plain.mean("val", "auroc") - price] or points[:1]
    return max(affordable, key=lambda trial: min(cuts(trial, plain, "val", gaps))), plain


def print_cuts(name: str, pairs: list[tuple[Trial, Trial]], gaps: tuple[str, ...], *more: str) -> None:
    chosen, plain = map(list, zip(*pairs, strict=True))
    sums = np.sum([[[trial.mean("test", gap) for gap in gaps] for trial in pair] for pair in pairs], 0)
    print(f"{name}: cuts {np.round(100 * (1 - sums[0] / sums[1]))}%; {means(chosen, 'auroc', *more)}")
    print(f"    against {means(plain, 'auroc', *more, *gaps)}")


def summarise() -> None:
    for name in ("physionet", "adult"):
        print(f"{name}, most accurate: {means([front(run, 'cicfm')[0] for run in runs(name)], 'auroc')}")
    print_cuts(
        "physionet", [fairest(run, "cicfm", "plain", ("eo_ks",), 0.015) for run in runs("physionet")], ("eo_ks",)
    )
    fair = [min(front(run, "cicfm"), key=lambda trial: trial.mean("val", "eo_max")) for run in runs("adult")]
    print(f"adult, fairest: {means(fair, 'accuracy', 'eo_max')}")
    for method in LEAST_CONSTRAINED:
        print(f"physionet, {method}: {means([run.trials[f'{method}-0000'] for run in runs('least')], 'auroc')}")
    for lam in (0, 0.1, 3, 30):
        trials = [t for run in runs("simulation") for t in run.trials.values() if t.settings.get("lam") == lam]
        print(
            f"simulation, λ {lam}:", means(trials, "rmse", "mae", "eddi_cont", "partial_corr", "hsic", "eddi_cont_bins")
        )
    for name in ("physionet2012", "adult", "compas"):
        found = runs(f"volume-{name}")
        for method in found[0].info.methods:
            each = [volume(run, method) for run in found]
            print(f"{name}, hypervolume of {method}: {np.mean(each):.3f} {np.round(each, 3)}")


def main() -> None:
    for name, space, data, overrides in sweeps():
        if not (FOLDER / name / "results.parquet").exists():
            options = {key: value for key, value in data.items() if key != "name"}
            sweep.run(space, data.get("name"), set=overrides, out=FOLDER / name, cpus=2, **options)
    summarise()


if __name__ == "__main__":
    main()
