"""SI-Fair's parts against closed forms, what each setting buys, and the paper's own form."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge

from platform.fronts.reference import unlike_settings
from platform.search import setup
from platform.store.records import Trial
from search_spaces.loading import load_space
from tests.helpers import TINY_GRAPH
from trainables.base.errors import BadInput
from trainables.contract import scores
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.prepare import prepare
from trainables.jobs.job import WEIGHTS, AuditJob
from trainables.methods.registry import MethodRef
from trainables.methods.sifair import endpoint
from trainables.methods.sifair.classifier import Classifier
from trainables.methods.sifair.departures import departures_by_setting
from trainables.methods.sifair.disentangle import Disentangle, Layout
from trainables.methods.sifair.parity import histogram_gap
from trainables.methods.sifair.settings import SifairPaperSettings, SifairSettings
from trainables.methods.sifair.target import Coupling
from trainables.training.stack import Stack
from trainables.trial import Runner

SHORT = {"steps": 8, "epochs": None, "backbone_steps": 10}


def test_the_unbiased_part_is_white_and_does_not_covary_with_the_attribute():
    torch.manual_seed(0)
    attribute = torch.eye(3)[torch.randint(3, (2000,))]
    s = torch.randn(2000, 6) + attribute @ torch.randn(3, 6)
    disentangle = Disentangle(Layout(2, 3, 4, 0), 6)
    disentangle.fit(s, attribute)
    biased, unbiased = disentangle(s).split([2, 4], 1)
    assert (unbiased.T @ attribute / 2000).abs().max() < 1e-4 < 0.1 < (biased.T @ attribute / 2000).abs().max()
    assert torch.allclose(disentangle(s).T.cov(), torch.eye(6), atol=0.01)


def test_the_classifier_is_ridge_logistic_regression(graph_data):
    torch.manual_seed(0)
    x = torch.randn(500, 4)
    y = (x[:, 0] + torch.randn(500) > 0.5).long()
    classifier = Classifier(4, graph_data.shape)
    classifier.weight.copy_(classifier.problem(x, y, 0.01 * torch.eye(4)).solve())
    expected = LogisticRegression(C=1 / (0.01 * 500), tol=1e-8).fit(x, y).decision_function(x)
    assert np.allclose(classifier(x)[:, 0], expected, atol=1e-2)


def test_the_linear_endpoint_is_least_squares_with_each_constraint_as_more_rows():
    torch.manual_seed(0)
    context, x1 = torch.randn(300, 4, 5), torch.randn(300, 4, 2)  # observed, two counterfactuals, a similar node
    x1 += context[..., :2]
    linear = endpoint.LinearEndpoint(5, 2)
    linear.fit(Coupling(x1, x1, context), consistency=3, lipschitz=0.5)

    inputs = torch.nn.functional.pad(context, (0, 1), value=1.0)
    rows = [inputs[:, :3].flatten(0, 1), (inputs[:, 1:3] - inputs[:, :1]).flatten(0, 1), inputs[:, 3] - inputs[:, 0]]
    weights = np.repeat([1 / 900, 3 / 600, 0.5 / 300], [900, 600, 300])
    wanted = torch.cat([x1[:, :3].flatten(0, 1), torch.zeros(900, 2)])
    expected = Ridge(endpoint.RIDGE, fit_intercept=False).fit(torch.cat(rows), wanted, weights)
    assert np.allclose(linear(context[:, 0]), expected.predict(inputs[:, 0]), atol=1e-4)


def test_the_histogram_gap_sees_unequal_spreads_at_equal_means_and_ignores_scale():
    torch.manual_seed(0)
    attribute, logits = torch.eye(2).repeat(4000, 1), torch.randn(8000, 1)
    unequal = logits * (1 + attribute[:, :1])
    assert histogram_gap(logits, attribute) < 0.003 < 0.05 < histogram_gap(unequal, attribute)
    assert torch.isclose(histogram_gap(unequal / 50 + 3, attribute), histogram_gap(unequal, attribute), rtol=1e-2)


@pytest.fixture(scope="module")
def validation():
    """A trial's validation figures on a graph whose attribute moves features and edges."""
    spec = data_spec({"name": "gaussian_graph", "nodes": 2000, "degree": 10, "split_seed": 100})
    runner = Runner(prepare(load_cohort(spec), graph=True)[0], "cpu")
    return lambda method="sifair", **settings: runner.train(method, backbone_steps=30, **settings).results.on("val")[0]


def test_each_gap_has_a_setting_that_lowers_it(validation):
    neither = validation(counterfactual_weight=0, smoothing=0)
    assert validation(counterfactual_weight=1, smoothing=0)["cpd_true"] < 0.6 * neither["cpd_true"]
    assert validation(counterfactual_weight=0, smoothing=0.9)["snd"] < 0.7 * neither["snd"]
    smooth = validation(smoothing=0, lipschitz=16)
    assert smooth["snd"] < 0.7 * neither["snd"]
    assert validation(smoothing=0, lipschitz=16, parity=10)["sakl"] < 0.5 * smooth["sakl"]


def test_the_transport_lowers_cpd_with_no_help_from_the_classifier(validation):
    assert SifairSettings().invariance == 0
    assert validation(smoothing=0)["cpd"] < 0.5 * validation(transport="none")["cpd"]


def test_the_network_learns_what_a_linear_endpoint_misses():
    """The attribute scales the features, so the way to the other group's values is not linear in the inputs."""
    rng = np.random.default_rng(0)
    group, abilities = rng.integers(0, 2, 1500), rng.normal(size=(8, 1500))
    frame = {f"mark{place}": ability * (1 + 3 * group) for place, ability in enumerate(abilities)}
    frame |= {"sex": group, "outcome": abilities.sum(0) + rng.normal(0, 2, 1500) > 0}
    spec = data_spec({"label": "outcome", "sensitive": ["sex"], "edges": "knn"})
    runner = Runner(prepare(load_cohort(spec, pd.DataFrame(frame)), graph=True)[0], "cpu")
    plain = {"smoothing": 0, "lipschitz": 0, "backbone_steps": 4}
    learned, untrained, linear = (
        runner.train("sifair", **plain, **change).results.on("val")[0]
        for change in ({}, {"steps": 1, "lr": 1e-12}, {"transport": "target"})
    )
    assert untrained["cpd"] == pytest.approx(linear["cpd"], rel=0.02)
    assert learned["cpd"] < 0.5 * linear["cpd"] and learned["auroc"] > linear["auroc"] - 0.01


def test_a_blind_model_gives_a_flipped_attribute_the_same_score(validation):
    assert validation(read_attribute=False, steps=8)["cpd_flip"] == 0 < validation(steps=8)["cpd_flip"]


def test_the_bridge_narrows_the_gaps_that_its_target_aims_at(validation):
    plain, bridged = validation(transport="none"), validation("bridge", ridge=0.1, smoothing=1, counterfactual_weight=1)
    assert bridged["snd"] < 0.7 * plain["snd"] and bridged["cpd_true"] < 0.85 * plain["cpd_true"]
    assert bridged["auroc"] > 0.75


@pytest.mark.parametrize("method", ["sifair", "sifair_paper", "bridge"])
def test_a_shared_training_gives_what_a_fresh_one_gives(method, graph_data, monkeypatch):
    first = SHORT | {"transport_steps": 3}
    others = {"smoothing": 0.9, "hops": 3, "counterfactual_weight": 0.4, "ridge": 0.1, "invariance": 2, "parity": 1}
    others |= {"draws": 2, "sampler": "jump", "transport_steps": 2, "drift": "printed", "eps0": 0.3}
    others |= {"diffusion": "constant", "paths": "single"}
    late = MethodRef(method).settings(first).read_only_after_training()
    second = first | {name: others[name] for name in late}
    fresh = Runner(graph_data, "cpu").train(method, 2, **second)

    runner = Runner(graph_data, "cpu")
    earlier = runner.train(method, 2, **first)
    monkeypatch.setattr(Stack, "train_step", None)
    shared = runner.train(method, 2, **second)
    assert shared.error is None and shared.files == fresh.files != earlier.files and shared.curves == fresh.curves
    assert runner.train(method, 2, **first).files == earlier.files
    assert runner.train(method, 2, **second, lr=0.005).error  # this one needs steps of its own


@pytest.mark.parametrize(
    ("method", "base", "changes"),
    [
        ("sifair", {}, {"transport": "target", "losses": "score", "sampler": "jump", "eps0": 0.1, "hops": 2}),
        ("sifair", {"eps0": 0.5}, {"draws": 2, "paths": "single", "diffusion": "constant", "drift": "printed"}),
        ("sifair", {"fields": "paper"}, {"orthogonality": 5, "losses": "velocity", "disentangle": True}),
        ("sifair_paper", {"transport_steps": 3}, {"score_loss": "denoiser", "l2": 0.1, "time_margin": 0.2}),
    ],
)
def test_each_setting_changes_the_scores(method, base, changes, graph_data):
    runner = Runner(graph_data, "cpu")
    variants = [{}, *({name: value} for name, value in changes.items())]
    assert len({scores(runner.train(method, **SHORT | base | each)).tobytes() for each in variants}) == len(variants)


def test_the_papers_settings_depart_only_where_they_are_lowered(graph_data):
    assert SifairPaperSettings().departures(graph_data.shape) == []
    lowered = SifairPaperSettings(epochs=20, transport_steps=10).departures(graph_data.shape)
    assert lowered == ["transport steps: 10, not 100", "epochs of training: 20, not 200"]
    large = replace(graph_data.shape, train_rows=10_000)
    assert SifairPaperSettings().departures(large) == ["the fields are trained on 8,192 of the training nodes"]
    assert "no transport" in SifairSettings(transport="none").departures(graph_data.shape)[0]


def test_the_ablation_has_a_row_for_every_departure_and_a_way_from_the_paper_to_ours(graph_data):
    def departing(settings):
        paper = SifairPaperSettings().model_dump()
        return set(departures_by_setting(settings.model_dump(), settings.form, paper, graph_data.shape))

    entries = load_space("sifair_ablation").methods
    undone = {name for changes in entries["sifair"].ablations.values() for name in changes}
    assert departing(SifairSettings(parity=1, lipschitz=1)) <= undone
    reached = [SifairPaperSettings(**changes).model_dump() for changes in entries["sifair_paper"].ablations.values()]
    assert SifairSettings().model_dump() in reached


def test_the_default_space_searches_the_papers_noise_and_ablates_it_one_setting_at_a_time(graph_data):
    entries = load_space("sifair_pareto").methods
    assert set(entries["sifair_paper"].ranges) == {"eps0", "sigma"}
    for settings in entries["sifair_paper"].corners():
        assert [phrase for phrase in settings.departures(graph_data.shape) if phrase != "ε₀ is 0, not 0.1"] == [
            "training draws no time within 0.01 of either end",
            "transport steps: 10, not 100",
            "epochs of training: 10, not 200",
        ]
    for name in ("sifair", "sifair_paper"):
        assert {tuple(changes) for changes in entries[name].ablations.values()} == {("eps0",), ("sigma",)}


def test_an_entrys_own_trials_cap_its_budget_and_leave_the_default_folder_alone():
    def planned(overrides):
        (fold,) = setup.load(load_space("sifair_pareto", overrides={"data": TINY_GRAPH} | overrides), None)[1]
        return [method.budget for method in fold.info.methods.values()], setup.default_folder([fold.info])

    budgets, folders = zip(*map(planned, [{}, {"trials": 3}, {"sifair_paper.trials": 12}]), strict=True)
    assert budgets == ([24, 8, 1], [3, 3, 1], [24, 12, 1]) and len(set(folders)) == 1
    for wrong in (0, 2.5, True, "many"):
        with pytest.raises(BadInput, match="trials: give a whole number"):
            planned({"sifair.trials": wrong})


def test_along_the_transport_only_the_flow_changes_snd(graph_data):
    """With `counterfactual_weight: 0`, a blind flow moves nothing, so the curve must be flat."""
    runner = Runner(graph_data, "cpu")
    job = runner.job(MethodRef("sifair"), SHORT | {"counterfactual_weight": 0, "read_attribute": False}, [0])
    weights = runner.advance(job).files[WEIGHTS]
    audit = AuditJob(name="audit", method=job.method, settings=job.settings, seeds=job.seeds, weights=weights)
    curve = [point["snd"] for point in runner.advance(audit).audit["transport"]]
    assert curve == pytest.approx([curve[0]] * 5) and curve[0] > 0


def test_neighbourhood_fields_are_refused_for_training(graph_data):
    with pytest.raises(BadInput, match="only scores stored models"):
        SifairSettings(fields="neighbourhood").check(graph_data.shape)


def test_a_report_compares_the_backbones_training_with_gats_and_not_the_flows():
    def trial(method, **values):
        return Trial(name=method, method=method, settings=MethodRef(method).settings(values).model_dump())

    assert unlike_settings(trial("sifair_paper", epochs=5, lr=0.1), trial("gat"), ["epochs", "lr"]) == []
    assert unlike_settings(trial("sifair", backbone_steps=5), trial("gat"), ["backbone_steps"]) == ["steps"]
