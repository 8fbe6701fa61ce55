"""Test folds, and the parts on which seeds validate."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import cohort_of, table
from trainables.base.errors import BadInput
from trainables.data.prepare import prepare
from trainables.data.split import FoldChoice, random_split
from trainables.shape import NO_PART, PARTS, TEST, VAL
from trainables.trees.shared import with_trees

PEOPLE = st.lists(st.integers(0, 80), min_size=60, max_size=200).map(np.array).filter(lambda p: len(set(p)) >= 30)


@given(PEOPLE, st.integers(2, 7), st.integers(0, 99), st.sampled_from([(0.8, 0.2), (0.7, 0.1, 0.2)]))
def test_every_row_is_tested_once_and_no_person_is_divided(person, folds, seed, fractions):
    assignments = [random_split(person, fractions, seed, FoldChoice(number, folds)) for number in range(folds)]
    assert (sum(split == TEST for split, _ in assignments) == 1).all()
    for split, part in assignments:
        assert len(set(zip(person, split, part, strict=True))) == len(set(person))
        assert (part[split == TEST] == NO_PART).all()


@given(PEOPLE, st.integers(0, 99))
def test_the_parts_cover_all_other_rows_evenly(person, seed):
    split, part = random_split(person, (0.8, 0.2), seed)
    assert ((part == NO_PART) == (split == TEST)).all()
    people = [len(set(person[part == number])) for number in range(PARTS)]
    assert max(people) - min(people) <= 1


def test_cross_fitting_keeps_the_test_rows_of_a_fixed_split():
    fixed, crossed = cohort_of(table(), fractions=[0.6, 0.2, 0.2]), cohort_of(table())
    assert (fixed.parts, crossed.parts) == (1, PARTS)
    assert ((fixed.split == TEST) == (crossed.split == TEST)).all()
    assert ((fixed.split == VAL) == (crossed.part == 0)).all()


@pytest.mark.parametrize(("names", "parts"), [(["train", "train", "test"], PARTS), (["train", "val", "test"], 1)])
def test_a_split_column_is_honoured(names, parts):
    frame = table().assign(use=names * 400)
    cohort = cohort_of(frame, split="use")
    assert cohort.parts == parts
    assert ((cohort.split == TEST) == (frame["use"] == "test")).all()
    assert ((cohort.part != NO_PART) == (frame["use"] == names[1])).all()


def test_one_share_is_no_split():
    with pytest.raises(BadInput, match="train and test"):
        cohort_of(table(), fractions=[1])


def test_a_parts_trees_and_probes_have_not_seen_its_labels():
    data = prepare(cohort_of(table()))[0]
    flipped = replace(data, y=np.where(data.part == 2, 1 - data.y, data.y))
    before, after = with_trees(data).world, with_trees(flipped).world
    for name in ("prior", "probes"):
        same = [np.allclose(a, b, atol=1e-6) for a, b in zip(getattr(before, name), getattr(after, name), strict=True)]
        assert same == [False, False, True, False]


def test_the_trees_score_of_a_training_row_is_out_of_fold():
    noise = table().assign(outcome=np.random.default_rng(3).integers(0, 2, 1200))
    data = with_trees(prepare(cohort_of(noise))[0])
    for seed in range(PARTS):
        train = data.index("train", seed)
        assert np.corrcoef(data.world.prior[seed, train, 0], data.y[train])[0, 1] < 0.12
