"""Whom a model serves worse, each group's intervals, and the metrics that a card and `evaluate` lead with."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from platform import evaluate, pick
from platform.fronts.groups import GroupFigure
from platform.fronts.intervals import Interval
from platform.fronts.pairing import paired_folds
from platform.fronts.privacy import Sharing
from platform.fronts.study import StudyAnalysis
from platform.models.assessment import Assessment, main_metrics
from platform.models.served import served_worse
from platform.models.verdicts import MeasuredRows
from platform.reporting.answer import answers
from platform.reporting.table import markdown_text
from tests.helpers import ROLES, sweep_without_ray, table
from tests.report.test_privacy import ward
from trainables.metrics.names import METRICS
from trainables.metrics.panel import Panel, Scores


def assessed(y, group, score, classes=2, person=None, quantiles=None):
    panel = Panel(y, group[:, None], ["g"], classes, np.zeros((len(y), 0)), 10)
    rows = MeasuredRows(panel, {"g": list("abcd")[: group.max() + 1]}, [], Sharing(10))
    scores = Scores(score[:, None], (score >= 0.5) * 1 if classes else score, quantiles=quantiles)
    return Assessment("m", rows, np.arange(len(y)) if person is None else person, scores)


def counted(cells):
    """Each group has 200 negatives, of which 20 are flagged, and (flagged, all) of its positives."""
    rows = [(g, 0, flagged) for g in range(len(cells)) for flagged in np.arange(200) < 20]
    rows += [(g, 1, flagged) for g, (hits, size) in enumerate(cells) for flagged in np.arange(size) < hits]
    group, y, flagged = np.transpose(rows)
    return y, group, 0.25 + 0.5 * flagged


def test_every_group_that_falls_behind_is_named_and_the_worst_first():
    first, *rest = assessed(*counted([(108, 300), (54, 300), (3, 100), (100, 300)])).served_worse
    assert first == (
        "The model misses more of the positives where g is c (sensitivity 0.030) or b (0.180) "
        "than where it is a (0.360)."
    )
    assert "wrongly flags" not in " ".join(rest)
    none, unsure = assessed(*counted([(108, 300), (2, 12)])).served_worse
    assert none.startswith("No group") and "b (sensitivity 0.167)" in unsure and unsure.endswith("could be chance.")


def test_a_fair_model_is_seldom_said_to_serve_anyone_worse():
    rng, group, claims = np.random.default_rng(0), np.repeat([0, 1, 2, 3], [400, 150, 60, 60]), 0
    for _ in range(150):
        y = (rng.random(len(group)) < 0.35) * 1
        claims += (
            assessed(y, group, 1 / (1 + np.exp(1.5 - 1.5 * y - rng.normal(size=len(y))))).served_worse[0][:3] == "The"
        )
    assert claims <= 0.05 * 150


def test_a_numeric_label_has_errors_and_coverage():
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2], 600)
    y = rng.normal(size=len(group)) * np.array([1, 1.7, 0.5])[group]
    quantiles = np.tile(np.linspace(-1.645, 1.645, 10), (len(y), 1))
    said = assessed(y, group, np.zeros(len(y)), 0, quantiles=quantiles).served_worse
    a, b, c = (f"{error:.3f}" for error in np.abs(y).reshape(3, -1).mean(1))
    assert said[0] == f"The model makes larger errors where g is b (MAE {b}) or a ({a}) than where it is c ({c})."
    assert re.match(r"The model gives intervals that miss more often where g is b \([^)]* 0.6\d+\) than", said[1])


@pytest.mark.parametrize("hits", [0, 3, 20, 40])
def test_a_groups_interval_is_near_the_exact_binomial_one(hits):
    found = assessed(*counted([(108, 300), (hits, 40)])).group_intervals[GroupFigure("g", "b", "sensitivity")]
    assert found == pytest.approx([hits / 40, *binomtest(hits, 40).proportion_ci()], abs=0.04 if hits % 40 else 1e-6)


def test_twelve_people_who_are_all_found_do_not_prove_a_high_sensitivity():
    y, group, score = (np.repeat(own, 5) for own in counted([(6, 6), (6, 6)]))
    found = assessed(y, group, score, person=np.arange(len(y)) // 5).intervals["sensitivity"]
    assert found == pytest.approx([1, *binomtest(12, 12).proportion_ci()])


def test_beside_a_small_count_sentences_and_limits_are_rounded(tmp_path):
    frame = ward([(500, 163), (400, 121), (60, 9)], 0)
    frame.loc[frame.g == "b", "lab"] -= 1
    found = evaluate.run(None, frame, tmp_path, scores="lab", threshold=0.9, label="y", sensitive="g")
    said = next(sentence for sentence in found.served_worse if "misses" in sentence)
    limits = pd.read_csv(tmp_path / "groups.csv").filter(like="Sensitivity")
    figures = np.r_[np.array(re.findall(r"\d\.\d+", said), float), limits[:2].to_numpy().ravel()] * 50
    assert len(figures) == 8 and np.allclose(figures, figures.round()) and limits.iloc[2].isna().all()
    assert found.served_worse[-1] == "There are too few rows to judge the positives of g=c."


def test_a_group_named_unknown_is_not_the_rows_without_a_group():
    frame = ward([(200, 100)] * 3, 0, rare_lab=-9).replace({"g": {"b": "unknown", "c": None}})
    found = evaluate.run(None, frame, scores="lab", threshold=0.9, label="y", sensitive="g")
    assert all(row[3].low <= row[3].value <= row[3].high for row in found.tables[-1].rows)
    assert "g is (left blank) (sensitivity 0.000)" in " ".join(found.served_worse)


def test_one_group_alone_is_compared_with_nobody():
    assert served_worse({GroupFigure("g", "a", "sensitivity"): Interval(0.1, 0, 0.2)}, 2, Sharing(10)) == []


@pytest.mark.parametrize(
    ("classes", "graph", "needed"),
    [(2, False, "tpr_gap"), (3, False, "macro_f1"), (0, False, "coverage_gap"), (2, True, "cpd")],
)
def test_about_ten_metrics_fit_each_task_and_the_users_are_among_them(classes, graph, needed):
    names = [name for name, own in METRICS.items() if own.needs != ("regression" if classes else "classes")]
    names = [name for name in names if name != "cost" and (graph or METRICS[name].kind != "graph")]
    measured = dict.fromkeys(names, Interval(0.5, 0.4, 0.6))
    usual = main_metrics(measured, classes, [])
    assert needed in usual and 9 <= len(usual) <= 10
    measured |= dict.fromkeys(["eddi_cont.age", "mine:benefit"], Interval(0.5, 0.4, 0.6))
    chosen = main_metrics(measured, classes, ["eddi_cont.age", "hsic", "absent"])
    assert {needed, "eddi_cont.age", "hsic", "mine:benefit"} < set(chosen) and len(chosen) == 10


def test_the_card_and_the_page_agree_and_name_no_folder(tmp_path):
    (tmp_path / "net.py").write_text("from sklearn.linear_model import LogisticRegression as Line")
    methods = {"line": {"method": "trees", "estimator": f"{tmp_path}/net.py:Line"}}
    table().to_csv(tmp_path / "ward.csv", index=False)
    space = {"data": ROLES | {"path": str(tmp_path / "ward.csv")}, "seeds": 1, "audit": False, "methods": methods}
    run = sweep_without_ray(space | {"objectives": ["auprc", "sakl"]}, tmp_path / "run")
    saved = pick.run(run.path, "fpr_gap.sex<=0.9", out=tmp_path / "model")
    found = evaluate.run(tmp_path / "model", tmp_path / "ward.csv", tmp_path / "audit", trust_code=True)
    card, page = ((tmp_path / name).read_text("utf-8") for name in ("model/CARD.md", "audit/report.html"))
    shown, folded = card.split("<details>", 1)
    titles = pd.read_csv(tmp_path / "audit/main_metrics.csv")["Metric"].tolist()
    assert titles == re.findall(r"^\| ([^|]+) \| \d", shown.split("**Main metrics.**")[1], re.MULTILINE)
    assert {"AUPRC", "SAKL", "FPR gap (sex)"} < set(titles) and "HSIC" in folded and "HSIC" not in shown
    assert all(sentence in card and sentence in page for sentence in found.served_worse)
    assert "**Met.** FPR gap (sex) must be at most 0.9. It is" in card
    assert f"score ≥ {saved.decider.threshold:.6g}" in page and "net.py:Line" in card
    assert tmp_path.name not in card + page


def test_the_card_opens_as_the_report_does_and_outlives_a_damaged_reference(tmp_path, capsys):
    methods = {"trees": {}, "thresholds": {"gap": 0.03}}
    space = {"data": {"label": "y", "sensitive": ["g"]}, "seeds": 1, "audit": False, "methods": methods}
    frame = ward([(700, 500), (700, 500)], 0, rare_lab=-1)
    run = sweep_without_ray(space | {"objectives": ["accuracy", "eo_max"]}, tmp_path / "run", frame)
    (opening,) = answers(StudyAnalysis(paired_folds([run])))
    pick.run(run.path, trial="thresholds-0000", out=tmp_path / "model")
    card = (tmp_path / "model/CARD.md").read_text("utf-8")
    assert card.split("\n\n")[1] == markdown_text(opening.sentence) and "cuts" in opening.sentence
    assert opening.sentence in capsys.readouterr().out
    damaged = run.folder("trees-0000") / "predictions.parquet"
    damaged.write_bytes(bytes(damaged.stat().st_size))
    assert pick.run(run.path, trial="thresholds-0000", out=tmp_path / "model").trial == "thresholds-0000"


def test_a_run_of_only_useless_fair_models_still_gives_one_by_name(tmp_path):
    space = {"data": {"label": "y", "sensitive": ["g"], "drop": ["lab"]}, "seeds": 1, "audit": False}
    run = sweep_without_ray(
        space | {"methods": {"thresholds": {"gap": 0.05}}}, tmp_path / "run", ward([(99, 99)] * 2, 0)
    )
    pick.run(run.path, trial="thresholds-0000", out=tmp_path / "model")
    card = (tmp_path / "model/CARD.md").read_text("utf-8")
    assert "cannot say what fairness costs" in card and "this model is useless" in card
