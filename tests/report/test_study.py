import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from platform.fronts.intervals import holm
from platform.reporting.answer import answer
from platform.reporting.build import build_report
from platform.reporting.study_tables import all_tables, study_table
from tests.report.made_up import Law, analysis_of, made_up_run, study_of
from trainables.scoring.splits import measure

FOLDS = 4
METHODS = {
    "cicfm": [Law((0, 0.5), 1.5), Law((0, 0.1), 1.2), Law((0, 0.9), 1.2, variant="off", base="cicfm-1")],
    "mmd": [Law((0, 0.3), 0.8, departures=["no kernel"])],
    "plain": [Law((0, 0.9), 1.6)],
}

pytestmark = pytest.mark.xdist_group("study")


@pytest.fixture(scope="module")
def run():
    return made_up_run(METHODS, ["auroc", "eo_ks.age"], folds=FOLDS, rows=2400, names=["a", "b"])


@pytest.fixture(scope="module")
def built(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    build_report([run], folder)
    return folder


def knees(run, built, dataset, method):
    """Each seed's test predictions of each fold's knee."""
    names = pd.read_csv(built / "front.csv").query("knee and dataset == @dataset and method == @method")["trial"]
    blocks = []
    for fold, split in enumerate(run.split(name, "test") for name in names):
        shared = {"fold": fold, "y": split.panel.y, "age": split.panel.groups[:, 1], "sex": split.panel.groups[:, 0]}
        for seed, scores in split.seeds.items():
            blocks.append(
                pd.DataFrame(shared | {"seed": seed, "score": scores.score[:, 0], "decision": scores.decision})
            )
    return pd.concat(blocks)


def fold_aurocs(rows):
    return rows.groupby(["fold", "seed"]).apply(lambda own: roc_auc_score(own.y, own.score)).groupby("fold").mean()


@pytest.mark.parametrize(("dataset", "method"), [("a", "cicfm"), ("b", "plain")])
def test_the_tables_equal_ones_computed_from_the_predictions(run, built, dataset, method):
    rows = knees(run, built, dataset, method)
    seeds = [own for _, own in rows.groupby("seed")]
    distances = [
        stats.ks_2samp(*(own.score[(own.y == y) & (own.age == age)] for age in (0, 1))).statistic
        for own in seeds
        for y in (0, 1)
    ]
    gaps = [
        equalized_odds_difference(own.y, own.decision, sensitive_features=own[a], agg="mean")
        for own in seeds
        for a in ("sex", "age")
    ]
    wide = pd.read_csv(built / "tables/study.csv").set_index("Method").loc[method]
    assert wide[[f"{dataset}: AUROC", f"{dataset}: AUROC sd"]].tolist() == pytest.approx(
        fold_aurocs(rows).agg(["mean", "std"]).tolist()
    )
    assert wide[f"{dataset}: EO-KS distance (age)"] == pytest.approx(np.mean(distances))
    long = pd.read_csv(built / "tables/methods.csv").set_index(["Data", "Method"]).loc[dataset, method]
    assert long["EO gap"] == pytest.approx(np.mean(gaps))
    assert long["Balanced accuracy"] == pytest.approx(
        np.mean([balanced_accuracy_score(s.y, s.decision) for s in seeds])
    )


def test_the_paired_test_is_nadeau_and_bengios_with_holms_correction(run, built):
    table = pd.read_csv(built / "tables/tests.csv")
    differences = fold_aurocs(knees(run, built, "a", "cicfm")) - fold_aurocs(knees(run, built, "a", "mmd"))
    t = differences.mean() / np.sqrt((1 / FOLDS + 1 / (FOLDS - 1)) * differences.var())
    assert table.loc[0, ["Against", "Metric", "p"]].tolist() == [
        "mmd",
        "AUROC",
        pytest.approx(2 * stats.t.sf(abs(t), FOLDS - 1)),
    ]
    assert len(table) == 8 and table["Corrected p"].min() == pytest.approx(8 * table["p"].min())
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_report_has_ranks_fronts_ablations_and_departures(built):
    ranks = pd.read_csv(built / "tables/ranks.csv").set_index("Method")
    assert ranks["Accuracy"].to_dict() == {"plain": 1, "cicfm": 2, "mmd": 3} and ranks.index[0] == "cicfm"
    front = pd.read_csv(built / "tables/front.csv").query("Data == 'a' and Method == 'cicfm'")
    assert len(front) > 1 and front["AUROC"].is_monotonic_decreasing
    assert pd.read_csv(built / "tables/ablation_cicfm_b.csv").loc[1, "EO-KS distance (age) lo"] > 0
    latex = (built / "tables/study.tex").read_text("utf-8")
    assert all(part in latex for part in ("mmd differs from its paper: no kernel", r"\textbf{", r"\underline{"))
    assert (built / "figures/pooled_eo_ks_age.pdf").read_bytes().startswith(b"%PDF")
    assert pd.read_csv(built / "tables/counts_a.csv")["Test"].sum() == 2 * 2400


def test_an_unfinished_study_pools_what_it_has_and_says_so(run):
    missing = ("b", "a3", "a0-mmd")
    study = study_of(replace(run, trials={n: t for n, t in run.trials.items() if not n.startswith(missing)}))
    said = answer(study)[0]
    assert all(
        words in said for words in ("a has 3 of its 4 folds", "some folds lack mmd", "No trial has finished on b")
    )
    assert pd.read_csv(io.StringIO(study_table(study.datasets).csv()))["Method"].tolist() == [
        "cicfm",
        "plain",
        "constant",
    ]


def test_two_folds_that_disagree_give_one_interval_and_one_verdict_and_the_loss_is_named():
    plain, fair = Law((0, 0.8), 1.6), Law(strength=1.1)
    run, idle = (made_up_run({"mmd": [law], "plain": [plain]}, folds=2, rows=4000) for law in (fair, plain))
    run.trials["toy1-mmd-0"], run.stored["toy1-mmd-0"] = idle.trials["toy1-mmd-0"], idle.stored["toy1-mmd-0"]
    study = study_of(run)
    (first, *rest), tables = answer(study), {table.name: table for table in all_tables(study)}
    *_, cost, p, _, verdict = tables["tests"].rows[0]
    assert p.value > 0.05 and verdict == "may be worse" and not cost.place
    assert f"with a possible loss of {-cost.value:.3f} in AUROC" in first and "too few folds to be sure" in first
    assert "cuts" not in first and "cost" not in first
    assert f"AUROC {cost}" in " ".join(rest) and "With so few folds" in " ".join(rest)
    assert tables["tests"].rows[1][4].low == -1


def test_a_groups_large_loss_is_named_when_two_seeds_disagree_and_its_limits_are_possible():
    run = made_up_run({"mmd": [Law()], "plain": [Law((0, 0.8))]}, rows=4000)
    test = run.stored["mmd-0"]["test"]
    for scores, share in zip(test.seeds.values(), (0.3, 0.8), strict=True):  # of the old, who are no longer flagged
        scores.decision[(test.panel.groups[:, 1] == 1) & (np.random.default_rng(0).random(1000) < share)] = 0
    run.add(run.trials["mmd-0"].with_changes(results=measure(run.stored["mmd-0"])))
    study = study_of(run)
    (table,) = [table for table in all_tables(study) if table.name == "group_changes"]
    _, _, sensitivity, *_, worse = next(row for row in table.rows if row[1] == "old")
    assert sensitivity.low == -1 and 0 < sensitivity.high <= 1 and "Sensitivity (too few seeds" in worse
    assert re.search(r"sensitivity where age is old \(0\.[89]\d+ to 0\.[34]\d+, with too few seeds", answer(study)[0])


def test_a_study_has_every_table_of_a_single_run():
    dense = [Law((0, lam), 1 + lam, {"lam": lam}) for lam in np.linspace(0, 0.7, 9).tolist()]
    methods = {"cicfm": [*dense, Law(settings={"lam": 0}, variant="off", base="cicfm-0")], "plain": [Law((0, 0.9))]}
    single, study = (
        {table.name.removesuffix("_toy") for table in all_tables(study_of(made_up_run(methods, folds=k, rows=1200)))}
        for k in (0, 2)
    )
    assert study == single | {"study", "ranks"}
    assert {"hypervolume", "seeds", "audit", "effects_cicfm", "setting_cicfm_lam", "ablation_cicfm"} <= single


def test_constants_that_differ_between_folds_have_no_gap():
    run = made_up_run({"plain": [Law()]}, folds=2, rows=1200)
    for scores in run.stored["toy1-constant-0"]["test"].seeds.values():
        scores.score[:], scores.decision[:] = 0.6, 1
    analysis = analysis_of(run)
    for name in ("eo_ks", "eo_max", "dp"):
        assert analysis.interval(analysis.constants[0].knee, name) == (0, 0, 0)
