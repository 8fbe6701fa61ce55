"""An estimator that the space names in place of the `boosted` encoder's trees."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from platform import pick, predict
from tests.helpers import ROLES, cohort_of, sweep_without_ray, table
from trainables.base.errors import BadInput
from trainables.base.user_code import UserCode, provide_networks
from trainables.data.prepare import prepare
from trainables.trees.shared import with_trees
from trainables.trees.user_estimator import UserEstimator

LOGISTIC = "sklearn.linear_model:LogisticRegression"
OWN_FILE = "from sklearn.naive_bayes import GaussianNB\n\nclass Bayes(GaussianNB):\n    pass\n"


def space(estimator, **settings):
    boosted = {"estimator": estimator, "estimator_settings": settings}
    return {"data": ROLES, "seeds": 2, "boosted": boosted, "methods": {"cicfm": {"steps": 3, "lam": 0.1}}}


def test_a_part_is_scored_by_fits_that_have_not_seen_its_labels():
    provide_networks([UserCode(LOGISTIC)])
    data, estimator = prepare(cohort_of(table(600)))[0], UserEstimator(estimator=LOGISTIC)
    prior = with_trees(data, estimator=estimator).world.prior

    others, own = data.index("train", 0), data.index("train", 0)[data.part[data.index("train", 0)] == 1]
    rows = np.setdiff1d(others, own)
    direct = LogisticRegression().fit(data.world.x[rows], data.y[rows]).decision_function(data.world.x[own])
    assert np.allclose(prior[0, own, 0], direct, atol=1e-3)

    y, hidden = data.y.copy(), np.concatenate([data.index("val", 0), data.index("test")])
    y[hidden] = 1 - y[hidden]
    changed = with_trees(replace(data, y=y), estimator=estimator).world.prior
    assert np.array_equal(changed[0], prior[0]) and not np.allclose(changed[1], prior[1])


@pytest.mark.parametrize(
    ("estimator", "settings"), [("lightgbm:LGBMClassifier", {"n_estimators": 10, "n_jobs": 1}), ("mine:Bayes", {})]
)
def test_from_the_sweep_to_a_prediction(estimator, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRSWEEP_CACHE", str(tmp_path / "another cache"))
    (tmp_path / "mine.py").write_text(OWN_FILE)
    frame = table(600)
    run = sweep_without_ray(space(estimator, **settings), tmp_path / "run", frame)
    pick.run(run.path, trial="cicfm-0000", out="model")

    (tmp_path / "mine.py").write_text(OWN_FILE + "# changed\n")
    fewer_trees = dict.fromkeys(settings, 1)
    with pytest.raises(BadInput, match="differs in: the estimator under boosted"):
        sweep_without_ray(space(estimator, **fewer_trees), tmp_path / "run", frame)

    (tmp_path / "mine.py").unlink()
    with pytest.raises(BadInput, match=f"runs the code of '{estimator}'"):
        predict.run("model", frame)
    test = run.split("cicfm-0000", "test")
    found = predict.run("model", frame, trust_code=True).set_index("row").loc[test.rows]
    assert np.allclose(found["score"], test.shipped.score[:, 0], atol=2e-5)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (space("sklearn.linear_model:Ridge"), "needs a classifier"),
        (space(LOGISTIC, C=-1), "cannot fit"),
        (space(LOGISTIC) | {"methods": {"trees": {}}}, "no method here has that encoder"),
        (space(LOGISTIC) | {"data": ROLES | {"scores": "lab"}}, "only one of them"),
    ],
)
def test_bad_spaces(keys, cause, tmp_path):
    with pytest.raises(BadInput, match=cause):
        sweep_without_ray(keys, tmp_path, table(600))
