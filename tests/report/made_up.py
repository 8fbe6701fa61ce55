"""Runs whose scores are drawn from a known law, so that a report can be checked without training."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.special import expit

from platform.fronts.pairing import paired_folds
from platform.fronts.study import StudyAnalysis
from platform.reporting.answer import answers
from platform.store.folder import Run
from platform.store.records import MethodInfo, RunInfo, Trial
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.decision import Policy
from trainables.scoring.rule import Bound, Rule
from trainables.scoring.splits import Split, decided, fit_decisions, measure
from trainables.shape import Shape

ATTRIBUTES = {"sex": ["f", "m"], "age": ["young", "old"]}


@dataclass
class Law:
    """A trial whose logit is `strength` × label + `shifts` · groups + noise."""

    shifts: tuple[float, float] = (0, 0)
    strength: float = 1.5
    settings: dict = field(default_factory=dict)
    bound: Bound | None = None
    reads_attribute: bool = False
    is_randomised: bool = False
    variant: str = ""
    base: str = ""
    departures: list[str] = field(default_factory=list)


@dataclass
class RunInMemory(Run):
    stored: dict = field(default_factory=dict)

    def _stored_split(self, trial, split, with_evidence=False):
        return self.stored[trial.name][split]


def made_up_run(
    methods,
    objectives=("auroc", "eo_ks"),
    rule="balanced_accuracy",
    folds=0,
    rows=6000,
    positive=0.3,
    seed=0,
    names=("toy",),
):
    """`methods` has each method's list of laws. `plain` is the unconstrained one."""
    run, rng = RunInMemory(Path(__file__).parent, []), np.random.default_rng(seed)
    for name in names:
        groups, y = rng.integers(0, 2, (rows, 2)), (rng.random(rows) < positive).astype(int)
        shared = rng.normal(size=rows)
        for fold in range(folds or 1):
            is_test = np.arange(rows) % (folds or 4) == fold
            index = {"val": np.flatnonzero(~is_test), "test": np.flatnonzero(is_test)}
            panels = {
                s: Panel(y[i], groups[i], list(ATTRIBUTES), 2, np.zeros((len(i), 0)), 10) for s, i in index.items()
            }
            info = _info(methods, list(objectives), rule, folds, name, fold, panels)
            run.infos.append(info)
            for method, laws in ({"constant": [Law(strength=0)]} | methods).items():
                for number, law in enumerate(laws):
                    logit = law.strength * (y - 0.5) + (groups - 0.5) @ law.shifts + shared
                    logits = [logit + 0.2 * np.random.default_rng([seed, fold, s]).normal(size=rows) for s in range(2)]
                    scores = [expit(law.strength * own + np.log(positive / (1 - positive))) for own in logits]
                    _add(run, info, method, number, law, scores, index, panels)
    return run


def study_of(*runs):
    return StudyAnalysis(paired_folds(runs))


def said_of(study):
    """The words of its answers, without their tables and details."""
    return " ".join(text for own in answers(study) for text in [own.sentence, *own.findings, *own.notes])


def assert_is_short_and_explained(study):
    """Each answer opens with one short sentence, and explains every abbreviation and method that it names."""
    for answer in answers(study):
        assert len(answer.sentence.split()) <= 35 and ". " not in answer.sentence
        text = " ".join([answer.sentence, *(row[0] for row in answer.table.rows), *answer.findings])
        assert set(re.findall(r"\b[A-Z]{2,}\b", text)) <= set(re.findall(r"\w+", " ".join(answer.terms)))
        for name in {entry.name for entry in study.folds[0].finished} & set(re.findall(r"\w+", text)):
            assert name in answer.terms or f"{name}, " in answer.table.caption


def analysis_of(*runs):
    return study_of(*runs).datasets[0]


def _info(methods, objectives, rule, folds, name, fold, panels):
    counts = [
        {"attribute": attribute, "group": group, "label": label, "train": 0, "measured": True, "known": True}
        | {split: int(((p.groups[:, a] == g) & (p.y == c)).sum()) for split, p in panels.items()}
        for a, (attribute, groups) in enumerate(ATTRIBUTES.items())
        for g, group in enumerate(groups)
        for c, label in enumerate(["no", "yes"])
    ]
    data = {"attributes": ATTRIBUTES, "classes": ["no", "yes"], "counts": counts, "rows": 0}
    splits = {split: len(panel.y) for split, panel in ({"train": panels["val"]} | panels).items()}
    data |= {"fingerprint": name, "split_fingerprint": str(fold), "splits": splits}
    entries = {}
    for method, laws in methods.items():
        keys = list(laws[0].settings)
        searched = [key for key in keys if len({str(law.settings[key]) for law in laws if not law.variant}) > 1]
        entries[method] = MethodInfo(
            method=method, keys=keys, searched=searched, unconstrained=method == "plain", budget=1
        )
    return RunInfo(
        name="made_up",
        data_name=name,
        fold=fold,
        prefix=f"{name}{fold}-" if folds else "",
        space={
            "threshold": rule,
            "seeds": 2,
            "folds": folds or None,
            "methods": dict.fromkeys(methods),
            "data": {"min_group": 10},
        },
        objectives=objectives,
        methods=entries,
        data=data,
        shape=Shape("binary", 1, 1, 0, 0, [2, 2], 0, np.bincount(panels["val"].y).tolist(), [], 0, 1, 1, False, []),
        versions={},
    )


def _add(run, info, method, number, law, scores, index, panels):
    splits = {}
    for split, i in index.items():
        seeds = {seed: Scores(score[i, None], np.zeros(len(i), int)) for seed, score in enumerate(scores)}
        splits[split] = Split(panels[split], i, i, seeds, {})
    name = f"{info.prefix}{method}-{number}"
    decisions = fit_decisions(splits["val"], Policy(info.rule, law.bound))
    run.stored[name] = splits if method == "constant" else {s: decided(own, decisions) for s, own in splits.items()}
    trial = Trial(
        name=name,
        dataset=info.data_name,
        fold=info.fold,
        method=method,
        implementation=method,
        status="ok",
        threshold=str(Rule.parse(info.space.threshold)),
        results=measure(run.stored[name]),
        base=law.base and info.prefix + law.base,
        **{key: getattr(law, key) for key in ("settings", "bound", "reads_attribute", "variant", "departures")},
        is_randomised=law.is_randomised,
        decisions=decisions,
    )
    run.add(trial)
