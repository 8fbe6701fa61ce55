"""The answer, `front.csv` and `pick` name one model, which validation rows chose."""

import re

import pytest

from platform.fronts.fold import FoldFronts
from platform.fronts.recommendation import recommended
from platform.picking.choosing import choose, eligible
from platform.picking.request import Request
from tests.report.made_up import Law, made_up_run, said_of, study_of
from trainables.scoring.rule import Bound

DECISIONS = ["balanced_accuracy", "eo_max"]
UNFAIR = {"plain": [Law((0, 0.8))]}


def picked(run):
    fold = run.folds[0]
    return choose(fold, eligible(fold, None, None), Request()).candidate.trial


def test_pick_and_the_report_agree_where_noise_decides():
    seen = set()
    path = [Law((0, shift), 1.2 + shift) for shift in (0.2, 0.1, 0)]
    methods = {"plain": [Law((0, 0.22))], "mmd": path, "cicfm": [Law((0, 0.05), 1.37), *path[:1]]}
    for seed in range(10):
        run = made_up_run(methods, DECISIONS, folds=2 * (seed % 2), rows=2400, seed=seed)
        study, trial = study_of(run), picked(run)
        said = said_of(study)
        assert re.search(r"The model to pick (from fold 0 )?is (\S+),", said)[2] == trial.name
        assert trial.name in set(study.front_frame().query("knee")["trial"])
        if "shows no disparity beyond" in said:
            assert trial.method == "plain"
        elif not run.info.space.folds:
            assert f"On test rows of toy, {trial.method} " in said
        seen.add(trial.method)
    assert seen == set(methods)


@pytest.mark.parametrize(("shift", "name"), [(0, "plain-0"), (0.8, "mmd-0")])
def test_no_test_row_is_read(shift, name):
    run = made_up_run({"plain": [Law((0, shift))], "mmd": [Law(strength=1.3)], "cicfm": [Law(strength=0.7)]})
    for trial in run.trials.values():
        del run.stored[trial.name]["test"]
        for result in trial.results.on("test"):
            result.metrics.clear()
    assert picked(run).name == name


def test_a_graphs_gaps_are_cured_though_its_groups_rates_are_equal():
    run = made_up_run({"plain": [Law()], "sifair": [Law(strength=1.3)]}, ["auroc", "snd"], rows=1500)
    for trial in run.trials.values():
        for result in trial.results:
            result.metrics["snd"] = 0.1 * (trial.method == "plain")
    fold = FoldFronts([run])
    assert not fold.disparities.real and recommended(fold)[0].trial.method == "sifair"


def test_a_blind_method_comes_first_and_a_lottery_only_when_there_is_nothing_else():
    lots = {"lots": [Law(strength=2, reads_attribute=True, is_randomised=True)]}
    reader, blind = {"thresholds": [Law(reads_attribute=True)]}, {"mmd": [Law((0, 0.4), 1.2)]}
    spaces = [UNFAIR | lots | reader | blind, UNFAIR | lots | reader, UNFAIR | lots, lots]
    found = [picked(made_up_run(methods, DECISIONS, rows=2000)).method for methods in spaces]
    assert found == ["mmd", "thresholds", "plain", "lots"]


def test_on_mixed_objectives_a_moved_threshold_is_not_picked():
    moved = Law((0, 0.8), bound=Bound(0.15))
    for methods, name in (({"cicfm": [moved]}, "plain-0"), ({"cicfm": [moved, Law((0, 0.4), 1.2)]}, "cicfm-1")):
        run = made_up_run(UNFAIR | methods, ["auroc", "eo"], rows=2000)
        assert not run.trials["cicfm-0"].useless and picked(run).name == name
