"""CI-CFM as printed, and what is said about departing from it."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.utils._python_dispatch import TorchDispatchMode

from search_spaces.loading import load_space
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.describe import describe
from trainables.methods.cicfm.method import CicfmPaper
from trainables.methods.cicfm.settings import CicfmPaperSettings, CicfmSettings
from trainables.methods.registry import MethodRef
from trainables.rows import Rows
from trainables.shape import TEST
from trainables.training.loop import scoring_batch

SMALL = {"channels": 2, "width": 8, "head_width": 8, "ode_steps": 3}


def settings_for(kind, shape, **values):
    return kind(**kind.dependent_defaults(values, shape) | values)


def model_and_batch(data, **values):
    torch.manual_seed(0)
    rows = Rows.of(data, torch.device("cpu"))
    model = CicfmPaper(settings_for(CicfmPaperSettings, data.shape, **SMALL | values), data.shape)
    return model, scoring_batch(rows, rows.train[:64], 0)


def gradients(data, part, **values):
    model, batch = model_and_batch(data, **values)
    found = torch.autograd.grad(model.loss(batch)["loss"], list(getattr(model, part).parameters()))
    return torch.cat([gradient.flatten() for gradient in found])


def test_the_networks_have_the_printed_sizes(series_data):
    model = CicfmPaper(settings_for(CicfmPaperSettings, series_data.shape), series_data.shape)
    assert [block[0].out_channels for block in model.encoder.sequence.down] == [52, 104, 208, 416, 832]
    assert [tuple(p.shape) for p in model.generator.parameters()][::2] == [(128, 1 + 128 + 1), (128, 128), (1, 128)]
    assert [[layer.out_features for layer in flow.live.network[:-1:2]] for flow in model.estimator.heads.flows] == [
        [256, 256]
    ] * 2


def test_xi_trains_the_heads_as_printed_and_not_otherwise(series_data):
    printed, stable = (
        [gradients(series_data, "estimator", lam=lam, head_training=training) for lam in (0, 1)]
        for training in ("both", "flow_matching")
    )
    assert not torch.allclose(*printed)
    torch.testing.assert_close(*stable)
    only_xi = gradients(series_data, "estimator", lam=1, head_training="xi")
    torch.testing.assert_close(printed[0] + only_xi, printed[1])


def test_the_baseline_moves_the_loss_and_no_gradient(series_data):
    losses = []
    for beta in (0.0, 0.99):
        model, batch = model_and_batch(series_data, ema_beta=beta, lam=1)
        losses.append(model.loss(batch)["loss"].item())
    assert losses[0] != losses[1]
    torch.testing.assert_close(*(gradients(series_data, "generator", ema_beta=beta) for beta in (0.0, 0.99)))


def test_the_paper_keeps_the_weights_with_the_best_auroc(series_data):
    model, batch = model_and_batch(series_data, prediction="mean")
    monitor = model.eval().loss(batch)["monitor"]
    assert -monitor.item() == pytest.approx(roc_auc_score(batch.y, model.score(batch).detach()[:, 0]), abs=2e-3)


class HostReads(TorchDispatchMode):
    """Notes each operation that would make the host wait for a GPU."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.__name__.partition(".")[0] in ("_local_scalar_dense", "nonzero", "equal", "lift_fresh"):
            self.found.append(operation)
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("values", [{}, {"heads": 4, "head_network": "damped", "probes": 0, "solver": "heun"}])
def test_a_step_never_reads_from_the_device(values, series_data):
    model, batch = model_and_batch(series_data, **values)
    model.loss(batch)  # the rows' tensors are made at first use
    with HostReads() as reads:
        model.loss(batch)["loss"].backward()
        assert not reads.found
        batch.y.sum().item()
    assert len(reads.found) == 1


def test_the_paper_departs_from_itself_only_where_it_is_scaled_down(series_data):
    shape = series_data.shape
    assert settings_for(CicfmPaperSettings, shape, lam=0.5, lr=5e-5).departures(shape) == []
    assert settings_for(CicfmPaperSettings, shape, epochs=3, ode_steps=8).departures(shape) == [
        "trains for 3 epochs, not 100",
        "ODE steps 8 (paper 100)",
    ]


def test_every_setting_that_we_changed_is_named_as_a_departure(series_data):
    shape = series_data.shape
    printed = settings_for(CicfmPaperSettings, shape).model_dump()
    ours = settings_for(CicfmSettings, shape, estimator="velocity").model_dump()
    # Searched, replaced by epochs, in the paper's grid, as in its appendix B.2, and for numeric labels alone.
    silent = {"lam", "steps", "dropout", "head_training", "permute", "penalise_interval"}
    changed = [key for key in ours if ours[key] != printed[key] and key not in silent]
    assert len(changed) > 20
    unnamed = [key for key in changed if not CicfmSettings(**printed | {key: ours[key]}).departures(shape)]
    assert not unnamed


def test_default_cicfm_says_that_it_has_trees_and_flows_of_its_own(series_data):
    said = "; ".join(settings_for(CicfmSettings, series_data.shape).departures(series_data.shape))
    assert all(words in said for words in ("gradient-boosted trees", "least squares", "the mean", "60 steps"))
    assert not any(words in said for words in ("histograms", "ODE", "Z′"))


@pytest.mark.parametrize(
    ("method", "values", "words"),
    [
        ("cicfm_histogram", {}, "no density flow was trained"),
        ("cicfm", {"estimator": "auto"}, "no density flow was trained"),
        ("cicfm_paper", {"estimator": "binned"}, "no density flow was trained"),
        ("cicfm", {"generator": "none"}, "no flow makes the prediction"),
    ],
)
def test_a_missing_flow_is_the_first_departure(method, values, words, series_data):
    assert MethodRef(method).settings(values, series_data.shape).departures(series_data.shape)[0].startswith(words)


@pytest.mark.parametrize("method", ["ffvae", "farconvae", "fairehr_clp", "flmd", "mmd", "thresholds"])
def test_a_baseline_says_when_it_reads_our_trees(method, series_data):
    shape = series_data.shape
    with_trees, without = (
        MethodRef(method).settings(v, shape).departures(shape) for v in ({}, {"encoder": "lstm", "end_to_end": True})
    )
    assert "our gradient-boosted trees" in with_trees[0]
    assert without[1:] == with_trees[1:] != [] and "trees" not in without[0]


def test_the_default_space_trains_flows_and_varies_each_searched_setting_alone(series_data):
    entry = load_space("cicfm_pareto").methods["cicfm"]
    assert entry.method.settings(entry.fixed, series_data.shape).estimator_for(series_data.shape) == "cell_flows"
    assert all(len(changes) == 1 for changes in entry.ablations.values())
    varied = Counter(key for changes in entry.ablations.values() for key in changes)
    assert varied == dict.fromkeys(entry.ranges, 3) == {"lam": 3, "warmup": 3, "ema_beta": 3}


def test_the_ablation_leads_from_the_paper_to_our_method_one_step_at_a_time(series_data):
    study, shape = load_space("cicfm_ablation").methods["from_paper"], series_data.shape
    rungs = [study.method.settings(study.fixed | row, shape).departures(shape) for row in study.ablations.values()]
    assert all(before != after for before, after in pairwise(rungs))
    assert rungs[-2] == settings_for(CicfmSettings, shape).departures(shape)
    assert rungs[-1][0].startswith("no density flow")


def test_the_description_has_the_missing_rates_of_table_3():
    cohort = load_cohort(data_spec({"name": "simulation", "rows": 300, "min_group": 2, "fractions": [7, 1, 2]}))
    cohort.source.hourly.values[cohort.split == TEST, :12] = np.nan
    found = describe(cohort, leaks_checked=True)["series"]
    assert {own["split"]: own["missing_rate"] for own in found} == {"train": 0, "val": 0, "test": 0.25}
    assert [sum(own[key] for own in found) for key in ("records", "positive")] == [300, cohort.y.sum()]
