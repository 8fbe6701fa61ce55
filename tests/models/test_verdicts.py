"""A bound that leaves out a group or a rate is never met."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from platform import evaluate, pick
from tests.helpers import sweep_without_ray
from tests.report.test_privacy import ward
from trainables.base.errors import BadInput
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.unmeasured import unmeasured

DECISION_GAPS = ["eo", "eo_max", "tpr_gap", "fpr_gap", "dp", "eddi"]


def panel_of(y, groups, classes=2, names=("g",)):
    return Panel(np.array(y), np.reshape(groups, (len(y), -1)), list(names), classes, np.zeros((len(y), 0)), 10)


def verdicts(frame, where, **roles):
    found = evaluate.run(None, frame, where=where, **{"scores": "lab", "label": "y", "sensitive": "g"} | roles)
    return {verdict.constraint.metric: verdict for verdict in found.verdicts}, " ".join(found.sentences)


@given(st.lists(st.integers(1, 14), min_size=2, max_size=2))
def test_what_is_named_is_just_what_a_gap_does_not_count(cells):
    frame = ward([(40, 40), (40, 40), cells], 0)
    panel = panel_of(frame.y, pd.factorize(frame.g)[0])
    counting_all = replace(panel, min_group=1)
    decision = np.where(frame.g == "c", 1, (frame.lab > 1.5) & (frame.index % 2 == 0))
    scores = Scores(frame.lab.rank(pct=True).to_numpy()[:, None], decision)
    measured, whole = panel.measure(scores, False), counting_all.measure(scores, False)
    for name in ("eo", "tpr_gap", "fpr_gap", "dp", "eddi", "eo_ks", "sakl"):
        assert bool(unmeasured(name, panel, {"g": "abc"})) == (measured[name] != whole[name]), name


def test_nine_missed_cases_meet_no_bound_on_their_rate():
    frame = ward([(900, 300), (900, 9)], 0, rare_lab=-9).assign(unit=lambda rows: rows.index % 2)
    frame.loc[:11, "y"], frame.loc[100:139, "unit"] = np.nan, np.nan
    names = [*DECISION_GAPS, "eo_ks", "eo_joint", "eo_max.g", "eo_max.unit", "sensitivity"]
    found, text = verdicts(frame, [f"{name}<=0.99" for name in names], threshold=0.9, sensitive=["g", "unit"])
    met = {name for name, verdict in found.items() if verdict.outcome == "met"}
    assert met == {"fpr_gap", "dp", "eddi", "eo_max.unit", "sensitivity"}
    assert {found[name].outcome for name in found.keys() - met} == {"not measured"}
    assert found["eo_max"].unmeasured == ["the positives of g=b"]
    assert found["eo_joint"].unmeasured == [f"the positives of g=b with unit={unit}" for unit in (0, 1)]
    assert str(found["eo_max"]).endswith("by g, unit") and str(found["eo_max.unit"]).endswith("rows, by unit")
    assert (
        "no label, which are left out: 12." in text
        and "no group of unit, which are in none of its gaps: about 40" in text
    )
    found, _ = verdicts(frame, "eo_max<=0.01", threshold=0.9)
    assert found["eo_max"].outcome == "not measured" and found["eo_max"].text.endswith("among the rest it is broken")


def test_several_classes_and_a_numeric_label():
    y, groups, names = np.arange(300) % 3, np.arange(300) // 150, {"g": "ab"}
    rare = panel_of(np.where((groups == 1) & (y == 2) & (np.arange(300) > 160), 0, y), groups, 3)
    assert unmeasured("eo_max", panel_of(y, groups, 3), names, "xyz") == unmeasured("fpr_gap", rare, names, "xyz") == []
    assert unmeasured("eo_max", rare, names, "xyz") == ["class z of g=b"]
    assert unmeasured("balanced_accuracy", panel_of(y % 2, groups, 3), names, "xyz") == ["class z"]
    mixed, apart = (panel_of(values, groups, 0) for values in (np.arange(300.0) % 150, np.arange(300.0)))
    assert unmeasured("eddi_cont", mixed, names) == []
    assert set(unmeasured("eddi_cont", apart, names)) == {f"a range of the label of g={group}" for group in "ab"}
    for name in ("eddi_cont", "partial_corr", "hsic", "coverage_gap", "width_gap.g"):
        assert unmeasured(name, mixed, {"g": "abc"}) == ["g=c"]


def test_a_group_of_training_that_a_cohort_lacks(tmp_path):
    cells = [(300, 200)] * 3
    space = {"data": {"label": "y", "sensitive": ["g"]}, "seeds": 1, "audit": False, "methods": {"trees": {}}}
    run = sweep_without_ray(space, tmp_path / "run", ward(cells, 0))
    assert pick.run(run.path, "eo_max<=0.9", out=tmp_path / "model").verdicts == {"eo_max<=0.9": "met"}
    new = ward(cells, 1)
    assert evaluate.run(tmp_path / "model", new).verdicts[0].outcome == "met"
    for kept, roles in (("ab", {}), ("bc", {"sensitive": "g"}), ("b", {})):
        (verdict,) = evaluate.run(tmp_path / "model", new[new.g.isin(list(kept))], tmp_path / "audit", **roles).verdicts
        assert verdict.outcome == "not measured"
        assert verdict.unmeasured == [f"g={group}" for group in "abc" if group not in kept]
    with pytest.raises(BadInput, match=r"too small to measure.*g=b"):
        verdicts(ward([(300, 200), (3, 3)], 0), None, threshold=0.9)
