"""The page's steps of a bound, against what `pick` chooses."""

from dataclasses import replace

import pytest

from platform.picking.choosing import choose, eligible
from platform.picking.request import Request
from platform.reporting.page_data import page_data
from tests.report.made_up import Law, analysis_of, made_up_run
from trainables.base.errors import BadInput

METHODS = {
    "plain": [Law((1.2, 0))],
    "cicfm": [Law((shift, 0), 1 + shift / 2, settings={"lam": shift}) for shift in (0.8, 0.5, 0.2)],
    "reads": [Law((0.3, 0), 1.6, reads_attribute=True)],
    "by_lot": [Law((0, 0), 1.7, is_randomised=True)],
}


def page_of(*runs):
    return page_data([analysis_of(*runs)], runs[0].path, full=False)[0]


def picked(run, where):
    trials = eligible(run, None, None)
    try:
        chosen = choose(run, trials, Request.parse(where, None, False, False, trials[0].metrics)).candidate
    except BadInput:
        return None
    return chosen.trial.name, chosen.moved


@pytest.mark.parametrize("objectives", [("auroc", "eo_ks"), ("accuracy", "eo_max"), ("accuracy", "dp_ratio")])
def test_the_steps_give_what_pick_chooses(objectives):
    run = made_up_run(METHODS, objectives, rows=2000)
    (bound,) = page_of(run).bounds
    edges = {own.first_step + side for own in bound.choices[:: 1 + len(bound.choices) // 8] for side in (-1, 0)}
    seen = set()
    for steps in sorted(edges.union(range(0, bound.last_step, bound.last_step // 12)) - {-1}):
        distance = steps * bound.step
        where = f"dp_ratio>={1 - distance:.6f}" if bound.ideal else f"{bound.metric}<={distance:.6f}"
        shown = [(own.trial, own.moved) for own in bound.choices if own.first_step <= steps]
        assert (shown[-1] if shown else None) == picked(run, where), where
        seen.update(shown[-1:])
    assert len(seen) > 2


def test_beside_a_small_count_a_bound_is_no_finer_than_the_figures_and_a_gap_that_counts_it_has_none():
    run = made_up_run({"plain": METHODS["plain"]}, ("accuracy", "eo_max", "dp"), rows=1200)
    assert [(own.metric, own.step) for own in page_of(run).bounds] == [("eo_max", 0.001), ("dp", 0.001)]
    run.info.data.counts[1]["test"] = 3
    (bound,) = page_of(run).bounds
    assert bound.metric == "eo_max" and bound.step == analysis_of(run).sharing.step("eo_max") > 0.01


def test_runs_that_are_compared_have_no_bound_since_pick_takes_one():
    run = made_up_run({"plain": METHODS["plain"]}, rows=1200)
    assert page_of(run).bounds and not page_of(run, replace(run)).bounds


def test_a_pooled_point_that_meets_no_bound_is_not_named_after_one():
    laws = [Law(*law, settings={"lam": lam}) for lam, law in enumerate([((2.4, 0), 3), ((1.4, 0), 2.2), ((1.2, 0), 1)])]
    run = made_up_run({"plain": [Law((0.6, 0))], "cicfm": laws}, folds=2, rows=4000)
    names = list(analysis_of(run).methods[1].front.values())
    assert "cicfm at its fairest" in names and not [name for name in names if "within" in name]
