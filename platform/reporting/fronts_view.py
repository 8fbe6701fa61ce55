"""The points that are drawn for one data set. The page and the PDFs both draw from this, so they cannot disagree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from platform.fronts.analysis import Analysis, Point
from platform.fronts.intervals import Interval, metric_interval
from platform.fronts.privacy import Sharing
from platform.fronts.study import Choice, DatasetAnalysis, same_trials
from platform.reporting.table import setting_text
from platform.store.records import RunInfo
from search_spaces.schema import CONSTANT
from trainables.metrics.names import is_metric, metric, sign


@dataclass(frozen=True, eq=False)
class ModelView:
    """One trial; or, in a study, one trial from each fold."""

    name: str
    choice: Choice
    settings: list[str]  # as lines of text
    is_knee: bool
    intervals: dict[str, Interval]  # its test figures with 95% limits; empty for a trial off the front
    sharing: Sharing  # by which all its figures are rounded

    @property
    def on_front(self) -> bool:
        """Whether validation put it on its method's front."""
        return bool(self.intervals)

    @property
    def majority(self) -> bool:
        """Whether it only predicts the majority, in any fold."""
        return any(point.trial.majority for point in self.choice)

    def value(self, split: str, name: str) -> float:
        """Its figure on `val` or `test`. In a study, test figures are pooled, and validation figures are averaged."""
        if split == "test" and self.on_front:
            return self.intervals[name].value
        return self.sharing.figure(name, sum(point.trial.mean(split, name) for point in self.choice) / len(self.choice))


@dataclass(frozen=True)
class MethodView:
    """A method's front, from its most accurate point, and then its other trials."""

    name: str
    label: str  # with the marks that the tables give it
    models: list[ModelView]

    @property
    def front(self) -> list[ModelView]:
        """The points that validation chose."""
        return [model for model in self.models if model.on_front]

    @property
    def knee(self) -> ModelView:
        """The point at which the tables show the method."""
        return next(model for model in self.models if model.is_knee)


@dataclass(frozen=True)
class FrontsView:
    """Every method's points on one data set."""

    info: RunInfo
    folds: list[Analysis]
    methods: list[MethodView]
    constant: MethodView | None
    leader: MethodView
    floor: dict[str, float]  # the gaps that a perfectly fair model would show on the test rows
    pooled: DatasetAnalysis | None = None  # in a study

    @property
    def sharing(self) -> Sharing:
        """How its figures are rounded."""
        return self.leader.knee.sharing

    @property
    def everyone(self) -> list[MethodView]:
        """The methods, and then the constant predictor."""
        return [*self.methods, self.constant] if self.constant else self.methods

    @cached_property
    def metrics(self) -> list[str]:
        """The names of the metrics that every point has, and that may be plotted."""
        trials = [point.trial for method in self.everyone for model in method.models for point in model.choice]
        shared = set(self.leader.knee.intervals).intersection(*(trial.metrics for trial in trials))
        return [name for name in self.leader.knee.intervals if name in shared and self.may_plot(name)]

    @property
    def objective_gaps(self) -> list[str]:
        """The objectives that measure fairness."""
        return [name for name in self.info.objectives if metric(name).kind != "accuracy"]

    def may_plot(self, name: str) -> bool:
        """Whether a metric is an objective, or else gives no small count away."""
        return name in self.info.objectives or self.sharing.may_plot(name)

    def reference(self, model: ModelView) -> Choice:
        """In each fold, the model without a penalty that is most like this one."""
        return tuple(fold.reference(*point) for fold, point in zip(self.folds, model.choice, strict=True))


def split_view(analysis: Analysis) -> FrontsView:
    """The view of a run with one data set and one split."""
    methods = {}
    for entry in analysis.everyone:
        front = {trial.name for trial in entry.front}
        models = []
        for trial in [*entry.front, *(trial for trial in entry.trials if trial.name not in front)]:
            settings = [f"{key} = {setting_text(value)}" for key, value in entry.run.config(trial).items()]
            names = filter(is_metric, trial.metrics) if trial.name in front else ()
            intervals = {name: analysis.shared_interval(entry, trial, name) for name in names}
            choice = (Point(entry, trial),)
            models.append(ModelView(trial.name, choice, settings, trial is entry.knee, intervals, analysis.sharing))
        methods[entry] = MethodView(entry.name, entry.label(), models)
    constant = methods.pop(analysis.constant) if analysis.constant else None
    leader = methods[analysis.leader]
    return FrontsView(analysis.info, [analysis], list(methods.values()), constant, leader, analysis.floor)


def pooled_view(dataset: DatasetAnalysis) -> FrontsView:
    """The view of one data set of a study: each method's pooled front, with its knees as one more point."""

    def model(name: str, choice: Choice, is_knee: bool) -> ModelView:
        trials = [f"Trials: {', '.join(point.trial.name for point in choice)}"]
        samples, sharing = dataset.pooled(choice).samples, dataset.sharing
        intervals = {n: sharing.interval(n, metric_interval(n, samples[n])) for n in filter(is_metric, samples)}
        return ModelView(name, choice, trials, is_knee, intervals, sharing)

    methods, accuracy = {}, dataset.objectives[0]
    for name in dataset.methods:
        knees = dataset.knees(name)
        models = [model(f"{name} at each fold's knee" if len(knees) > 1 else knees[0].trial.name, knees, True)]
        for point in dataset.front(name):
            if not same_trials(point.choice, knees):
                bound = f"within {point.bound:.0%} of the gap" if np.isfinite(point.bound) else "at its most accurate"
                models.append(model(f"{name} {bound}", point.choice, False))
        models.sort(key=lambda own: sign(accuracy) * own.value("val", accuracy))
        methods[name] = MethodView(name, dataset.label(name), models)
    constant = MethodView(CONSTANT, CONSTANT, [model(CONSTANT, dataset.constants, True)]) if dataset.constants else None
    leader = methods[[*dataset.ranking, *methods][0]]
    return FrontsView(dataset.info, dataset.folds, list(methods.values()), constant, leader, dataset.floor, dataset)


def method_places(views: list[FrontsView]) -> dict[str, int]:
    """A number for each method, which gives it the same colour and marker in every figure and on the page."""
    names = dict.fromkeys(method.name for view in views for method in view.methods)
    return {name: place for place, name in enumerate(names)}
