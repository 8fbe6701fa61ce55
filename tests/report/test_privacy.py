import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from platform.fronts.groups import group_performance
from platform.fronts.privacy import shared_counts
from platform.reporting.data_tables import counts_table, groups_table, shared_warnings
from tests.helpers import cohort_of, table
from trainables.data.describe import describe
from trainables.metrics.panel import Panel, Scores

FEWEST = 3


@given(st.lists(st.integers(0, 7), min_size=2, max_size=3).filter(lambda counts: sum(counts) >= FEWEST))
def test_a_reader_who_knows_the_total_and_the_rule_cannot_tell_a_small_count(counts):
    shown = shared_counts(np.array(counts), FEWEST)
    assert all(
        count <= s.most and (not s.exact or count == s.most >= FEWEST) for count, s in zip(counts, shown, strict=True)
    )
    same_total = (other for other in product(range(sum(counts) + 1), repeat=len(counts)) if sum(other) == sum(counts))
    alike = np.array([other for other in same_total if shared_counts(np.array(other), FEWEST) == shown])
    for place, count in enumerate(counts):
        assert count >= FEWEST or len(set(alike[:, place])) > 1, shown


def test_a_lone_persons_outcome_changes_no_cell_of_theirs_and_no_difference():
    frame = table().assign(part=np.resize(["train", "train", "val", "test"], 1200))
    frame.loc[7, "sex"] = "nonbinary"
    described = describe(cohort_of(frame, split="part", sensitive=["sex", "age:55"]))
    shown = (
        pd.DataFrame(counts_table(described, 10).rows)
        .map(str)
        .rename(columns={2: "label"})
        .set_index([0, 1, "label"])
        .sort_index()
    )
    assert set(shown.loc["sex"].loc["nonbinary"].iloc[:, :3].to_numpy().ravel()) == {"<10"}
    for label, split in product(described["classes"], (3, 4, 5)):
        total = shown.loc["age"].xs(label, level="label")[split].astype(int).sum()
        exact = [int(cell) for cell in shown.loc["sex"].xs(label, level="label")[split] if cell.isdigit()]
        assert total - sum(exact) >= 10
    (warning,) = [warning for warning in shared_warnings(described) if "nonbinary" in warning]
    assert not re.search(r"\d", warning)


def test_each_groups_figures_are_scikit_learns_unless_they_give_a_small_count_away():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2, 3, -1], [200, 150, 40, 1, 60])
    y = np.where(group == 2, np.arange(len(group)) % 20 == 0, rng.integers(0, 2, len(group)))
    score = rng.random(len(y)) * 0.7 + 0.3 * y
    panel = Panel(y, group[:, None], ["a"], 2, np.zeros((len(y), 0)), 10)
    records = group_performance(panel, [Scores(score[:, None], (score > 0.5) * 1)], {"a": list("pqrs")})
    for record, code in ((records[1], 1), (records[4], -1)):
        truth, own = y[group == code], score[group == code]
        expected = [
            sk.recall_score(truth, own > 0.5),
            sk.precision_score(truth, own > 0.5),
            sk.roc_auc_score(truth, own),
        ]
        assert [record[name] for name in ("sensitivity", "precision", "auroc")] == pytest.approx(expected)
    rows = [list(map(str, row)) for row in groups_table({"m": records}, "").rows]
    assert [row[2][0] == "<" for row in rows] == [True, False, True, True, False]
    assert [cell != "–" for cell in rows[2][4:]] == [False, True, False, False, False, False]
    assert set(rows[3][4:]) == {"–"}
