"""An encoder that is trained once, and that the trials share."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from platform import pick, predict, report
from platform.store.weights import ENCODER
from tests.helpers import ROLES, cohort_of, sweep_without_ray, table
from trainables.contract import Contract
from trainables.data.prepare import prepare
from trainables.jobs.job import WEIGHTS, parent_jobs
from trainables.methods.registry import MethodRef
from trainables.methods.shared import penalised_score
from trainables.shape import SHARED_ENCODER
from trainables.training.backend import weights_from_bytes, weights_to_bytes
from trainables.training.loop import Training
from trainables.training.stack import Stack
from trainables.trial import Runner

QUICK = {"encoder": "mlp", "width": 8, "steps": 24, "lr": 0.02}


@pytest.fixture(scope="module", params=["cross-fitted", "named validation rows"])
def data(request):
    frame = table(900)
    if request.param == "cross-fitted":
        return prepare(cohort_of(frame))[0]
    return prepare(cohort_of(frame.assign(use=["train", "train", "train", "val", "test"] * 180), split="use"))[0]


def encoder_of(data, seed, **settings):
    job = Runner(data, "cpu").job(MethodRef("mmd"), QUICK | settings, [seed])
    return weights_to_bytes({seed: weights_from_bytes(*job.parents)[seed]})


@pytest.mark.parametrize("seed", [0, 3])
def test_no_label_of_a_seeds_validation_rows_reaches_its_encoder(data, seed):
    def flipped(rows):
        y = data.y.copy()
        y[rows] = 1 - y[rows]
        return replace(data, y=y)

    own = encoder_of(data, seed)
    assert encoder_of(flipped(data.index("val", seed)), seed) == own
    assert encoder_of(flipped(data.index("train", seed)[:40]), seed) != own


def test_a_trial_learns_from_scores_that_do_not_flatter_its_rows():
    """The label is noise, so a score that ranks it has seen it."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(800, 60))).add_prefix("x")
    noise = prepare(cohort_of(frame.assign(sex=rng.integers(0, 2, 800), outcome=rng.integers(0, 2, 800))))[0]
    runner = Runner(noise, "cpu")
    job = runner.job(MethodRef("mmd"), QUICK | {"width": 64, "steps": 60, "checks": 1}, [1])
    (model,) = Training(job.method, job.settings, runner.rows, [1], weights_from_bytes(*job.parents)).models
    train = noise.index("train", 1)
    read_in_training = Stack([model], [1], runner.rows).extras[SHARED_ENCODER][0, train, -1]
    as_new_rows = model.encoder.shared_encoder.outputs(runner.rows.for_scoring(False), torch.tensor(train))[:, -1]
    assert roc_auc_score(noise.y[train], as_new_rows) > 0.9
    assert abs(roc_auc_score(noise.y[train], read_in_training) - 0.5) < 0.08


def test_methods_and_penalties_share_the_networks_and_a_later_round_has_its_own(series_data):
    def names(method, seeds=range(4), **settings):
        job = replace(template, method=MethodRef(method), settings={"encoder": "lstm"} | settings, seeds=tuple(seeds))
        return {parent.name for parent in parent_jobs(job, series_data.shape)}

    template = Runner(series_data, "cpu").job(MethodRef("plain"), {}, [0])
    first = names("plain")
    assert len(first) == 6 and len(names("plain", [2])) == 3
    assert first == names("cicfm", lam=3) == names("cicfm", estimator="velocity") == names("mmd") == names("ffvae")
    assert not first & (names("plain", range(4, 8)) | names("plain", lr=0.1) | names("plain", encoder="cnn"))
    assert names("cicfm", end_to_end=True) == names("cicfm_paper") == set()


@pytest.mark.parametrize("method", ["cicfm", "fairehr_clp", "thresholds"])
def test_a_method_on_a_shared_encoder_keeps_the_contract(method, series_data, device):
    contract = Contract(MethodRef(method), {"encoder": "summary", "width": 16, "steps": 40}, series_data, device)
    for check in contract.checks:
        check()


def test_an_encoder_goes_on_from_its_checkpoint_to_the_same_weights(data):
    job = parent_jobs(Runner(data, "cpu").job(MethodRef("plain"), QUICK, [0]), data.shape)[0]
    runner = Runner(data, "cpu")
    outcome = runner.advance(job, 0)
    while outcome.checkpoint:
        outcome = runner.advance(replace(job, checkpoint=outcome.checkpoint), 0)
    assert outcome.files[WEIGHTS] == Runner(data, "cpu").advance(job).files[WEIGHTS]


def test_plain_is_the_mean_of_the_shared_networks(series_data):
    runner, test = Runner(series_data, "cpu"), series_data.index("test")
    job = runner.job(MethodRef("plain"), {"encoder": "lstm", "steps": 8}, [0])
    members = [found for name, found in weights_from_bytes(*job.parents)[0].items() if name.endswith(".scores")]
    weights = weights_from_bytes(runner.advance(job).files[WEIGHTS])
    loaded = Runner(series_data, "cpu").backends.networks.load(job.method, job.settings, weights)[0]
    np.testing.assert_allclose(loaded.scores(series_data.world, test), np.mean(members, 0)[test], atol=1e-5)


@pytest.mark.parametrize("method", ["cicfm", "mmd"])
def test_a_strong_penalty_from_the_first_step_leaves_a_network_its_skill(method, monkeypatch):
    """A rare label and small batches. Without the limit on the penalty's gradient, the same trial collapses."""
    rng = np.random.default_rng(0)
    x, sex = rng.normal(size=(4000, 10)), rng.integers(0, 2, 4000)
    frame = pd.DataFrame(x).add_prefix("x").assign(sex=sex, outcome=(x[:, 0] + rng.normal(size=4000) > 2).astype(int))
    runner = Runner(prepare(cohort_of(frame))[0], "cpu")
    settings = {"encoder": "mlp", "end_to_end": True, "lam": 30, "warmup": 0, "steps": 100, "batch_size": 128}
    limited = runner.train(method, 4, **settings)
    monkeypatch.setattr(penalised_score, "_label_pull", lambda shape: 1e9)
    free = runner.train(method, 4, **settings)
    assert limited.unbatched_because is None
    assert limited.results.mean("val", "auroc") > 0.8 and free.results.mean("val", "auroc") < 0.7


@pytest.mark.parametrize("method", ["cicfm", "mmd"])
def test_a_strong_penalty_closes_even_a_costly_gap_on_a_shared_encoder(method):
    """The best feature differs by group under either label, and nothing else shows the group."""
    rng = np.random.default_rng(0)
    sex, y = rng.integers(0, 2, (2, 6000))
    x = rng.normal(size=(6000, 2)) + np.c_[2 * y + sex, y / 2]
    runner = Runner(prepare(cohort_of(pd.DataFrame(x).add_prefix("x").assign(sex=sex, outcome=y)))[0], "cpu")
    plain, fair = (
        runner.train("plain", 4, **QUICK | {"steps": 60}),
        runner.train(method, 4, **QUICK | {"steps": 60}, lam=30),
    )
    assert plain.results.mean("val", "eo_ks") > 0.3
    assert fair.results.mean("val", "eo_ks") < 0.15 and fair.results.mean("val", "auroc") > 0.6


def test_a_diverged_encoder_fails_its_trial_by_name(data):
    assert "its shared mlp encoder failed" in Runner(data, "cpu").train("mmd", **QUICK | {"lr": 1e30}).error


def test_a_run_stores_its_encoder_once_says_which_ran_and_ships_what_it_measured(tmp_path):
    frame, whole = table(), QUICK | {"method": "mmd", "end_to_end": True}
    methods = {"mmd": QUICK | {"lam": {"choice": [1, 5]}}, "plain": QUICK, "whole": whole}
    run = sweep_without_ray({"data": ROLES, "methods": methods}, tmp_path / "run", frame)
    files = list(run.path.glob(f"trials/*/{ENCODER}"))
    assert len(files) == 3 and len({file.stat().st_ino for file in files}) == 1

    pick.run(run.path, trial="mmd-0000", out=tmp_path / "model")
    assert "trained once without the penalty" in (tmp_path / "model/CARD.md").read_text()
    test = run.split("mmd-0000", "test")
    found = predict.run(tmp_path / "model", frame.iloc[test.rows])
    np.testing.assert_allclose(found["score"], test.shipped.score[:, 0], atol=1e-5)

    report.run(run.path)
    page = (run.path / "report.html").read_text()
    assert "In mmd and plain, the mlp encoder was trained once" in page
    assert "In whole, each trial trained its own mlp encoder end to end" in page
    caption = "Frozen mlp encoder in mmd and plain. End-to-end mlp encoder in whole."
    assert caption in (run.path / "tables/methods.tex").read_text()
