import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from platform.fronts.comparison import Change
from platform.fronts.intervals import Estimate
from platform.fronts.privacy import Rounded
from platform.reporting.answer import answers, model_answer
from platform.reporting.columns import heads
from platform.reporting.figures import all_figures
from platform.reporting.findings import findings
from platform.reporting.glossary import ABBREVIATIONS, METHOD_MEANINGS
from platform.reporting.study_tables import all_tables
from platform.reporting.tables import hypervolume_table, methods_table
from tests.helpers import sweep_without_ray
from tests.report.made_up import (
    ATTRIBUTES,
    Law,
    analysis_of,
    assert_is_short_and_explained,
    made_up_run,
    said_of,
    study_of,
)
from trainables.base.errors import BadInput
from trainables.methods.cicfm.paper import WITHOUT_FLOW
from trainables.methods.registry import METHODS
from trainables.metrics.names import METRICS, title
from trainables.scoring.rule import Bound
from trainables.scoring.splits import measure
from trainables.scoring.thresholds import Decider

UNFAIR = {"plain": [Law((0, 0.8))]}
CLAIMS = re.compile(r"\b(cuts|raises|cost of|gain of)\b")
DECISIONS = ["balanced_accuracy", "eo_max"]


def first_words(methods, *objectives, **options):
    return said_of(study_of(made_up_run(methods, *objectives, **options)))


def test_it_gives_the_cut_the_cost_and_the_rows_of_each_figure():
    run = made_up_run(UNFAIR | {"mmd": [Law(strength=1)]})
    (answer,), trials = answers(study_of(run)), [run.trials["plain-0"], run.trials["mmd-0"]]
    (before, after), (good, bad) = ([trial.mean("test", name) for trial in trials] for name in ("eo_ks", "auroc"))
    assert answer.sentence.startswith(
        f"On test rows of toy, mmd clearly cuts the gap between groups' scores from {before:.3f} to {after:.3f}, "
        f"at a cost of {good - bad:.3f} in AUROC (95% interval 0."
    )
    assert answer.table.header[::4] == ["On test rows", "On validation"]
    for row, name in zip(answer.table.rows, ["eo_ks", "auroc", "balanced_accuracy"], strict=True):
        assert [cell.value for cell in row[1:3]] == [trial.mean("test", name) for trial in trials]
        assert row[4] == " to ".join(f"{trial.mean('val', name):.3f}" for trial in trials)
    assert re.match(r"On 4,500 validation rows, .* rate by age \(0\.\d+ for old, 0\.\d+ for young\)", answer.notes[0])


READER = Law(strength=1, reads_attribute=True)


@pytest.mark.parametrize(
    ("methods", "objectives", "folds"),
    [
        (UNFAIR, DECISIONS, 0),
        ({"mmd": [Law((0, 0.8))]}, DECISIONS, 0),
        ({"plain": [Law()], "mmd": [Law()]}, DECISIONS, 2),
        (UNFAIR | {"mmd": [Law()], "cicfm": [Law((0, 0.1))], "thresholds": [READER]}, DECISIONS, 2),
        (UNFAIR | {"postprocess": [READER]}, ["accuracy", "eo_max.age", "dp_ratio"], 0),
        (UNFAIR | {"thresholds": [replace(READER, shifts=(1, 0))]}, ["auroc", "eo_ks.age", "eo_ks.sex", "sakl"], 2),
    ],
)
def test_the_sentence_is_short_and_every_name_and_abbreviation_is_explained(methods, objectives, folds):
    assert_is_short_and_explained(study_of(made_up_run(methods, objectives, folds=folds, rows=1200, names=["a b c"])))


def test_every_method_and_abbreviation_has_words():
    assert METHODS.keys() <= METHOD_MEANINGS.keys()
    assert {name for name in METRICS if re.search(r"[A-Z][A-Z\d]", title(name))} == ABBREVIATIONS.keys()


def test_a_change_within_noise_is_no_cut_cost_or_gain():
    said = first_words(UNFAIR | {"mmd": [Law((0.001, 0.799))]})
    assert "makes no clear change to the gap" in said and "at no clear cost" in said and not CLAIMS.search(said)
    assert "No group that is large enough to measure clearly lost" in said


def test_without_a_disparity_it_claims_no_cure():
    said = first_words({"plain": [Law()], "mmd": [Law(strength=1)]})
    assert "no disparity beyond noise" in said and "mmd" not in said and not CLAIMS.search(said)


def test_who_lost_comes_first_with_the_largest_loss_first_and_then_other_gaps():
    run = made_up_run({"plain": [Law((0, 1))], "mmd": [Law((0.6, 0))]}, ["auroc", "eo_ks.age"])
    lost = answers(study_of(run))[0].findings[0]
    found = re.findall(r"(sex|age) (\w+) \((\w+) ([\d.]+) to ([\d.]+)", lost)
    sizes = [float(before) - float(after) for *_, before, after in found]
    assert len(found) == 4 and sizes == sorted(sizes, reverse=True) and "(sex) also worsens" in lost
    attribute, group, name, _, after = found[0]
    test, positive = run.stored["mmd-0"]["test"], name == "sensitivity"
    members = test.panel.groups[:, list(ATTRIBUTES).index(attribute)] == ATTRIBUTES[attribute].index(group)
    right = [scores.decision[members & (test.panel.y == positive)] == positive for scores in test.seeds.values()]
    assert after == f"{np.mean(right):.3f}"


def test_beside_a_small_count_the_answer_rounds_and_hides_a_rate_that_one_group_alone_has():
    run = made_up_run({"plain": [Law((0, 2))], "mmd": [Law()]}, DECISIONS, rows=4000)
    panel = run.stored["plain-0"]["test"].panel
    groups = panel.groups.copy()
    groups[np.flatnonzero((panel.y == 1) & (groups[:, 1] == 0))[4:], 0] = 1
    groups[np.flatnonzero((panel.y == 1) & (groups[:, 0] == 0))[4:], 0] = 1  # four positive women are left
    for name, splits in run.stored.items():
        splits["test"] = replace(splits["test"], panel=replace(panel, groups=groups))
        if name == "mmd-0":
            for scores in splits["test"].seeds.values():
                scores.decision[np.flatnonzero(panel.y)[::2]] = 0
        run.add(run.trials[name].with_changes(results=measure(splits)))
    next(own for own in run.info.data.counts if (own["group"], own["label"]) == ("f", "yes"))["test"] = 4
    study = study_of(run)
    (answer,), (changes,) = answers(study), [own for own in all_tables(study) if own.name == "group_changes"]
    _, before, after, change, _ = answer.table.rows[0]
    assert all(isinstance(value, Rounded) for value in (before.value, after.value, change.value, change.low))
    assert f"{before} to {after}" in answer.sentence and "sex m (sensitivity)" in answer.findings[0]
    assert re.search(r"age old \(sensitivity 0\.\d\d to 0\.\d\d\)", answer.findings[0])
    assert [row[changes.header.index("Sensitivity")] for row in changes.rows if row[0] == "sex"] == ["–", "–"]


def test_a_test_gap_far_from_validations_is_remarked_on():
    run, unfair = (made_up_run(UNFAIR | {"mmd": [law]}, ["auroc", "eo_ks.age"]) for law in (Law(), Law((0, 0.6))))
    assert "far from validation" not in said_of(study_of(run))
    run.stored["mmd-0"]["test"] = unfair.stored["mmd-0"]["test"]
    run.add(trial := run.trials["mmd-0"].with_changes(results=measure(run.stored["mmd-0"])))
    test, val = (f"{trial.mean(split, 'eo_ks.age'):.3f}" for split in ("test", "val"))
    assert re.search(rf"For mmd, .* is {test} on test rows .* far from validation's {val}", said_of(study_of(run)))


def test_it_says_which_method_leads_and_over_whom_and_the_table_agrees():
    fair = {"weak": [Law((0, 0.4), 0.8)], "mmd": [Law()], "twin": [Law((0, 0.001), 1.4999)]}
    study = study_of(made_up_run(UNFAIR | fair, ["auroc", "eo_ks.age"]))
    first, second = (method.name for method in study.datasets[0].ranking[:2])
    lead = f"{first} leads on validation rows. On test rows its lead is not beyond noise over {second}; real over weak."
    assert lead in said_of(study)
    rows = methods_table(study.datasets[0]).rows
    assert [row[0] for row in rows[:4]] == [first, second, "weak", "plain"]
    for column in list(zip(*rows[:4], strict=True))[1:]:
        assert len({(cell.text, cell.place) for cell in column}) == len({cell.text for cell in column})
    assert rows[0][1].value != rows[1][1].value and rows[0][1].place == rows[1][1].place == 1


def test_a_card_has_the_reports_answer_and_a_moved_threshold_changes_only_decisions():
    run = made_up_run(UNFAIR | {"mmd": [Law(strength=1)]}, rows=2000)
    study, trial = study_of(run), run.trials["mmd-0"]
    (report,), sharing = answers(study), study.datasets[0].sharing
    card = model_answer(run, trial, trial.decisions[0].decider, sharing)
    assert (card.sentence, card.table, card.findings[0]) == (report.sentence, report.table, report.findings[0])
    gap, auroc, balanced = model_answer(run, run.trials["plain-0"], Decider(threshold=0.8), sharing).table.rows
    test = run.stored["plain-0"]["test"]
    assert gap[3].value == auroc[3].value == 0
    assert balanced[2].value == pytest.approx(balanced_accuracy_score(test.panel.y, test.shipped.score[:, 0] >= 0.8))


def test_the_card_of_a_studys_model_names_its_fold():
    fold = made_up_run(UNFAIR | {"mmd": [Law()]}, folds=2, rows=1200).folds[1]
    trial = fold.trials["toy1-mmd-0"]
    card = model_answer(fold, trial, trial.decisions[0].decider, analysis_of(fold).sharing)
    assert card.sentence.startswith("On fold 1's test rows of toy") and "600 test rows of fold 1" in card.table.caption


def test_for_a_numeric_label_it_says_whether_each_groups_intervals_cover(tmp_path):
    rng = np.random.default_rng(0)
    x, few = rng.normal(size=3000), rng.random(3000) < 0.2
    frame = pd.DataFrame({"x": x, "g": np.where(few, "few", "many"), "y": 3 * x + rng.normal(0, np.where(few, 3, 1))})
    space = {"data": {"label": "y", "sensitive": ["g"]}, "seeds": 1, "methods": {"trees": {}}}
    study = study_of(run := sweep_without_ray(space, tmp_path, frame))
    assert_is_short_and_explained(study)
    test = run.split("trees-0000", "test")
    covered = (test.shipped.quantiles[:, 0] <= test.panel.y) & (test.panel.y <= test.shipped.quantiles[:, -1])
    share = covered[test.panel.groups[:, 0] == run.info.data.attributes["g"].index("few")].mean()
    assert f"cover too little for g few ({share:.0%})." in said_of(study)
    assert study.datasets[0].floor["coverage_gap"] < 0.05
    missed = np.arange(len(covered)) % 10 == 0  # whatever the group
    exact = replace(test.shipped, quantiles=(test.panel.y + 9 * missed)[:, None] + np.linspace(-1, 1, 10))
    analysis = analysis_of(run)
    analysis.scores = lambda _: [exact]
    assert "cover every group, within noise" in " ".join(findings(analysis))


def test_coverage_is_better_when_it_is_nearer_to_its_aim():
    verdicts = [
        Change("coverage", 0.85, after, Estimate(after - 0.85, 0.001, 99)).verdict for after in (0.8, 0.9, 0.99)
    ]
    assert verdicts == ["worse", "better", "worse"] and heads(["coverage"]) == ["90% coverage"]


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
    assert "of mmd say little, since under the rule 0.5 its decisions are no better than a guess" in said


def test_a_useless_unconstrained_model_is_still_the_reference():
    said = first_words({"plain": [Law((0, 0.5), 0.2)], "mmd": [Law()]}, DECISIONS, rule="0.5")
    assert (
        said.startswith("On test rows of toy, mmd ") and "plain has no useful trial" in said and "pick is mmd-0" in said
    )


@pytest.mark.parametrize("folds", [0, 3])
def test_a_collapsed_ablation_gives_its_reason_and_no_improvement(folds):
    methods = UNFAIR | {"mmd": [Law((0, 0.5)), Law(strength=0, variant="collapsed", base="mmd-0")]}
    tables = all_tables(study_of(made_up_run(methods, folds=folds, rows=1500)))
    (table,) = [table for table in tables if table.name.startswith("ablation")]
    label, *cells, note = table.rows[1]
    assert label == "collapsed†" and "not clearly above chance" in note and "† Useless" in table.caption
    assert cells[0].value < -0.2 and cells[-1] == "–"
    assert all(cell == "–" or (cell.value < 0 and not cell.place) for cell in cells)


def test_objectives_of_scores_name_the_method_whose_thresholds_they_miss():
    said = first_words(UNFAIR | {"mmd": [Law(bound=Bound(0.15))]}, rows=2000)
    assert "cannot see the thresholds of mmd" in said
    assert "cannot see" not in first_words(UNFAIR | {"mmd": [Law()]}, rows=2000)


def test_on_mixed_objectives_moving_the_threshold_cannot_lead():
    moved = Law((0, 0.8), bound=Bound(0.15))
    said = first_words(UNFAIR | {"cicfm": [moved]}, ["auroc", "eo"])
    assert "Not ranked" in said and "--objectives balanced_accuracy,eo_max" in said and not CLAIMS.search(said)
    analysis = analysis_of(made_up_run(UNFAIR | {"cicfm": [moved], "mmd": [Law((0, 0.4)), moved]}, ["auroc", "eo"]))
    assert [(method.name, list(method.front.values())) for method in analysis.ranking] == [("mmd", ["mmd-0"])]


def test_a_method_that_reads_the_group_does_not_lead_one_that_does_not():
    methods = UNFAIR | {"thresholds": [Law(reads_attribute=True)], "mmd": [Law((0, 0.4))]}
    said = first_words(methods, DECISIONS)
    assert "mmd clearly cuts" in said and "Of methods that read the group, thresholds leads" in said


def test_it_compares_like_with_like():
    plain = [Law((0, 0.8), 2, {"encoder": "boosted"}), Law((0, 0.8), 1.5, {"encoder": "mlp"})]
    fair = Law(settings={"encoder": "mlp", "lam": 1})
    twin = Law((0, 0.8), settings={"encoder": "mlp", "lam": 0}, variant="off", base="mmd-0")
    assert analysis_of(made_up_run({"plain": plain, "mmd": [fair]})).reference[0].trial.name == "plain-1"
    (answer,) = answers(study_of(made_up_run({"plain": plain[:1], "mmd": [fair, twin]})))
    assert answer.table.caption.startswith("Before: mmd without its penalty. After: mmd, ")
    assert "also differ in encoder" in first_words({"plain": plain[:1], "mmd": [fair]})


def test_an_adjuster_is_like_only_the_method_that_it_starts_from():
    plain = {"plain": [Law((0, 0.8), settings={"encoder": "mlp"})]}
    for base, differs in (("plain", False), ("trees", True)):
        adjuster = Law(settings={"base": base, "base_settings": {"encoder": "mlp"}})
        said = first_words(plain | {"postprocess": [adjuster]}, rows=2000)
        assert ("also differ in the model that they start from" in said) == differs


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
    first, *others = hypervolume_table(analysis).rows
    assert len(mmd.front) > 5 == first[3].value
    for *_, test, leaders, change, _ in others:
        assert change.value == pytest.approx(test.value - leaders.value)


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
    said = said_of(study)
    assert "pick is mmd-0" in said and "cicfm, which reads the group, has AUROC" in said
    for text in (said, all_figures(study, False)[0].caption):
        assert "In cicfm, no density flow was trained:" in text and "is small" not in text
