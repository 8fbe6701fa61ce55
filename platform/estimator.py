"""`FairClassifier`: the post-processor with scikit-learn's interface. It starts no process and writes no file."""

import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, _safe_indexing, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from platform.models.frames import FeatureReader, checked_features, read_groups, require_one_index
from trainables.base.arrays import Array, sigmoid
from trainables.base.errors import BadInput, listing, within
from trainables.base.estimators import estimator_outputs, fit_estimator
from trainables.base.weights import at, checked_weights
from trainables.data.dataset import Dataset, World
from trainables.data.reading.table import Column
from trainables.data.split import with_parts
from trainables.methods.postprocess.solver import RUNGS, Solver
from trainables.methods.registry import MethodRef
from trainables.metrics.constraints import largest_gaps, parse_constraints
from trainables.metrics.names import from_ideal
from trainables.metrics.own import OwnMetric, own_names
from trainables.scoring.decision import Adjustment, Decision, Policy, Solution
from trainables.scoring.evidence import Evidence
from trainables.scoring.model import Predictor
from trainables.scoring.rule import AUTO, GAP_LABELS, Rule, automatic_rule
from trainables.scoring.scorer import HeldOutOutputs, Scorer, SeedModels
from trainables.scoring.splits import Split, decided
from trainables.shape import PARTS, TRAIN, Shape
from trainables.training.array_backend import ArrayBackend


class FairClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier whose decisions meet a bound on the gap between groups, without reading the group.

    It cuts the rows into four parts, and scores each part with a model that was fitted on the others. On those
    scores it finds the rule that decides best within the bound. New rows are scored by one more fit, on all the
    rows. The bound holds on the rows given to `fit`. On new rows the gap differs by sampling noise.

    Args:
        estimator: Any classifier with `predict_proba` or `decision_function`. By default, boosted trees. It gets
            `X` and `y` as they are. Wrap a model that is already fitted in `sklearn.frozen.FrozenEstimator`, and
            pass rows that it has not seen.
        where: Upper bounds on `eo_max`, `tpr_gap`, `fpr_gap` or `dp`, and lower ones on `dp_ratio`, `pass_ratio`,
            `eo_ratio`, `min_sensitivity` or `min_specificity`: `"tpr_gap<=0.05 and min_sensitivity>=0.8"`, or a list.
            `dp.sex` bounds the gap of one attribute.
        threshold: What a decision is good for: `"accuracy"`, `"balanced_accuracy"`, `"f1"`, a risk such as `0.2`,
            `"cost_ratio:5"`, `"sensitivity:0.8"`, `"specificity:0.9"` or `"alert_rate:0.1"`. `"auto"` is accuracy,
            unless that would find under a tenth of the cases. It is then balanced accuracy, and a warning says so.
        metrics: Metrics of your own for `front_`, each named `"module:function"`.
        pos_label: The label that is flagged. By default, `classes_[1]`.
        min_group: A group with fewer rows of a label has no rate for it, and is left out of that gap.
        random_state: Decides the four parts.

    Attributes:
        front_: A data frame of out-of-fold metrics, from no bound to the tightest. Its row `chosen` is this model.
            The columns `pos_label` and `threshold` say which label is flagged, and by which rule.
        classes_: The two labels, in rising order.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> sex = rng.integers(2, size=4000)
        >>> X = rng.normal(size=(4000, 3)) + sex[:, None]
        >>> y = X[:, 0] + X[:, 1] + rng.normal(size=4000) > 1
        >>> model = FairClassifier(where="eo_max<=0.05").fit(X, y, sensitive_features=sex)
        >>> bool(model.front_.loc["chosen", "eo_max"] <= 0.05)
        True
    """

    # Pipelines and cross-validation route these here without being asked to.
    __metadata_request__fit: ClassVar[dict[str, bool]] = dict.fromkeys(
        ["sensitive_features", "person", "sample_weight"], True
    )

    def __init__(
        self,
        estimator: Any = None,
        where: str | Iterable[str] = "eo_max<=0.05",
        *,
        threshold: str | float = AUTO,
        metrics: str | Iterable[str] | None = None,
        pos_label: Any = None,
        min_group: int = 10,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.where = where
        self.threshold = threshold
        self.metrics = metrics
        self.pos_label = pos_label
        self.min_group = min_group
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        own = None if self.estimator is None else self.estimator.__sklearn_tags__().input_tags
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan, tags.input_tags.sparse = (own.allow_nan, own.sparse) if own else (True, True)
        return tags

    def fit(
        self, X: Any, y: Any, sensitive_features: Any = None, person: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit the models and the rule. Any pandas objects among the arguments must have the same index.

        Args:
            X: The features: an array, a sparse matrix or a data frame. Its columns are read as a sweep reads them,
                so they may hold text, dates and blanks. Leave the group out of them.
            y: Labels of two classes.
            sensitive_features: Each row's group; or a frame or a dict with a column for each attribute. Missing
                values are in no gap. Without it, the classifier is unconstrained, and a warning says so.
            person: If people have several rows, whose each row is. A person's rows then stay in one part.
            sample_weight: How much of the population each row stands for. The models, the rule, the bounds and
                `front_` are then the population's. Rows of weight 0 are left out, and `min_group` counts rows.

        Returns:
            The fitted classifier.
        """
        data = self._read_training(X, y, sensitive_features, person, sample_weight)
        bounds = self._bounds(list(data.attributes))
        rule = None if self.threshold == AUTO else Rule.parse(self.threshold).for_risks(data.shape)
        scorer, own = Scorer(data), [OwnMetric.find(name) for name in own_names(self.metrics)]
        replace(scorer.panel(data.index("train")), own=own).check_own_metrics()
        models = scorer.with_group_trees(self._cross_fit(data, scorer))
        val = scorer.split(models, "val")
        if rule is None:
            rule, note = automatic_rule(val.evidence[0].logit, val.panel.y, val.panel.weights)
            if note:
                warnings.warn(f"{note}. For accuracy, pass threshold='accuracy'", stacklevel=2)
        solver = Solver(val.evidence[0], val.panel, rule, list(bounds))
        decisions = {"chosen": _decision(solver, val, rule, bounds)}
        for share in np.arange(RUNGS, 0, -1) / RUNGS if bounds else ():
            tighter = {name: share * gap for name, gap in solver.start_gaps.items()}
            decisions[f"{share:.0%} of the gap"] = _decision(solver, val, rule, tighter)
        self._model = replace(models.testing[0], decision=decisions["chosen"])
        val = replace(val, panel=replace(val.panel, cost_ratio=rule.cost_ratio, own=own))
        self.front_ = _metrics(val, decisions).assign(pos_label=self.classes_[self._positive], threshold=str(rule))
        chosen = self.front_.loc["chosen"]
        if missed := [name for name, gap in bounds.items() if not from_ideal(name, chosen[name]) <= gap + 1e-9]:
            reached = listing(f"{name} {chosen[name]:.3f}" for name in missed)
            warnings.warn(f"no rule was found that meets '{self.where}'. The nearest has {reached}", stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """Each row's label. It needs no group, and the same row always gets the same answer."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def decision_function(self, X: Any) -> Array:
        """[rows]: the risk's logit, shifted by the inferred groups. It is positive where `classes_[1]` is predicted."""
        evidence, adjustment = self._evidence(X), self._model.decision.adjustment
        assert adjustment
        margin = adjustment.margin(evidence, np.empty((len(evidence), 0)))
        return margin if self._positive else -margin

    def predict_proba(self, X: Any) -> Array:
        """[rows, 2]: the adjusted score of each class between 0 and 1. The predicted class has more than a half.

        It is not a calibrated risk, since two rows of equal risk get different shifts. `predict_risk` gives the risk.
        """
        score = self.decision_function(X)
        return np.column_stack([sigmoid(-score), sigmoid(score)])

    def predict_risk(self, X: Any) -> Array:
        """[rows]: the calibrated probability of the flagged label, before any adjustment. It meets no bound."""
        return self._evidence(X).risk()

    def _evidence(self, X: Any) -> Evidence:
        check_is_fitted(self)
        X = checked_features(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        x = self._reader(X)
        world = World(x, np.empty((len(x), 0), np.int64), as_given=X)
        evidence = self._model.predict(world, np.arange(len(x))).evidence
        assert evidence is not None
        return evidence

    def _read_training(self, X: Any, y: Any, groups: Any, person: Any, sample_weight: Any) -> Dataset:
        of_groups = groups if isinstance(groups, Mapping) else {"sensitive_features": groups}
        named = {"X": X, "y": y, "person": person, "sample_weight": sample_weight}
        require_one_index(named | {str(name): own for name, own in of_groups.items()})
        X, y = checked_features(X), self._read_labels(y)
        validate_data(self, X, skip_check_array=True)
        check_consistent_length(X, y, person, sample_weight, *of_groups.values())
        weights, kept = _read_weights(sample_weight, len(y))
        if len(kept) < len(y):
            X, y, weights = _safe_indexing(X, kept), y[kept], at(weights, kept)
            if np.ptp(y) == 0:
                raise BadInput("sample_weight: the rows that weigh more than 0 are all of one class")
        if len(y) < PARTS:
            raise BadInput(f"FairClassifier needs at least {PARTS} rows, and got {len(y)} sample(s)")
        self._reader, x = FeatureReader.fit(X, wrapped=self.estimator is not None)
        attributes = self._read_groups(groups, kept, y)
        codes = np.reshape([column.values for column in attributes.values()], (-1, len(y))).T.astype(np.int64)
        person = np.arange(len(y)) if person is None else pd.factorize(np.asarray(person)[kept])[0]
        split, part = with_parts(np.full(len(y), TRAIN), person, self.random_state)
        sizes, counts = [len(column.levels) for column in attributes.values()], np.bincount(y).tolist()
        shape = Shape.of_table(x.shape[1], sizes, counts, train_rows=len(y) - int(np.bincount(part).max()))
        names = {name: list(column.levels) for name, column in attributes.items()}
        world, nothing = World(x, codes, as_given=X), np.empty((len(y), 0))
        return Dataset(
            shape, world, y, split, part, kept, person, codes, nothing, names, self.min_group, weights=weights
        )

    def _read_labels(self, y: Any) -> Array:
        """1 for the flagged label, and 0 for the other."""
        if y is None:
            raise BadInput("FairClassifier requires y to be passed, but the target y is None")
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise BadInput(f"Only binary classification is supported, and y has {len(self.classes_)} class(es)")
        if self.pos_label is not None and self.pos_label not in self.classes_.tolist():
            raise BadInput(f"pos_label {self.pos_label!r} is not one of y's labels: {listing(self.classes_)}")
        self._positive = 1 if self.pos_label is None else self.classes_.tolist().index(self.pos_label)
        return (codes == self._positive).astype(np.int64)

    def _read_groups(self, sensitive_features: Any, rows: Array, y: Array) -> dict[str, Column]:
        if sensitive_features is None:
            warnings.warn("no sensitive_features were given, so this classifier meets no bound", stacklevel=4)
            return {}
        attributes = {name: column.take(rows) for name, column in read_groups(sensitive_features).items()}
        for name, column in attributes.items():
            size = len(column.levels)
            counts = [np.bincount(column.values[(y == label) & ~column.missing], minlength=size) for label in (0, 1)]
            enough = np.array(counts) >= self.min_group
            if enough.sum(1).min() < 2:
                raise BadInput(
                    f"sensitive feature '{name}' has fewer than two groups with {self.min_group} rows of each label. "
                    "Cut a number into bands, merge small groups, or lower min_group"
                )
            if small := [column.levels[code] for code in np.flatnonzero(~enough.all(0)).tolist()]:
                message = f"these groups of '{name}' have too few rows for a rate, so no bound is met for them"
                warnings.warn(f"{message}: {listing(small)}", stacklevel=4)
        return attributes

    def _bounds(self, attributes: list[str]) -> dict[str, float]:
        """The bound on each gap that `where` names. Without groups there are none."""
        if own := own_names(self.where):
            raise BadInput(f"the solver cannot bound a metric of your own. To see it in front_, pass metrics={own}")
        names = [*GAP_LABELS, *(f"{gap}.{attribute}" for gap in GAP_LABELS for attribute in attributes)]
        return largest_gaps(parse_constraints(self.where, names)) if attributes else {}

    def _cross_fit(self, data: Dataset, scorer: Scorer) -> SeedModels:
        """A model without each part, and one on all the rows."""
        members: Mapping[int, Predictor]
        refits: Mapping[int, Predictor]
        if self.estimator is None:
            backend, trees = ArrayBackend(data.shape, data), MethodRef("trees")
            weights = backend.start(trees, {}, range(PARTS), {}, None).work(math.inf).weights
            members, refits = backend.load(trees, {}, weights), backend.refits(trees, {}, weights)
        else:
            members = {seed: self._fit_estimator(data, data.index("train", seed)) for seed in range(PARTS)}
            refits = {0: self._fit_estimator(data, data.index("train"))}
        held_out = {seed: HeldOutOutputs(member, data, data.index("val", seed)) for seed, member in members.items()}
        return scorer.calibrated(held_out, refits)

    def _fit_estimator(self, data: Dataset, rows: Array) -> Predictor:
        labels = self.classes_[np.where(data.y[rows], self._positive, 1 - self._positive)]
        x = _safe_indexing(data.world.as_given, rows)
        fitted = fit_estimator(clone(self.estimator), x, labels, at(data.weights, rows))
        classes = np.asarray(getattr(fitted, "classes_", self.classes_)).tolist()
        if set(classes) != set(self.classes_.tolist()):
            raise BadInput(f"the estimator's classes ({listing(classes)}) are not y's ({listing(self.classes_)})")
        return _WrappedEstimator(fitted, 1 if classes[1] == self.classes_[self._positive] else -1)


@dataclass(frozen=True)
class _WrappedEstimator(Predictor):
    estimator: Any
    sign: int  # −1 if its second class is not the flagged one

    def scores(self, world: World, rows: Array) -> Array:
        given = world.as_given if len(rows) == len(world.x) else _safe_indexing(world.as_given, rows)
        return self.sign * estimator_outputs(self.estimator, given)


def _read_weights(sample_weight: Any, rows: int) -> tuple[Array | None, Array]:
    """The weights, unless they are equal; and the rows that weigh more than 0."""
    if sample_weight is None:
        return None, np.arange(rows)
    given = column_or_1d(sample_weight, dtype=np.float64, input_name="sample_weight")
    with within("sample_weight"):
        return checked_weights(given, np.ones(rows, bool), np.arange(rows)), np.flatnonzero(given)


def _decision(solver: Solver, val: Split, rule: Rule, bounds: Mapping[str, float]) -> Decision:
    solution = Solution(Adjustment(weights=solver.solve(bounds).tolist()), None)
    return Decision.fit(val.shipped.score, val.evidence[0], val.panel, Policy(rule, solve=lambda *_: solution))


def _metrics(val: Split, decisions: Mapping[str, Decision]) -> pd.DataFrame:
    """A row of out-of-fold metrics for each decision."""
    rows = {}
    for name, decision in decisions.items():
        measured = val.panel.measure(decided(val, [decision] * PARTS).shipped, dependence=False)
        rows[name] = {metric: values[0] for metric, values in measured.items()}
    return pd.DataFrame(rows).T
