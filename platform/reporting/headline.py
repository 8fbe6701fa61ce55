"""The answer's one sentence, and its table of before and after. No change within noise is called a cut or a cost."""

from collections.abc import Callable, Mapping, Sequence

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import Change
from platform.fronts.methods import Choice
from platform.fronts.reference import is_twin
from platform.reporting.columns import change_cell
from platform.reporting.data_tables import shared_table
from platform.reporting.glossary import KNEE, in_words, method_meaning
from platform.reporting.table import Cell, Number, ReportTable, digits_for
from platform.reporting.words import from_to, model_names, repeats, spoken
from trainables.base.errors import and_list
from trainables.metrics.names import metric, sign, title

MOST_WORDS = 35


def headline(analysis: Analysis) -> str:
    """What fairness costs on one data set and how sure that is, in the fullest wording that has MOST_WORDS or fewer."""
    if not analysis.shows_a_trade:
        return _without_trade(analysis)
    reads = ", which reads the group," if any(trial.reads_attribute for _, trial in analysis.leader) else ""
    trades = trade(analysis, analysis.changes, analysis.curable_gaps)
    fold = f"fold {analysis.info.fold}'s " if analysis.info.space.folds and not analysis.has_folds else ""
    wordings = [f"On {fold}test rows of {analysis.name}, {model_names(analysis)[1]}{reads} {own}." for own in trades]
    return next((text for text in wordings if len(text.split()) <= MOST_WORDS), f"On {fold}test rows, it {trades[-1]}.")


def _without_trade(analysis: Analysis) -> str:
    reference = model_names(analysis)[0]
    if not analysis.curable_gaps:
        found = f"shows no disparity{'' if analysis.info.shape.classes else ' in its predictions'} beyond noise"
        found = found if analysis.disparities.contrasts else "has too few in its groups to show a disparity"
        rows = f"{analysis.disparity_rows} of {analysis.name}"
        return f"On {rows}, {reference} {found}, so this run cannot say what fairness costs."
    if analysis.ranking and has_unconstrained(analysis):
        return f"On {analysis.name}, {reference} has no fairness penalty, so it gives up nothing for fairness."
    missing = "useful fair model" if has_unconstrained(analysis) else "unconstrained model"
    return (
        f"On {analysis.name}, this run cannot say what fairness costs: it has no {missing} to set beside {reference}."
    )


def has_unconstrained(analysis: Analysis) -> bool:
    """Whether the reference ignores fairness. If not, it is only the most accurate trial."""
    pairs = zip(analysis.reference, analysis.leader, strict=True)
    return all(entry.unconstrained or is_twin(entry.run.info, leader.trial, trial) for (entry, trial), leader in pairs)


def trade(analysis: Analysis, changes: Mapping[str, Change], gaps: Sequence[str]) -> list[str]:
    """As in "clearly cuts EO gap from 0.10 to 0.04, at a cost of 0.010 in AUROC (…)"; and then shorter wordings."""
    by_verb: dict[str, list[Change]] = {}
    for name in gaps:
        by_verb.setdefault(_verb(changes[name]), []).append(changes[name])

    def named(change: Change, words: Callable[[str], str]) -> str:
        figures = from_to(analysis, change)
        return f"{words(change.metric)} {f'from {figures}' if change.real else f'({figures})'}"

    namings = [lambda c: named(c, in_words), lambda c: named(c, spoken), lambda c: spoken(c.metric)]
    effects = [
        and_list([f"{verb} {and_list(list(map(name, own)))}" for verb, own in by_verb.items()]) for name in namings
    ]
    better, worse = (sum(changes[name].verdict == verdict for name in gaps) for verdict in ("better", "worse"))
    effects.append(f"clearly narrows {better} of {len(gaps)} gaps" + (f" and widens {worse}" if worse else ""))
    prices = [changes[name] for name in _prices(analysis)]
    price = max(prices, key=lambda change: (change.is_loss, change.is_loss and change.real))
    return [f"{effect}, {_price_clause(analysis, price)}" for effect in effects]


def _verb(change: Change) -> str:
    verb = "raise" if change.after > change.before else "lower" if change.is_loss else "cut"
    return f"clearly {verb}s" if change.real else f"may {verb}" if change.unsure else "makes no clear change to"


def _price_clause(analysis: Analysis, change: Change) -> str:
    name = "cost per row" if change.metric == "cost" else spoken(change.metric)
    size, *limits = (sign(change.metric) * own for own in analysis.sharing.interval(change.metric, change.interval))
    digits = 3 if max(map(abs, limits)) >= 0.001 else digits_for(limits)
    if change.real:
        low, high = (Number(limit, digits=digits) for limit in sorted(map(abs, limits)))
        words = "at a cost of" if change.is_loss else "with a gain of"
        return f"{words} {Number(abs(size), digits=digits)} in {name} (95% interval {low} to {high})"
    if change.is_loss:
        doubt = f"too few {repeats(analysis)} to be sure"
        return f"at a possible cost of {Number(abs(size), digits=digits)} in {name} ({doubt})"
    return f"at no clear cost in {name} (at most {Number(max(limits), digits=digits)}, with 95% confidence)"


def _prices(analysis: Analysis) -> list[str]:
    """The accuracy metrics of the objectives; and one of scores and one of decisions."""
    names = [name for name in analysis.objectives if name not in analysis.gaps]
    judged = {metric(name).reads for name in names}
    if "scores" not in judged:
        names.append("auroc")
    if ("decisions" not in judged or analysis.info.rule.cost_ratio) and analysis.info.shape.classes:
        names.append(analysis.info.rule.metric)
    return list(dict.fromkeys(names))


def before_and_after(analysis: Analysis) -> ReportTable:
    """The reference, and any model that is set beside it, in the objectives and in the prices."""
    models = analysis.answered
    rows: list[list[Cell]] = []
    for name in [*analysis.gaps, *_prices(analysis)]:
        test, val = ([analysis.value(own, name, split) for own in models] for split in ("test", "val"))
        digits = digits_for([*test, *val])
        cells: list[Cell] = [Number(*analysis.interval(analysis.reference, name), digits=digits)]
        if analysis.shows_a_trade:
            cells = [Number(value, digits=digits) for value in test]
            cells.append(change_cell(analysis.changes[name], analysis.sharing, digits=digits))
        rows.append([title(name), *cells, " to ".join(Number(value, digits=digits).text for value in val)])
    names = [_introduced(name, own) for name, own in zip(model_names(analysis), models, strict=False)]
    heading, caption, heads = "The model", f"The model is {names[0]}.", ["Value (95% interval)"]
    if analysis.shows_a_trade:
        knee = f", at its knee ({KNEE})" if all(trial is entry.knee for entry, trial in analysis.leader) else ""
        heading, caption = "Before and after", f"Before: {names[0]}. After: {names[1]}{knee}."
        heads = ["Before", "After", "Change (95% interval)"]
    seeds = len(analysis.seed_values(models[-1], analysis.objectives[0]))
    caption += f" {analysis.test_rows}" + (f"; means of {seeds} seeds" if seeds > 1 else "")
    caption += "; rates rounded." if analysis.sharing.rounds else "."
    table = ReportTable("answer", heading, caption, ["On test rows", *heads, "On validation"], rows)
    return shared_table(table, analysis.sharing.note)


def _introduced(name: str, choice: Choice) -> str:
    """As in "plain, a model with no fairness penalty"."""
    entry = choice[0].entry
    return f"{name}, {method_meaning(entry)}" if name == entry.name else name
