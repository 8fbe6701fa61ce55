"""`FairClassifier`: the post-processor with scikit-learn's interface. It starts no process and writes no file."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import Tags, _safe_indexing, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from platform.models.constraints import parse_constraints
from trainables.base.arrays import Array, sigmoid
from trainables.base.errors import BadInput, listing
from trainables.base.estimators import estimator_outputs
from trainables.base.process import side_by_side
from trainables.data.boosting import GroupTrees, LabelTrees
from trainables.data.split import with_parts
from trainables.methods.postprocess.evidence import Evidence
from trainables.methods.postprocess.solver import RUNGS, Solver
from trainables.metrics.panel import Panel
from trainables.scoring.calibration import Calibration
from trainables.scoring.rule import GAP_LABELS, Rule
from trainables.shape import PARTS, TRAIN


@dataclass(frozen=True)
class _Member:
    """The models that have not seen one part of the rows."""

    label: Any  # our trees, or a clone of the user's estimator
    groups: GroupTrees

    def raw(self, given: Any, numbers: Array) -> Array:
        """[rows, 1]. The user's estimator gets the features as they were given, and our trees get numbers."""
        return (
            self.label.logits(numbers) if isinstance(self.label, LabelTrees) else estimator_outputs(self.label, given)
        )


class FairClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier whose decisions meet a bound on the gap between groups, without reading the group.

    It cuts the rows into four parts, and scores each part with a model that was fitted on the others. On those
    scores it finds the rule that decides best within the bound. New rows get the mean of the four models. The bound
    holds on the rows given to `fit`. On new rows the gap differs by sampling noise.

    Args:
        estimator: Any classifier with `predict_proba` or `decision_function`. By default, boosted trees. Wrap a
            model that is already fitted in `sklearn.frozen.FrozenEstimator`, and pass rows that it has not seen.
        where: Upper bounds on `eo_max`, `tpr_gap`, `fpr_gap` or `dp`, such as `"tpr_gap<=0.02 and fpr_gap<=0.05"`.
            `dp.sex` bounds the gap of one attribute.
        threshold: What a decision is good for: `"accuracy"`, `"balanced_accuracy"`, `"f1"`, a risk such as `0.2`,
            `"cost_ratio:5"`, `"sensitivity:0.8"`, `"specificity:0.9"` or `"alert_rate:0.1"`.
        min_group: A group with fewer rows of a label has no rate for it, and is left out of that gap.
        random_state: Decides the four parts.

    Attributes:
        front_: A data frame of out-of-fold metrics, from no bound to the tightest. Its row `chosen` is this model.
        classes_: The two labels. The second is the one that is flagged.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> sex = rng.integers(2, size=4000)
        >>> X = rng.normal(size=(4000, 3)) + sex[:, None]
        >>> y = X[:, 0] + X[:, 1] + rng.normal(size=4000) > 1
        >>> model = FairClassifier(where="eo_max<=0.05").fit(X, y, sensitive_features=sex)
        >>> bool(model.front_.loc["chosen", "eo_max"] <= 0.05)
        True
    """

    # Pipelines and cross-validation route the groups here without being asked to.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True, "person": True}

    def __init__(
        self,
        estimator: Any = None,
        where: str = "eo_max<=0.05",
        *,
        threshold: str | float = "accuracy",
        min_group: int = 10,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.where = where
        self.threshold = threshold
        self.min_group = min_group
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = self.estimator is None or self.estimator.__sklearn_tags__().input_tags.allow_nan
        return tags

    def fit(self, X: Any, y: Any, sensitive_features: Any = None, person: Any = None) -> Self:
        """Fit the models and the rule.

        Args:
            X: The features: an array, or a data frame, whose columns may hold text. Leave the group out of them.
            y: Labels of two classes.
            sensitive_features: Each row's group; or a column of them for each attribute. Missing values are in no
                gap. Without it, the classifier is unconstrained, and a warning says so.
            person: If people have several rows, whose each row is. A person's rows then stay in one part.

        Returns:
            The fitted classifier.
        """
        rule = Rule.parse(self.threshold)
        X, numbers = self._read(X, reset=True)
        y = self._read_labels(y)
        person = np.arange(len(y)) if person is None else pd.factorize(np.asarray(person))[0]
        check_consistent_length(numbers, y, sensitive_features, person)
        panel, sizes = self._read_groups(sensitive_features, y)
        bounds = self._bounds(panel)

        part = with_parts(np.full(len(y), TRAIN), person, self.random_state).part
        held_out = [np.flatnonzero(part == number) for number in range(PARTS)]
        raw, inferred = np.empty((len(y), 1)), np.empty((len(y), 2, sum(sizes)), np.float32)

        def fit_member(rows: Array) -> _Member:
            train = np.setdiff1d(np.arange(len(y)), rows)
            if self.estimator is None:
                label = LabelTrees.fit(numbers[train], y[train], numbers[rows], y[rows], "binary", 1)
            else:
                label = clone(self.estimator).fit(_safe_indexing(X, train), y[train])
            member = _Member(label, GroupTrees.fit(numbers, y, panel.groups, sizes, train))
            raw[rows] = member.raw(_safe_indexing(X, rows), numbers[rows])
            inferred[rows] = member.groups.probabilities(numbers[rows])
            return member

        each_part = side_by_side if self.estimator is None else map  # an estimator need not be safe in threads
        self._members = list(each_part(fit_member, held_out))
        self._calibration = Calibration.of_classes(raw, y)
        evidence = Evidence(self._calibration.logit(raw), inferred, sizes)
        solver = Solver(evidence, panel, rule, list(bounds))
        self._weights = solver.solve(bounds)
        self.front_ = _front(solver, evidence, panel, self._weights)
        if missed := [name for name, gap in bounds.items() if self.front_.loc["chosen", name] > gap + 1e-9]:
            reached = listing(f"{name} {self.front_.loc['chosen', name]:.3f}" for name in missed)
            warnings.warn(f"no rule was found that meets '{self.where}'. The nearest has {reached}", stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """Each row's label. It needs no group, and the same row always gets the same answer."""
        flagged = self.decision_function(X) > 0
        return self.classes_[flagged.astype(int)]

    def decision_function(self, X: Any) -> Array:
        """[rows]: the risk's logit, shifted by the inferred groups. A row is flagged if it is positive."""
        return np.mean([evidence.features() @ self._weights for evidence in self._evidence(X)], 0)

    def predict_proba(self, X: Any) -> Array:
        """[rows, 2]: the adjusted score between 0 and 1, which is above a half exactly where a row is flagged.

        It is not a calibrated risk, since two rows of equal risk get different shifts. `predict_risk` gives the risk.
        """
        score = self.decision_function(X)
        return np.column_stack([sigmoid(-score), sigmoid(score)])

    def predict_risk(self, X: Any) -> Array:
        """[rows]: the calibrated probability of the second class, before any adjustment. It meets no bound."""
        return np.mean([evidence.risk() for evidence in self._evidence(X)], 0)

    def _evidence(self, X: Any) -> list[Evidence]:
        check_is_fitted(self)
        X, numbers = self._read(X, reset=False)
        return [
            Evidence(self._calibration.logit(m.raw(X, numbers)), m.groups.probabilities(numbers), m.groups.sizes)
            for m in self._members
        ]

    def _read(self, X: Any, reset: bool) -> tuple[Any, Array]:
        """The features for the user's estimator, and the same as numbers. Text becomes codes."""
        checks = {"ensure_all_finite": "allow-nan", "ensure_min_samples": PARTS if reset else 1, "dtype": np.float64}
        if reset:
            self._coder = _text_coder().fit(X) if isinstance(X, pd.DataFrame) and _TEXT(X) else None
        if self._coder is None:
            numbers = validate_data(self, X, reset=reset, **checks)
        else:
            validate_data(self, X, reset=reset, skip_check_array=True)
            numbers = check_array(self._coder.transform(X), **checks)
        return X if isinstance(X, pd.DataFrame) else numbers, numbers

    def _read_labels(self, y: Any) -> Array:
        if y is None:
            raise BadInput("FairClassifier requires y to be passed, but the target y is None")
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise BadInput(f"Only binary classification is supported, and y has {len(self.classes_)} class(es)")
        return codes

    def _read_groups(self, sensitive_features: Any, y: Array) -> tuple[Panel, list[int]]:
        """The rows' labels and groups, and how many groups each attribute has."""
        if sensitive_features is None:
            warnings.warn("no sensitive_features were given, so this classifier meets no bound", stacklevel=3)
            return Panel(y, np.empty((len(y), 0), int), [], 2, np.empty((len(y), 0)), self.min_group), []
        frame = pd.DataFrame(sensitive_features)
        columns = {str(name).casefold(): pd.factorize(column, sort=True) for name, column in frame.items()}
        for name, (codes, groups) in columns.items():
            counts = np.array(
                [np.bincount(codes[(y == label) & (codes >= 0)], minlength=len(groups)) for label in (0, 1)]
            )
            enough = counts >= self.min_group
            if enough.sum(1).min() < 2:
                raise BadInput(
                    f"sensitive feature '{name}' has fewer than two groups with {self.min_group} rows of each label. "
                    "Cut a number into bands, merge small groups, or lower min_group"
                )
            if small := list(groups[~enough.all(0)]):
                message = f"these groups of '{name}' have too few rows for a rate, so no bound protects them"
                warnings.warn(f"{message}: {listing(small)}", stacklevel=3)
        codes = np.column_stack([codes for codes, _ in columns.values()])
        panel = Panel(y, codes, list(columns), 2, np.empty((len(y), 0)), self.min_group)
        return panel, [len(groups) for _, groups in columns.values()]

    def _bounds(self, panel: Panel) -> dict[str, float]:
        """The bound on each gap that `where` names. Without groups there are none."""
        if not panel.attributes:
            return {}
        names = [*GAP_LABELS, *(f"{gap}.{attribute}" for gap in GAP_LABELS for attribute in panel.attributes)]
        bounds: dict[str, float] = {}
        for constraint in parse_constraints([self.where], names):
            if constraint.comparison not in ("<", "<=") or constraint.limit < 0:
                raise BadInput(f"where takes upper bounds of 0 or more, as in 'eo_max<=0.05', and not '{constraint}'")
            bounds[constraint.metric] = min(constraint.limit, bounds.get(constraint.metric, np.inf))
        return bounds


_TEXT = make_column_selector(dtype_exclude=["number", "bool"])


def _text_coder() -> Any:
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    return make_column_transformer((codes, _TEXT), remainder="passthrough")


def _front(solver: Solver, evidence: Evidence, panel: Panel, chosen: Array) -> pd.DataFrame:
    """The metrics of the chosen rule, and of those that keep a share of the starting gaps."""
    points = {"chosen": chosen}
    for share in np.arange(RUNGS, 0, -1) / RUNGS if solver.start_gaps else ():
        points[f"{share:.0%} of the gap"] = solver.solve({name: share * gap for name, gap in solver.start_gaps.items()})
    features = evidence.features()
    measured = {name: panel.decision_metrics(features @ weights > 0) for name, weights in points.items()}
    return pd.DataFrame({name: {key: value[0] for key, value in found.items()} for name, found in measured.items()}).T
