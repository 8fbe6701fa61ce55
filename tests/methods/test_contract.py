"""One suite for every method."""

import numpy as np
import pytest

from search_spaces.loading import SHIPPED, load_space
from tests.helpers import ROOT, cohort_of, table
from trainables.contract import Broken, Contract, scores
from trainables.data.prepare import prepare
from trainables.jobs.job import PREDICTIONS
from trainables.methods.registry import METHODS, MethodRef
from trainables.settings import SEQUENCE_ENCODERS, EncoderSettings
from trainables.shape import TEST
from trainables.trees.shared import Trees, with_trees
from trainables.trial import Runner

ON_TABLES = [name for name, (_, settings) in METHODS.items() if issubclass(settings, EncoderSettings)]
SCORING = """
import random
from trainables.layers import SEEDS_ARE_BATCHED
from trainables.methods.baselines.plain import Plain
class M(Plain):
    def score(self, batch):
        return {}
"""
# The paper's CI-CFM is far too large for a test. As printed it diverges, so it learns only when ξ spares the heads.
SCALED_DOWN = {"cicfm_paper": {"channels": 2, "width": 16, "head_width": 8, "ode_steps": 2}}
SCALED_DOWN["sifair_paper"] = {"epochs": None, "steps": 12, "transport_steps": 4, "backbone_steps": 20}
TRAINABLE = {"cicfm_paper": {"encoder": "boosted", "steps": 100, "lr": 0.01, "head_training": "flow_matching"}}
RIVALS = {"oxonfair": {}, "exponentiated_gradient": {"max_iter": 2}}
FORMS = [
    *(
        (name, SCALED_DOWN.get(name, {}) | TRAINABLE.get(name, {}) | RIVALS.get(name, {}))
        for name in METHODS
        if name != "scores"
    ),
    ("trees", {"estimator": "sklearn.ensemble:ExtraTreesClassifier", "estimator_settings": {"n_estimators": 5}}),
    ("postprocess", {"read_attribute": True}),
    ("cicfm", {"estimator": "velocity", "ema_beta": 0.9, "steps": 40}),
    ("cicfm", {"estimator": "likelihood", "heads": 4, "probes": 1, "ode_steps": 2, "steps": 10}),
    ("cicfm", {"prediction": "sample", "solver": "heun", "ode_steps": 6, "lam": 0.1}),
    ("cicfm", {"encoder": "summary", "end_to_end": True, "dropout": 0.2, "ema_beta": 0.9, "steps": 60, "lam": 0.1}),
    ("plain", {"encoder": "unet", "end_to_end": True, "channels": 8, "steps": 80, "batch_size": 64}),
    ("sifair", {"sigma": "adaptive", "sampler": "jump", "read_attribute": False, "steps": 20}),
    ("my_method:MeanGap", {}),
    ("my_logistic:Logistic", {"c": 0.01}),
]


@pytest.mark.parametrize(("name", "settings"), FORMS, ids=str)
def test_contract(name, settings, series_data, graph_data, device):
    method = MethodRef.find(name, ROOT / "examples")
    data = graph_data if method.settings_class.on_graphs else series_data
    if getattr(method.settings(settings), "prediction", None) == "sample":
        data = with_trees(prepare(cohort_of(table(2000)))[0])  # one draw is too noisy to judge on fewer rows
    if name in RIVALS:  # they take one attribute, and are slow with many groups
        data = prepare(cohort_of(table(400)))[0]
    for check in Contract(method, settings, data, device).checks:
        check()


ADVERSARIAL = """
import torch
from trainables.methods.baselines.plain import Plain
class M(Plain):
    def __init__(self, settings, shape):
        super().__init__(settings, shape)
        self.adversary = torch.nn.Linear(1, shape.groups[0])
    def loss(self, batch):
        score = self.score(batch)
        task, reversed_score = self.task_loss(score, batch.y), 2 * score.detach() - score
        guessing = -(self.adversary(reversed_score).log_softmax(-1) * batch.attribute).sum(-1).mean()
        return {}
"""


def test_the_contract_asks_a_method_with_an_adversary_for_a_monitor(series_data):
    def check(returned):
        Contract(MethodRef("m:M", ADVERSARIAL.format(returned)), {}, series_data).can_tell_its_best_weights()

    with pytest.raises(Broken, match="monitor"):
        check("task + guessing")
    check("{'loss': task + guessing, 'monitor': task - guessing}")


@pytest.mark.parametrize(
    ("score", "check"),
    [
        ("self.head(self.encoder(batch)) - self.head(self.encoder(batch)).mean()", "reloads_and_ignores_its_batch"),
        ("self.head(self.encoder(batch)) + batch.x[:, :1] * random.random()", "repeats_exactly"),
        ("0 * self.head(self.encoder(batch))", "learns"),
        ("self.head(self.encoder(batch)) + batch.x[:, :1] * SEEDS_ARE_BATCHED.get()", "ignores_other_seeds"),
    ],
)
def test_the_contract_catches_a_broken_method(score, check, series_data):
    source = SCORING.format(score)
    with pytest.raises(Broken):
        getattr(Contract(MethodRef("m:M", source), {}, series_data), check)()


@pytest.mark.parametrize(
    "read", ["batch.attribute", "batch.all.attribute[batch.index]", "batch.all.groups[batch.index]"]
)
def test_a_method_cannot_read_the_attribute_without_saying_so(read, series_data):
    source = SCORING.format(f"self.head(self.encoder(batch)) + {read}[:, :1]")
    runner = Runner(series_data)
    assert "reads_attribute" in runner.advance(runner.job(MethodRef("m:M", source), {"steps": 2}, [0])).error


def test_a_blind_method_finds_no_groups_and_no_labels_behind_its_batch(series_data):
    rows = Runner(series_data, "cpu").rows.for_scoring(reads_attribute=False)
    assert (rows.world.groups == -1).all()
    for name in ("data", "y", "cells", "covariates", "counterfactuals"):
        with pytest.raises(ValueError, match=r"reads_attribute|only during training"):
            getattr(rows, name)


@pytest.mark.parametrize("encoder", ["mlp", "summary", "boosted", *SEQUENCE_ENCODERS])
def test_any_method_takes_any_encoder(encoder, series_data, device):
    runner = Runner(series_data, device)
    small = {
        "encoder": encoder,
        "end_to_end": True,
        "steps": 3,
        "checks": 1,
        "width": 8,
        "channels": 2,
        "batch_size": 16,
    }
    errors = {name: runner.train(name, 2, **SCALED_DOWN.get(name, {}) | small).error for name in ON_TABLES}
    assert not any(errors.values()), errors


@pytest.mark.parametrize("label", ["lab", "band"])
def test_numbers_and_several_classes_with_several_attributes(label, device):
    frame = table().assign(band=lambda f: np.digitize(f["lab"], [-0.5, 0.5]))
    frame["hint"] = frame["lab"] + np.random.default_rng(1).normal(0, 0.5, len(frame))
    cohort = cohort_of(frame, label=label, sensitive=["sex", "age:50"], drop=list({"lab", "band"} - {label}))
    data = prepare(cohort)[0]
    runner = Runner(Trees.fit(data).attach(data), device)
    for name in set(ON_TABLES) - {"thresholds"} - ({"mmd", "cicfm_histogram"} if label == "lab" else set()):
        printed = SCALED_DOWN[name] | TRAINABLE[name] | {"prediction": "mean"} if name in TRAINABLE else {}
        outcome = runner.train(name, 2, **printed | {"steps": 80, "batch_size": 128})
        assert outcome.error is None, name
        val = outcome.details["results"][0]
        assert val["rmse"] < 0.7 if label == "lab" else val["auroc"] > 0.8, name


def test_flipping_every_test_label_changes_no_validation_figure():
    frame = table()
    flipped = frame.copy()
    test = cohort_of(frame).split == TEST
    flipped.loc[test, "outcome"] = frame.loc[test, "outcome"].map({"yes": "no", "no": "yes"})
    results = []
    for cohort in map(cohort_of, (frame, flipped)):
        data = prepare(cohort)[0]
        results.append(Runner(Trees.fit(data).attach(data), "cpu").train("cicfm", 1).details["results"])
    assert results[0][0] == results[1][0]
    assert results[0][1]["auroc"] == pytest.approx(1 - results[1][1]["auroc"])


def searched_settings():
    found = {}
    for name in SHIPPED:
        for study in load_space(name).methods.values():
            for key, span in study.ranges.items() if study.method.is_network else ():
                each = (
                    span.kind == "choice" and key != "gap"
                )  # on few rows, one rule is the best within two near bounds
                found.setdefault((study.method.name, key), span.values if each else (span.at(0.1), span.at(0.9)))
    return [(*key, values) for key, values in found.items() if key[1] not in ("dropout", "lr") or key[0] == "cicfm"]


@pytest.mark.parametrize(("method", "key", "values"), searched_settings(), ids=str)
def test_every_searched_setting_changes_the_result(method, key, values, series_data, graph_data):
    fields = METHODS[method][1].model_fields
    runner = Runner(graph_data if METHODS[method][1].on_graphs else series_data, "cpu")
    short = {"steps": 12, "checks": 1} | ({"backbone_steps": 10} if "backbone_steps" in fields else {})
    outcomes = [runner.train(method, 1, **SCALED_DOWN.get(method, {}) | short | {key: value}) for value in values]
    assert len({outcome.files[PREDICTIONS] for outcome in outcomes}) == len(values)


@pytest.mark.parametrize(
    ("method", "base", "changes"),
    [
        ("cicfm", {"estimator": "velocity"}, [{"ema_beta": 0.9}, {"lam": 5}, {"warmup": 0.9}, {"head_width": 8}]),
        (
            "cicfm",
            {"estimator": "likelihood", "ode_steps": 2},
            [{"ema_beta": 0.9}, {"read_q_at": "permuted"}, {"probes": 1}, {"solver": "heun"}, {"ode_steps": 3}],
        ),
    ],
)
def test_every_ablation_changes_the_result(method, base, changes, series_data):
    runner = Runner(series_data, "cpu")
    found = [scores(runner.train(method, 1, **{"steps": 12, "checks": 1} | base | change)) for change in [{}, *changes]]
    assert len({each.tobytes() for each in found}) == len(found)


def test_table_methods_run_on_a_graph_too(graph_data):
    found = Runner(graph_data, "cpu").train("cicfm", 1).details["results"][0]
    assert found["cpd_flip"] == 0 < found["cpd"]
