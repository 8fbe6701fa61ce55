"""What follows the answer's table, in a sentence or two each. Every figure names its rows."""

from collections import Counter
from collections.abc import Iterator, Mapping

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import GROUP_HARMS, Change, losses, other_harms
from platform.fronts.fold import unlike
from platform.fronts.groups import GroupFigure
from platform.fronts.intervals import estimate
from platform.fronts.methods import Choice
from platform.reporting.headline import has_unconstrained
from platform.reporting.table import Number, digits_for
from platform.reporting.words import contrast_figures, from_to, measure_name, model_names, spoken
from trainables.base.errors import and_list
from trainables.metrics.names import from_ideal, metric

MOST_NAMED = 3  # groups, or rivals
FAR = 0.25  # two values of a gap are far apart beyond this share of the largest that the two models show
REPORT_AGAIN = "report again with --objectives balanced_accuracy,eo_max"


def findings(analysis: Analysis) -> list[str]:
    """Those that hold for a model as they do for a run."""
    trade = [_who_lost(analysis), *_other_harms(analysis)] if analysis.shows_a_trade else []
    found = [trade, _coverage(analysis), _far_from_validation(analysis), _cautions(analysis)]
    return list(filter(None, map(" ".join, found)))


def _first_few(items: list[str], kind: str) -> str:
    rest = len(items) - MOST_NAMED
    return and_list([*items[:MOST_NAMED], f"{rest} more {kind}"] if rest > 1 else items)


def _largest_first(changes: Mapping[GroupFigure, Change]) -> list[GroupFigure]:
    return sorted(changes, key=lambda figure: -abs(changes[figure].difference.value))


def _who_lost(analysis: Analysis) -> str:
    """Each group's largest loss. It is certain if it stands when the number of groups and metrics is allowed for."""
    changes = {figure: change for figure, change in analysis.group_changes.items() if figure.metric in GROUP_HARMS}
    certain, named = losses(changes, certain=True), dict[str, str]()
    for figure in _largest_first(certain | losses(changes, certain=False)):
        figures = "" if analysis.hides(figure) else f" {from_to(analysis, changes[figure], of_group=True)}"
        doubt = "" if figure in certain else ", not certain"
        named.setdefault(f"{figure.attribute} {figure.group}", f"({spoken(figure.metric)}{figures}{doubt})")
    if not named:
        return "No group that is large enough to measure clearly lost on test rows."
    return f"Who lost, on test rows: {_first_few([f'{group} {loss}' for group, loss in named.items()], 'groups')}."


def _other_harms(analysis: Analysis) -> Iterator[str]:
    changes = other_harms(analysis.changes, besides=[*analysis.objectives, analysis.info.rule.metric])
    certain = losses(changes, certain=True)
    if lost := certain or losses(changes, certain=False):
        name = max(lost, key=lambda name: abs(lost[name].difference.value))
        rest = f", the most of {len(lost)} other metrics" if len(lost) > 1 else ""
        verb = "also worsens" if certain else "may also worsen"
        yield f"On those rows, {spoken(name)} {verb} ({from_to(analysis, lost[name])}{rest})."


def _coverage(analysis: Analysis) -> Iterator[str]:
    """For a numeric label, whether each model's 90% intervals hold enough of each group's labels."""
    target = metric("coverage").ideal
    for name, model in zip(model_names(analysis), analysis.answered, strict=False):
        samples = {figure: own for figure, own in analysis.group_samples(model).items() if figure.metric == "coverage"}
        found = {f: Change(f.metric, target, own[:, 0].mean(), estimate(own - target)) for f, own in samples.items()}
        shown = {f: analysis.sharing.figure(f.metric, c.after, of_group=True) for f, c in found.items() if c.after >= 0}
        shown = {figure: value for figure, value in shown.items() if not analysis.hides(figure)}
        certain = losses(found, certain=True)
        short = [f for f in _largest_first(certain | losses(found, certain=False)) if shown.get(f, 1) < target]
        start = f"On test rows, the {target:.0%} intervals of {name}"
        if short:
            named = [
                f"{f.attribute} {f.group} ({shown[f]:.0%}{'' if f in certain else ', not certain'})" for f in short
            ]
            yield f"{start} cover too little for {_first_few(named, 'groups')}."
        elif shown:
            ends = dict.fromkeys(f"{end(shown.values()):.0%}" for end in (min, max))
            yield f"{start} cover every group, within noise ({' to '.join(ends)})."


def _far_from_validation(analysis: Analysis) -> Iterator[str]:
    """The plot opens on validation rows, so a reader must be told if a gap is quite another on test rows."""
    models = dict(zip(model_names(analysis), analysis.answered, strict=False))
    for gap in analysis.curable_gaps:
        values = {name: [analysis.value(own, gap, split) for split in ("test", "val")] for name, own in models.items()}
        largest = max(from_ideal(gap, value) for pair in values.values() for value in pair)
        if far := [name for name, (test, val) in values.items() if abs(test - val) > FAR * largest]:
            test, val = (Number(value, digits=digits_for(values[far[-1]])) for value in values[far[-1]])
            floor = Number(analysis.floor[gap], digits=test.digits) if gap in analysis.floor else None
            noise = f" (noise alone gives {floor})" if floor else ""
            yield f"For {far[-1]}, {spoken(gap)} is {test} on test rows{noise}, far from validation's {val}."


def clearest_disparity(analysis: Analysis) -> Iterator[str]:
    """Of the reference, if it has any."""
    if real := analysis.disparities.real:
        first, (high, low) = real[0], contrast_figures(real[0], analysis.sharing)
        figures = f"higher for {first.high_group} than for {first.low_group}"
        figures = f"{high} for {first.high_group}, {low} for {first.low_group}" if first.is_rate else figures
        which = f"clearest of {len(real)} disparities" if real[1:] else "one disparity"
        measure = f"{measure_name(first, analysis.info.data.classes)} by {first.attribute}"
        yield f"On {analysis.disparity_rows}, the {which} of {model_names(analysis)[0]} is in {measure} ({figures})."


def _cautions(analysis: Analysis) -> Iterator[str]:
    for name, model in zip(model_names(analysis), analysis.answered, strict=False):
        if advice := _why_decisions_fail(model):
            yield f"The gaps in decisions of {name} say little, since {advice}."
            break
    if not analysis.shows_a_trade:
        return
    bounded = dict.fromkeys(entry.name for entry, trial in analysis.leader if trial.bound)
    if bounded and all(metric(name).reads == "scores" for name in analysis.gaps):
        yield f"These objectives cannot see the thresholds of {and_list(list(bounded))}: {REPORT_AGAIN}."
    if keys := dict.fromkeys(key for own in map(unlike, analysis.leader, analysis.reference) for key in own):
        yield f"The two models also differ in {and_list(list(keys))}, so the changes are not the penalty's alone."
    if not has_unconstrained(analysis):
        yield "No model here is unconstrained, so the whole cost may be larger: add one to the space."


def _why_decisions_fail(choice: Choice) -> str | None:
    """If a model's scores are useful and its decisions are not, the words for that, with a remedy."""
    for entry, trial in choice if choice[0].entry.run.info.shape.classes else ():
        values = {name: trial.mean("val", name) for name in ("auroc", "balanced_accuracy")}
        scores, decisions = (entry.run.why_useless(trial, values, [name]) for name in values)
        if decisions and not scores:
            return entry.run.why_decisions_fail
    return None


def lead(analysis: Analysis) -> Iterator[str]:
    """Which fair method has the best front, and whether test rows bear that out against the others of its kind."""
    if analysis.shows_a_trade and analysis.ranking[1:]:
        first, *others = analysis.ranking
        by_verdict: dict[str, list[str]] = {"ahead": [], "not distinguishable": [], "behind": []}
        for rival in (method for method in others if method.reads_attribute == first.reads_attribute):
            by_verdict[analysis.leads[rival][1]].append(rival.name)
        words = ("overturned by", "not beyond noise over", "real over")
        found = [
            f"{own} {_first_few(names, 'methods')}"
            for own, names in zip(words, by_verdict.values(), strict=True)
            if names
        ]
        yield f"{first.name} leads on validation rows" + (
            f". On test rows its lead is {'; '.join(found)}." if found else "."
        )
        if len(leaders := Counter(entry.name for entry, _ in analysis.leader)) > 1:
            yield f"The folds chose {and_list([f'{name} in {count}' for name, count in leaders.most_common()])}."
        if readers := [method.name for method in others if method.reads_attribute != first.reads_attribute]:
            yield f"Of methods that read the group, {readers[0]} leads."
    if unranked := [method.name for method in analysis.methods if not method.ranked]:
        yield f"Not ranked, as the objectives cannot see what a threshold costs: {and_list(unranked)} ({REPORT_AGAIN})."
