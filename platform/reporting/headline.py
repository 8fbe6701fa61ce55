"""A report's first words, which people quote: the disparities found, what the leading method does, and what got worse.

No change that is within noise is called a cut, a cost or a gain.
"""

from collections.abc import Sequence

from platform.fronts.comparison import Change, Finding, Harm
from platform.fronts.disparities import GroupContrast
from platform.fronts.groups import GroupFigure
from platform.fronts.privacy import Sharing
from platform.reporting.table import Number, digits_for
from platform.store.records import MAJORITY
from trainables.metrics.names import metric, sign, title

MOST_NAMED = 4  # disparities, or harms, that are given with their figures
NEARLY_ALL, NEAR_CHANCE = 0.95, 0.6  # one decision for this share is nearly everyone, if balanced accuracy is this low
CHANCE_AUROC = 0.53  # scores that rank no better than this are of no use
RATE_NAMES = {"tpr": "true-positive rate", "fpr": "false-positive rate", "alert_rate": "alert rate"}
DECISION_PAIR = "--objectives balanced_accuracy,eo_max"


def headline(finding: Finding) -> str:
    """The answer for one data set, in a few sentences that are true without the rest of the report."""
    sentences = [_opening(finding)]
    gaps = _curable_gaps(finding)
    if finding.leader and gaps:
        sentences += [_trade(finding, gaps), *_cautions(finding, gaps)]
    elif gaps and not finding.unranked:
        missing = "fair method" if finding.is_unconstrained else "unconstrained model"
        sentences.append(f"This run has no {missing} to set beside it.")
    if finding.unranked:
        sentences.append(
            f"Not ranked, because {spoken(finding.objectives[0])} and {spoken(finding.objectives[-1])} cannot show "
            f"what moving a threshold costs: {and_list(finding.unranked)} (report again with {DECISION_PAIR})."
        )
    return " ".join(sentences)


def spoken(name: str) -> str:
    """A metric's title within a sentence."""
    text = title(name)
    return text[0].lower() + text[1:] if text[1].islower() and not text.startswith("Brier") else text


def and_list(items: Sequence[str], last: str = "and") -> str:
    """As in "a, b and c"."""
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def _decision_metric(finding: Finding) -> str | None:
    """The metric in which the cost to decisions is given: an objective, or the threshold rule's own."""
    if not finding.classes:
        return None
    stated = [n for n in finding.objectives if metric(n).kind == "accuracy" and metric(n).judges == "decisions"]
    return [*stated, finding.rule.metric][0]


def _is_one_sided(majority_share: float, balanced_accuracy: float) -> bool:
    return majority_share >= MAJORITY or (majority_share >= NEARLY_ALL and balanced_accuracy < NEAR_CHANCE)


def _reference_is_one_sided(finding: Finding) -> bool:
    figures = finding.figures
    return bool(finding.classes) and _is_one_sided(figures["majority_share"], figures["balanced_accuracy"])


def _curable_gaps(finding: Finding) -> list[str]:
    """The objectives' gaps about which a claim may be made.

    There must be a disparity to cure, except for what its tests do not cover: graphs, and a numeric label's intervals.
    """
    gaps = [name for name in finding.objectives if metric(name).kind != "accuracy"]
    if _reference_is_one_sided(finding):
        gaps = [name for name in gaps if metric(name).judges == "scores"]
    untested = [name for name in gaps if metric(name).kind == "graph" or metric(name).needs == "regression"]
    return gaps if finding.disparities.real else untested


def _share(value: float) -> str:
    return f"{value:.1%}" if 0.99 < value < 1 else f"{value:.0%}"


def _remedy(finding: Finding) -> str:
    if len(finding.classes) > 2:
        judges_scores = all(metric(name).judges == "scores" for name in finding.objectives)
        return "go by the scores" if judges_scores else "report again with --objectives auroc,eo_ks"
    if finding.rule.goal == "balanced_accuracy":
        return "report again with a rule such as --threshold alert_rate:0.2"
    return "report again with --threshold balanced_accuracy"


def _opening(finding: Finding) -> str:
    if not _reference_is_one_sided(finding):
        return f"On {finding.data_name}, {_disparities(finding)}."
    rule = f"the threshold rule {finding.rule}" if len(finding.classes) == 2 else "taking the likeliest class"
    link = "Even so" if finding.disparities.real else "Under this rule"
    return (
        f"On {finding.data_name}, {rule} gives nearly everyone ({_share(finding.figures['majority_share'])}) the same "
        f"decision, so its gaps in decisions say little: {_remedy(finding)}. {link}, {_disparities(finding)}."
    )


def _disparities(finding: Finding) -> str:
    accuracy = finding.objectives[0]
    model = f"{finding.reference} ({spoken(accuracy)} {Number(finding.figures[accuracy])})"
    if real := finding.disparities.real:
        named, last = [], ""
        for contrast in real[:MOST_NAMED]:
            measure = measure_name(contrast, finding.classes)
            by_attribute = _by_attribute(contrast, finding.sharing)
            named.append(by_attribute if measure == last else f"{measure} {by_attribute}")
            last = measure
        if rest := real[MOST_NAMED:]:
            attributes = and_list(list(dict.fromkeys(contrast.attribute for contrast in rest)))
            named.append(f"{len(rest)} more by {attributes}")
        return f"{model} has {'a disparity' if len(real) == 1 else 'disparities'} in {and_list(named)}"
    attributes = and_list(list(dict.fromkeys(c.attribute for c in finding.disparities.contrasts)), "or")
    if not attributes:
        return f"{model} has too few rows in its groups to show a disparity"
    tested = "" if finding.classes else " in its predictions"
    found = f"{model} shows no disparity{tested} by {attributes} beyond noise"
    if _reference_is_one_sided(finding) or _curable_gaps(finding):
        return found
    return f"{found}, so this run can show no cure for one"


def measure_name(contrast: GroupContrast, classes: Sequence[str]) -> str:
    """What a contrast compares, as in "false-positive rate"."""
    name = RATE_NAMES.get(contrast.measure, contrast.measure)
    return name if contrast.label is None else f"{name} of class {classes[contrast.label]}"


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


def _from_to(figure: str | GroupFigure, change: Change, sharing: Sharing) -> str:
    name, of_group = (figure, False) if isinstance(figure, str) else (figure.metric, True)
    before, after = (sharing.figure(name, value, of_group) for value in (change.before, change.after))
    digits = digits_for([before, after])
    return f"{Number(before, digits=digits)} to {Number(after, digits=digits)}"


def _gap_clause(name: str, change: Change, sharing: Sharing) -> str:
    from_to = _from_to(name, change, sharing)
    if change.real_on_these_rows and not change.real:
        return f"has a lower {spoken(name)} ({from_to}, though the folds differ too much to be sure)"
    if not change.real:
        return f"makes no clear change to {spoken(name)} ({from_to})"
    return f"{'cuts' if change.difference.value < 0 else 'raises'} {spoken(name)} from {from_to}"


def _price_clause(name: str, change: Change, sharing: Sharing) -> str:
    from_to = _from_to(name, change, sharing)
    if not change.real:
        return f"with no clear change in {spoken(name)} ({from_to})"
    size = abs(change.difference.value)
    words = "at a cost of" if sign(name) * change.difference.value > 0 else "with a gain of"
    shown = Number(size, digits=3 if size >= 0.0005 else digits_for([size]))
    return f"{words} {shown} in {spoken(name)} ({from_to})"


def _prices(finding: Finding) -> list[str]:
    """The accuracy metrics that the headline gives: those of the objectives, one of scores and one of decisions."""
    names = [name for name in finding.objectives if metric(name).kind == "accuracy"]
    if not any(metric(name).judges == "scores" for name in names):
        names.append("auroc")
    if decided := _decision_metric(finding):
        names.append(decided)
    return list(dict.fromkeys(names))


def _trade(finding: Finding, gaps: list[str]) -> str:
    assert finding.comparison
    overall = finding.comparison.overall
    subject = f"{finding.leader}, which reads the group to predict," if finding.reads_attribute else finding.leader
    effects = and_list([_gap_clause(name, overall[name], finding.sharing) for name in gaps])
    prices = and_list([_price_clause(name, overall[name], finding.sharing) for name in _prices(finding)])
    return f"On the test rows, {subject} {effects}, {prices}."


def _describe_harms(found: Sequence[Harm], sharing: Sharing) -> str:
    """As in "TPR gap by sex (0.02 to 0.06) and sensitivity where age is ≥65 (0.81 to 0.74)"."""
    named = []
    for harm in found[:MOST_NAMED]:
        if isinstance(harm.figure, str):
            base, _, attribute = harm.figure.partition(".")
            name = f"{spoken(base)} by {attribute}" if attribute else spoken(base)
        else:
            name = f"{spoken(harm.figure.metric)} where {harm.figure.attribute} is {harm.figure.group}"
        named.append(f"{name} ({_from_to(harm.figure, harm.change, sharing)})")
    if rest := len(found[MOST_NAMED:]):
        named.append(f"{rest} more in the tables")
    return and_list(named)


def _cautions(finding: Finding, gaps: list[str]) -> list[str]:
    assert finding.comparison
    overall, sentences = finding.comparison.overall, []
    if finding.classes and overall["auroc"].after < CHANCE_AUROC < overall["auroc"].before:
        sentences.append("But its scores are then hardly better than chance: take a less constrained point.")
    elif finding.classes and not _reference_is_one_sided(finding):
        share = overall["majority_share"].after
        if _is_one_sided(share, overall["balanced_accuracy"].after):
            other_rule = len(finding.classes) == 2 and finding.rule.goal != "balanced_accuracy"
            remedy = f", or {_remedy(finding)}" if other_rule else ""
            sentences.append(
                f"But it gives nearly everyone ({_share(share)}) the same decision, which closes any gap in "
                f"decisions: take a less constrained point{remedy}."
            )
    harms = finding.comparison.harms(besides=[*gaps, *_prices(finding)])
    if certain := [harm for harm in harms if harm.certain]:
        sentences.append(f"It worsens {_describe_harms(certain, finding.sharing)}.")
    if possible := [harm for harm in harms if not harm.certain]:
        sentences.append(
            f"It may {'also worsen' if certain else 'worsen'} {_describe_harms(possible, finding.sharing)}."
        )
    if finding.moves_threshold and all(metric(name).judges == "scores" for name in gaps):
        sentences.append(f"These objectives cannot see its thresholds: report again with {DECISION_PAIR}.")
    if finding.unlike:
        sentences.append(
            f"The two also differ in {and_list(finding.unlike)}, so the changes are not the penalty's alone: "
            f"give {finding.reference} the same settings."
        )
    if not finding.is_unconstrained:
        sentences.append("No model here is unconstrained, so the whole cost may be larger: add one to the space.")
    return sentences
