import re
from dataclasses import replace

import numpy as np
import pytest

from platform.reporting.answer import answer
from platform.reporting.figures import all_figures
from platform.reporting.headline import headline
from platform.reporting.study_tables import all_tables
from platform.reporting.tables import hypervolume_table
from tests.report.made_up import Law, analysis_of, made_up_run, study_of
from trainables.base.errors import BadInput
from trainables.methods.cicfm.paper import WITHOUT_FLOW
from trainables.scoring.rule import Bound

UNFAIR = {"plain": [Law((0, 0.8))]}
CLAIMS = re.compile(r"\b(cuts|raises|cost of|gain of)\b")
DECISIONS = ["balanced_accuracy", "eo_max"]


def first_words(methods, *objectives, **options):
    return answer(study_of(made_up_run(methods, *objectives, **options)))[0]


def test_it_names_the_disparity_the_cut_and_both_costs():
    run = made_up_run(UNFAIR | {"mmd": [Law(strength=1)]})
    said, plain, mmd = headline(analysis_of(run)), run.trials["plain-0"], run.trials["mmd-0"]
    assert re.search(r"false-positive rate by age \(0\.\d+ for old, 0\.\d+ for young\)", said) and "by sex" not in said
    assert f"cuts EO-KS distance from {plain.mean('test', 'eo_ks'):.3f} to {mmd.mean('test', 'eo_ks'):.3f}" in said
    for name, words in (("auroc", "AUROC"), ("balanced_accuracy", "balanced accuracy")):
        assert f"at a cost of {plain.mean('test', name) - mmd.mean('test', name):.3f} in {words}" in said


def test_a_change_within_noise_is_no_cut_cost_or_gain():
    said = first_words(UNFAIR | {"mmd": [Law((0.001, 0.799))]})
    assert "makes no clear change to EO-KS distance" in said and not CLAIMS.search(said)


def test_without_a_disparity_it_claims_no_cure():
    said = first_words({"plain": [Law()], "mmd": [Law(strength=1)]})
    assert "no disparity by sex or age beyond noise" in said and "mmd" not in said and not CLAIMS.search(said)


def test_it_says_which_gap_and_which_group_got_worse():
    said = first_words({"plain": [Law((0, 1))], "mmd": [Law((0.6, 0))]}, ["auroc", "eo_ks.age"])
    worse = said.partition("It worsens")[2]
    assert "cuts EO-KS distance (age)" in said and "gap by sex" in worse and "where age is" in worse


@pytest.mark.parametrize("objectives", [["f1", "eo_max"], ["auroc", "eo_ks"]])
def test_a_rule_that_says_yes_to_nearly_everyone_gets_advice_that_works(objectives):
    methods = {"plain": [Law((0, 0.3), 0.5)], "mmd": [Law(strength=0.5)]}
    said = first_words(methods, objectives, rule="f1", positive=0.9)
    assert "under the rule f1 its decisions are no better than a guess. Try --threshold balanced_accuracy" in said
    assert ("no useful trial" in said) == ("--objectives" in said) == ("f1" in objectives)
    assert "guess" not in first_words(methods, DECISIONS, positive=0.9)


def test_a_gap_that_is_closed_by_predicting_nothing_is_no_cure():
    said = first_words(UNFAIR | {"mmd": [Law(strength=0)]}, rows=2000)
    assert "mmd has no useful trial. The best is mmd-0, and its AUROC of 0.500 is not clearly above chance" in said
    assert not CLAIMS.search(said) and "The model to pick is plain-0" in said
    said = first_words(UNFAIR | {"mmd": [Law(strength=0.3)]}, rule="0.5", rows=2000)
    assert "But under the rule 0.5 its decisions are no better than a guess" in said


def test_a_useless_unconstrained_model_is_still_the_reference():
    said = first_words({"plain": [Law((0, 0.5), 0.2)], "mmd": [Law()]}, DECISIONS, rule="0.5")
    assert said.startswith("On toy, plain (") and "plain has no useful trial" in said and "pick is mmd-0" in said


@pytest.mark.parametrize("folds", [0, 3])
def test_a_collapsed_ablation_gives_its_reason_and_no_improvement(folds):
    methods = UNFAIR | {"mmd": [Law((0, 0.5)), Law(strength=0, variant="collapsed", base="mmd-0")]}
    tables = all_tables(study_of(made_up_run(methods, folds=folds, rows=1500)))
    (table,) = [table for table in tables if table.name.startswith("ablation")]
    label, *cells, note = table.rows[1]
    assert label == "collapsed†" and "not clearly above chance" in note and "† Useless" in table.caption
    assert cells[0].value < -0.2 and cells[-1] == "–"
    assert all(cell == "–" or (cell.value < 0 and not cell.place) for cell in cells)


def test_on_mixed_objectives_moving_the_threshold_cannot_lead():
    moved = Law((0, 0.8), bound=Bound(0.15))
    said = first_words(UNFAIR | {"cicfm": [moved]}, ["auroc", "eo"])
    assert "Not ranked" in said and "--objectives balanced_accuracy,eo_max" in said and not CLAIMS.search(said)
    analysis = analysis_of(made_up_run(UNFAIR | {"cicfm": [moved], "mmd": [Law((0, 0.4)), moved]}, ["auroc", "eo"]))
    assert [(method.name, list(method.front.values())) for method in analysis.ranking] == [("mmd", ["mmd-0"])]


def test_a_method_that_reads_the_group_does_not_lead_one_that_does_not():
    methods = UNFAIR | {"thresholds": [Law(reads_attribute=True)], "mmd": [Law((0, 0.4))]}
    sentences = answer(study_of(made_up_run(methods, DECISIONS)))
    assert "thresholds" not in sentences[0].partition("The model to pick is mmd")[0] and "mmd cuts" in sentences[0]
    assert any("ranked apart: the best, thresholds" in sentence for sentence in sentences)


def test_it_compares_like_with_like():
    plain = [Law((0, 0.8), 2, {"encoder": "boosted"}), Law((0, 0.8), 1.5, {"encoder": "mlp"})]
    fair = Law(settings={"encoder": "mlp", "lam": 1})
    twin = Law((0, 0.8), settings={"encoder": "mlp", "lam": 0}, variant="off", base="mmd-0")
    assert analysis_of(made_up_run({"plain": plain, "mmd": [fair]})).reference[0].trial.name == "plain-1"
    assert "mmd without its penalty" in first_words({"plain": plain[:1], "mmd": [fair, twin]})
    assert "also differ in encoder" in first_words({"plain": plain[:1], "mmd": [fair]})


def test_an_adjuster_is_like_only_the_method_that_it_starts_from():
    plain = {"plain": [Law((0, 0.8), settings={"encoder": "mlp"})]}
    for base, differs in (("plain", False), ("trees", True)):
        adjuster = Law(settings={"base": base, "base_settings": {"encoder": "mlp"}})
        assert ("also differ" in first_words(plain | {"postprocess": [adjuster]}, rows=2000)) == differs


def test_runs_under_different_rules_are_not_compared_as_they_are():
    with pytest.raises(BadInput, match="threshold rules"):
        study_of(*(made_up_run(UNFAIR, rule=rule, rows=600) for rule in ("f1", "0.5")))


def test_a_dense_front_is_compared_on_as_few_points_as_its_rival():
    dense = [Law((0, shift), 1 + shift) for shift in np.linspace(0, 0.7, 8)]
    analysis = analysis_of(made_up_run(UNFAIR | {"mmd": dense, "cicfm": [dense[2]]}, rows=3000))
    (mmd, cicfm), box = analysis.methods[1:], analysis.folds[0].test_box
    trials = [mmd.compared(1)[0][0].trial, cicfm.knee[0].trial]
    volumes = [box.volume(np.array([[-t.mean("test", "auroc"), t.mean("test", "eo_ks")]])) for t in trials]
    assert analysis.lead(mmd, cicfm).value == pytest.approx(volumes[0] - volumes[1])
    assert len(mmd.front) > 5 == hypervolume_table(analysis).rows[0][3].value


def test_the_hypervolumes_reference_is_taken_at_the_tests_size():
    (fold,) = study_of(made_up_run({"plain": [Law()]})).folds
    ratio = fold.test_box.reference[1] / 1.1 / fold.baseline.trial.mean("val", "eo_ks")
    assert ratio == pytest.approx(np.sqrt(3), rel=0.3)  # a fair model's gap is noise, and test has a third of the rows


def test_every_caption_of_results_points_to_the_departures_and_an_idle_ablation_says_so():
    fair = Law(settings={"lam": 1}, departures=["trains for 60 steps"])
    variants = [
        Law(shifts, settings={"lam": 1}, variant=name, base="cicfm-0")
        for name, shifts in (("idle", (0, 0)), ("off", (0, 1)))
    ]
    tables = {
        table.name: table
        for table in all_tables(study_of(made_up_run(UNFAIR | {"cicfm": [fair, *variants]}, rows=2000)))
    }
    silent = [name for name, table in tables.items() if "See the table of departures" not in table.latex()]
    assert silent == ["disparities", "departures", "counts"]  # the first is of the model without a penalty
    assert [row[0] for row in tables["ablation_cicfm"].rows] == ["full method", "idle", "off", "constant"]
    assert tables["ablation_cicfm"].rows[1][-2:] == ["0", "the full method's own setting"]


def test_each_setting_that_is_ablated_alone_gets_a_finding_and_a_figure_and_no_variant_vanishes():
    knee = {"lam": 1, "warmup": 0.1}
    changes = {"weak": {"lam": 0}, "own": {"lam": 1}, "dead": {"lam": 9}, "early": {"warmup": 0}, "late": {"warmup": 1}}
    laws = {"weak": Law((0, 1)), "dead": Law(strength=0)}
    variants = [
        replace(laws.get(name, Law()), settings=knee | own, variant=name, base="cicfm-0")
        for name, own in changes.items()
    ]
    run = made_up_run(UNFAIR | {"cicfm": [Law(settings=knee), *variants]}, rows=2000)
    run.info.space.ablations["cicfm"] = changes | {"never run": {"lam": 3}}
    study = study_of(run)
    (table,) = [table for table in all_tables(study) if table.name == "ablation_cicfm"]
    assert [row[0] for row in table.rows[1:-1]] == ["weak", "own", "dead†", "early", "late", "never run"]
    assert table.rows[4][-1] == "changes nothing at these settings" and "not finished" in table.rows[6][-1]
    (picture,) = [picture for picture in all_figures(study, False) if picture.name == "ablation_cicfm"]
    for caption in (table.caption, picture.caption):
        assert "(lam=1, warmup=0.1)" in caption and "EO-KS distance and gives a useless model at 9" in caption
        assert "warm-up moves no objective, within these limits" in caption


def test_the_answer_gives_the_method_under_study_and_says_where_no_flow_ran():
    studied = Law((0, 0.5), 1.2, reads_attribute=True, departures=[WITHOUT_FLOW["estimator", "binned"], "is small"])
    study = study_of(made_up_run(UNFAIR | {"cicfm": [studied], "mmd": [Law()]}, rows=2000))
    said = answer(study)[0]
    assert "pick is mmd-0" in said and "cicfm, which reads the group to predict, has AUROC" in said
    for text in (said, all_figures(study, False)[0].caption):
        assert "In cicfm, no density flow was trained:" in text and "is small" not in text
