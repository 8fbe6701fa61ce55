"""A report's first words, which people quote: the disparities found, what the leading method does, and what got worse.

No change that is within noise is called a cut, a cost or a gain.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import GROUP_HARMS, Change, losses, other_harms
from platform.fronts.disparities import GroupContrast
from platform.fronts.fold import Point, unlike
from platform.fronts.groups import GroupFigure
from platform.fronts.methods import Choice, why_useless
from platform.fronts.privacy import Sharing
from platform.fronts.recommendation import recommended, untested_gaps
from platform.fronts.reference import is_twin
from platform.reporting.table import Number, digits_for
from platform.reporting.words import and_list, measure_name, repeats, spoken
from trainables.metrics.names import metric

MOST_NAMED = 4  # disparities, or harms, that are given with their figures
DECISION_PAIR = "--objectives balanced_accuracy,eo_max"


def headline(analysis: Analysis) -> str:
    """The answer for one data set, in a few sentences that are true without the rest of the report."""
    gaps, reference = _curable_gaps(analysis), model_names(analysis)[0]
    sentences = [f"On {analysis.name}, {_disparities(analysis)}."]
    if advice := _why_decisions_fail(analysis.reference):
        sentences.append(f"The gaps in decisions of {reference} say little, since {advice}.")
    unranked = [method.name for method in analysis.methods if not method.ranked]
    if analysis.changes and gaps:
        sentences += [_leaders_trade(analysis, gaps), *_harms(analysis, gaps), *_cautions(analysis, gaps)]
    elif gaps and not unranked:
        missing = "useful fair model" if _is_unconstrained(analysis) else "unconstrained model"
        sentences.append(f"This run has no {missing} to set beside it.")
    if unranked:
        sentences.append(
            f"Not ranked, because {spoken(analysis.objectives[0])} and {spoken(analysis.objectives[-1])} cannot show "
            f"what moving a threshold costs: {and_list(unranked)} (report again with {DECISION_PAIR})."
        )
    (entry, trial), reason = recommended(analysis.folds[0])
    run = f" of run {entry.run.path.name}" if len(analysis.folds[0].runs) > 1 else ""
    fold = f" from fold {analysis.info.fold}" if analysis.info.space.folds else ""
    fold += f", which was tested on {analysis.info.site} and never saw it," if analysis.info.sites else ""
    return " ".join([*sentences, f"The model to pick{fold} is {trial.name}{run}, {reason}."])


def model_names(analysis: Analysis) -> list[str]:
    """What the report calls the reference; and then the leader, if that is another model."""
    references = set(map(_reference_name, analysis.reference, analysis.leader))
    names = [references.pop() if len(references) == 1 else "each fold's reference"]
    leaders = Counter(entry.name for entry, _ in analysis.leader)
    shares = and_list([f"{name} in {count}" for name, count in leaders.most_common()])
    leader = next(iter(leaders)) if len(leaders) == 1 else f"each fold's leader ({shares})"
    return [*names, leader] if analysis.changes else names


def _reference_name(reference: Point, leader: Point) -> str:
    name = reference.entry.name
    if reference.entry is not leader.entry or reference == leader:
        return name
    twin = is_twin(leader.entry.run.info, leader.trial, reference.trial)
    return f"{name} without its penalty" if twin else f"{name}'s most accurate trial"


def _is_unconstrained(analysis: Analysis) -> bool:
    """Whether the reference ignores fairness. If not, it is only the most accurate trial."""
    pairs = zip(analysis.reference, analysis.leader, strict=True)
    return all(entry.unconstrained or is_twin(entry.run.info, leader.trial, trial) for (entry, trial), leader in pairs)


def _why_decisions_fail(choice: Choice) -> str | None:
    """If a model's scores are useful and its decisions are not, the words for that, with a remedy."""
    for entry, trial in choice if choice[0].entry.run.info.shape.classes else ():
        values = {name: trial.mean("val", name) for name in ("auroc", "balanced_accuracy")}
        scores, decisions = (entry.run.why_useless(trial, values, [name]) for name in values)
        if decisions and not scores:
            return entry.run.why_decisions_fail
    return None


def _curable_gaps(analysis: Analysis) -> list[str]:
    """The objectives' gaps about which a claim may be made: there must be a disparity, if its tests cover the gap."""
    if analysis.disparities.real or why_useless(analysis.reference):
        return analysis.gaps
    return untested_gaps(analysis.objectives)


def disparity_rows(analysis: Analysis) -> str:
    """The rows on which the disparities are judged."""
    rows = "validation rows" if analysis.disparities is analysis.folds[0].disparities else "test rows of all the folds"
    return f"{analysis.disparities.rows:,} {rows}"


def _disparities(analysis: Analysis) -> str:
    accuracy, classes = analysis.objectives[0], analysis.info.data.classes
    model = f"{model_names(analysis)[0]} ({spoken(accuracy)} {Number(analysis.value(analysis.reference, accuracy))})"
    if real := analysis.disparities.real:
        named, last = [], ""
        for contrast in real[:MOST_NAMED]:
            measure, by_attribute = measure_name(contrast, classes), _by_attribute(contrast, analysis.sharing)
            named.append(by_attribute if measure == last else f"{measure} {by_attribute}")
            last = measure
        if rest := real[MOST_NAMED:]:
            attributes = and_list(list(dict.fromkeys(contrast.attribute for contrast in rest)))
            named.append(f"{len(rest)} more by {attributes}")
        return f"{model} has {'a disparity' if len(real) == 1 else 'disparities'} in {and_list(named)}"
    attributes = and_list(list(dict.fromkeys(c.attribute for c in analysis.disparities.contrasts)), "or")
    if not attributes:
        return f"{model} has too few rows in its groups to show a disparity"
    found = f"{model} shows no disparity{'' if classes else ' in its predictions'} by {attributes} beyond noise"
    return found if _curable_gaps(analysis) else f"{found}, so this run can show no cure for one"


def contrast_figures(contrast: GroupContrast, sharing: Sharing) -> list[Number]:
    """The higher and the lower group's figure. A mean percentile is rounded as an AUROC is."""
    like = {"tpr": "sensitivity", "fpr": "specificity", "alert_rate": "alert_rate"}.get(contrast.measure, "auroc")
    return [Number(sharing.figure(like, value, of_group=True)) for value in (contrast.high, contrast.low)]


def _by_attribute(contrast: GroupContrast, sharing: Sharing) -> str:
    """As in "by age (0.113 for ≥65, 0.064 for <65)"."""
    figures = f"higher for {contrast.high_group} than for {contrast.low_group}"
    if contrast.is_rate:
        high, low = contrast_figures(contrast, sharing)
        figures = f"{high} for {contrast.high_group}, {low} for {contrast.low_group}"
    return f"by {contrast.attribute} ({figures})"


def _from_to(analysis: Analysis, change: Change, of_group: bool = False) -> str:
    before, after = (analysis.sharing.figure(change.metric, value, of_group) for value in (change.before, change.after))
    digits = digits_for([before, after])
    doubt = f", with too few {'seeds' if of_group else repeats(analysis)} to be sure" if change.unsure else ""
    return f"{Number(before, digits=digits)} to {Number(after, digits=digits)}{doubt}"


def _gap_clause(analysis: Analysis, change: Change) -> str:
    name, from_to = spoken(change.metric), _from_to(analysis, change)
    rises = change.difference.value > 0
    if change.real:
        return f"{'raises' if rises else 'lowers' if change.is_loss else 'cuts'} {name} from {from_to}"
    if change.unsure:
        return f"has a {'higher' if rises else 'lower'} {name} ({from_to})"
    return f"makes no clear change to {name} ({from_to})"


def _price_clause(analysis: Analysis, change: Change) -> str:
    figures = f"in {spoken(change.metric)} ({_from_to(analysis, change)})"
    if not (change.real or change.is_loss):
        return f"with no clear change {figures}"
    size = abs(change.difference.value)
    words = "with a possible loss of" if change.unsure else "at a cost of" if change.is_loss else "with a gain of"
    if change.metric == "cost":
        words = "with a possible rise of" if change.unsure else f"with a {'rise' if change.is_loss else 'fall'} of"
    return f"{words} {Number(size, digits=3 if size >= 0.0005 else digits_for([size]))} {figures}"


def _prices(analysis: Analysis) -> list[str]:
    """The accuracy metrics that the headline gives: those of the objectives, one of scores and one of decisions."""
    names = [name for name in analysis.objectives if name not in analysis.gaps]
    judged = {metric(name).reads for name in names}
    if "scores" not in judged:
        names.append("auroc")
    if ("decisions" not in judged or analysis.info.rule.cost_ratio) and analysis.info.shape.classes:
        names.append(analysis.info.rule.metric)
    return list(dict.fromkeys(names))


def _leaders_trade(analysis: Analysis, gaps: list[str]) -> str:
    subject = model_names(analysis)[1]
    if any(trial.reads_attribute for _, trial in analysis.leader):
        subject += ", which reads the group to predict,"
    return f"On the test rows, {subject} {trade(analysis, analysis.changes, gaps)}."


def trade(analysis: Analysis, changes: Mapping[str, Change], gaps: list[str]) -> str:
    """As in "cuts EO gap from 0.10 to 0.04, at a cost of 0.010 in AUROC (0.861 to 0.851)"."""
    effects = and_list([_gap_clause(analysis, changes[name]) for name in gaps])
    return f"{effects}, {and_list([_price_clause(analysis, changes[name]) for name in _prices(analysis)])}"


def _harms(analysis: Analysis, gaps: list[str]) -> Iterator[str]:
    """What else got worse: gaps, and then groups."""
    overall = other_harms(analysis.changes, besides=[*gaps, *_prices(analysis)])
    groups = {figure: change for figure, change in analysis.group_changes.items() if figure.metric in GROUP_HARMS}
    certain, possible = ({**losses(overall, sure), **losses(groups, sure)} for sure in (True, False))
    if certain:
        yield f"It worsens {_describe_harms(analysis, certain)}."
    if possible:
        yield f"It may {'also worsen' if certain else 'worsen'} {_describe_harms(analysis, possible)}."


def _describe_harms(analysis: Analysis, found: Mapping[Any, Change]) -> str:
    """As in "TPR gap by sex (0.02 to 0.06) and sensitivity where age is ≥65 (0.81 to 0.74)", the largest first."""
    named = []
    for figure in sorted(found, key=lambda figure: -abs(found[figure].difference.value))[:MOST_NAMED]:
        if isinstance(figure, GroupFigure):
            name = f"{spoken(figure.metric)} where {figure.attribute} is {figure.group}"
        else:
            base, _, attribute = figure.partition(".")
            name = f"{spoken(base)} by {attribute}" if attribute else spoken(base)
        named.append(f"{name} ({_from_to(analysis, found[figure], isinstance(figure, GroupFigure))})")
    if len(found) > MOST_NAMED:
        named.append(f"{len(found) - MOST_NAMED} more in the tables")
    return and_list(named)


def _cautions(analysis: Analysis, gaps: list[str]) -> Iterator[str]:
    if not _why_decisions_fail(analysis.reference) and (advice := _why_decisions_fail(analysis.leader)):
        yield f"But {advice}."
    if any(trial.bound for _, trial in analysis.leader) and all(metric(name).reads == "scores" for name in gaps):
        yield f"These objectives cannot see its thresholds: report again with {DECISION_PAIR}."
    if keys := [key for own in map(unlike, analysis.leader, analysis.reference) for key in own]:
        yield (
            f"The two also differ in {and_list(list(dict.fromkeys(keys)))}, so the changes are not the penalty's "
            f"alone: give {model_names(analysis)[0]} the same."
        )
    if not _is_unconstrained(analysis):
        yield "No model here is unconstrained, so the whole cost may be larger: add one to the space."
