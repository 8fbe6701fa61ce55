import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from platform.fronts.intervals import holm
from platform.fronts.study import StudyAnalysis
from platform.reporting.build import build_report
from platform.reporting.study_answer import study_answer
from platform.reporting.study_tables import main_table
from tests.report.made_up import Law, made_up_run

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
    study = StudyAnalysis([replace(run, trials={n: t for n, t in run.trials.items() if not n.startswith(missing)})])
    said = study_answer(study)[0]
    assert all(words in said for words in ("a has 3 of its 4 folds", "some folds lack mmd", "b has no results"))
    assert pd.read_csv(io.StringIO(main_table(study.datasets).csv()))["Method"].tolist() == [
        "cicfm",
        "plain",
        "constant",
    ]


def test_when_folds_disagree_a_loss_is_named_but_no_cut_is_claimed():
    plain, fair = Law((0, 0.8), 1.6), Law(strength=1.1)
    run, idle = (made_up_run({"mmd": [law], "plain": [plain]}, folds=2, rows=4000) for law in (fair, plain))
    run.trials["toy1-mmd-0"], run.stored["toy1-mmd-0"] = idle.trials["toy1-mmd-0"], idle.stored["toy1-mmd-0"]
    (dataset,) = (study := StudyAnalysis([run])).datasets
    across_folds = dataset.pool.difference(*(dataset.pooled(dataset.knees(m)) for m in ("mmd", "plain")), "auroc")
    said = study_answer(study)[0]
    assert across_folds.p > 0.05 and f"at a cost of {-across_folds.value:.3f} in AUROC" in said
    assert "cuts" not in said and "the folds differ too much to be sure" in said
