import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from platform.fronts.comparison import Change
from platform.fronts.intervals import Estimate, holm
from platform.fronts.matched import matches
from platform.fronts.methods import BOUNDS
from platform.reporting.answer import answers
from platform.reporting.build import build_report
from platform.reporting.matched import matched_sentences, matched_tables
from platform.reporting.study_tables import all_tables, study_table
from tests.report.made_up import Law, analysis_of, made_up_run, said_of, study_of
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


def test_fronts_are_matched_on_validation_and_tested_as_nadeau_and_bengio_do_with_holms_correction():
    """`weak` is less accurate than `cicfm` at every gap, and `same` is `cicfm` again. Their knees need not agree."""
    shifts = (0.9, 0.6, 0.3, 0.05)
    cicfm, weak = ([Law((0, shift), strength + shift / 2) for shift in shifts] for strength in (1.3, 0.8))
    methods = {"cicfm": cicfm, "weak": weak[::-1], "same": cicfm, "plain": [Law((0, 1), 1.8)]}
    run = made_up_run(methods, ["auroc", "eo_ks.age"], folds=FOLDS, rows=4000)
    study = study_of(run)
    (table,) = [pd.read_csv(io.StringIO(own.csv())) for own in matched_tables(study.datasets[0])]

    def aurocs(method, share):
        for fold in run.folds:
            bound = share * fold.trials[f"{fold.info.prefix}plain-0"].mean("val", "eo_ks.age")
            gaps = {t.name: t.mean("val", "eo_ks.age") for t in fold.trials.values() if t.method == method}
            own = [fold.trials[name] for name, gap in gaps.items() if gap <= max(bound, min(gaps.values()))]
            test = run.split(max(own, key=lambda trial: trial.mean("val", "auroc")).name, "test")
            yield np.mean([roc_auc_score(test.panel.y, scores.score[:, 0]) for scores in test.seeds.values()])

    rows = table.query("Against == 'weak' and Within != 'any'")
    assert len(rows) >= 2 and (rows["Δ gap"].abs() < 0.05).all() and rows["Gap, first"].is_monotonic_decreasing
    for _, row in rows.iterrows():
        ours, theirs = (np.array(list(aurocs(name, int(row["Within"][:-1]) / 100))) for name in ("cicfm", "weak"))
        error = np.sqrt((1 / FOLDS + 1 / (FOLDS - 1)) * (ours - theirs).var(ddof=1))
        expected = [ours.mean(), theirs.mean(), (ours - theirs).mean() + stats.t.ppf(0.975, FOLDS - 1) * error]
        assert row[["AUROC, first", "AUROC, other", "Δ AUROC hi"]].tolist() == pytest.approx(expected)
        p = 2 * stats.t.sf((ours - theirs).mean() / error, FOLDS - 1)
        assert p < row["Corrected p"] <= len(table) * p * 1.001 and "better in AUROC" in row["Verdict"]
    assert set(table.query("Against == 'same'")["Verdict"]) == {"not distinguishable"}
    assert table.query("Against == 'plain'")["Within"].tolist() == ["any"]
    (said,) = matched_sentences(study.datasets[0])
    assert re.search(r"cicfm is ahead of weak at (\d) of \1 and not clearly apart from same", said)
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_single_point_is_matched_once_at_the_tightest_bound_that_it_meets():
    front = [Law((0, shift), 1.3 + shift / 2) for shift in (0.9, 0.6, 0.3, 0.05)]
    methods = {"cicfm": front, "mmd": [Law((0, 0.45), 1.5)], "plain": [Law((0, 1), 1.8)]}
    analysis = analysis_of(made_up_run(methods, ["auroc", "eo_ks.age"], rows=4000))
    cicfm, mmd, plain = analysis.methods
    (match,) = matches(cicfm, mmd, analysis.gaps)
    share = analysis.value(mmd.knee, "eo_ks.age", "val") / analysis.value(plain.knee, "eo_ks.age", "val")
    assert match.bound == min(bound for bound in BOUNDS if bound >= share) < 1


@pytest.mark.parametrize(
    ("name", "before", "loss", "verdict"),
    [
        ("auroc", 0.8, -0.001, "not distinguishable"),
        ("auroc", 0.8, -0.02, "may be worse"),
        ("rmse", 50, 0.02, "not distinguishable"),
        ("rmse", 0.05, 0.002, "may be worse"),
    ],
)
def test_a_slight_change_is_no_cause_for_doubt(name, before, loss, verdict):
    two_seeds = Estimate(loss, abs(loss), freedom=1, row_error=abs(loss) / 10)
    assert Change(name, before, before + loss, two_seeds).verdict == verdict


def test_the_report_has_ranks_fronts_ablations_and_departures(built):
    ranks = pd.read_csv(built / "tables/ranks.csv").set_index("Method")
    assert ranks["Accuracy"].to_dict() == {"plain": 1, "cicfm": 2, "mmd": 3} and ranks.index[0] == "cicfm"
    front = pd.read_csv(built / "tables/front.csv").query("Data == 'a' and Method == 'cicfm'")
    assert len(front) > 1 and front["AUROC"].is_monotonic_decreasing
    assert pd.read_csv(built / "tables/ablation_cicfm_b.csv").loc[1, "EO-KS distance (age) lo"] > 0
    latex = (built / "tables/study.tex").read_text("utf-8")
    assert all(part in latex for part in ("See the table of departures", r"\textbf{", r"\underline{"))
    assert (built / "figures/pooled_eo_ks_age.pdf").read_bytes().startswith(b"%PDF")
    assert pd.read_csv(built / "tables/counts_a.csv")["Test"].sum() == 2 * 2400


def test_an_unfinished_study_pools_what_it_has_and_says_so(run):
    missing = ("b", "a3", "a0-mmd")
    study = study_of(replace(run, trials={n: t for n, t in run.trials.items() if not n.startswith(missing)}))
    said = said_of(study)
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
    (answer,), tables = answers(study), {table.name: table for table in all_tables(study)}
    *_, gap, _, _, cost, p, verdict = tables["matched_toy"].rows[0]
    assert p.value > 0.05 and verdict == "may be worse in AUROC" and not cost.place
    assert f"at a possible cost of {-cost.value:.3f} in AUROC (too few folds to be sure)" in answer.sentence
    assert "clearly" not in answer.sentence and "With so few folds" in " ".join(answer.details)
    assert answer.table.rows[1][3] == cost
    assert gap.low == -1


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
    assert re.search(r"rows: age old \(sensitivity 0\.[89]\d+ to 0\.[34]\d+, not certain", said_of(study))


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
