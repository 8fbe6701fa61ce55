"""The variants of a method's knee: a table of them all, and a figure of those that change one setting at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from platform.fronts.analysis import Analysis
from platform.fronts.methods import Choice, PooledMethod, why_useless
from platform.reporting.canvas import WIDTH, Canvas, Picture, colour
from platform.reporting.columns import change_cell, headline_metrics, heads, make_table
from platform.reporting.runs import OWN_PAIRS
from platform.reporting.setting_tables import constant_rows, marked
from platform.reporting.table import Cell, Number, ReportTable, setting_text
from platform.reporting.words import repeats, spoken
from search_spaces.schema import slug
from trainables.base.errors import and_list
from trainables.metrics.names import as_cost, metric, title

SYMBOLS = {"lam": "λ", "warmup": "warm-up", "ema_beta": "EMA β", "eps0": "ε₀", "sigma": "σ(t)"}


def ablation_tables(analysis: Analysis) -> Iterator[ReportTable]:
    """For each method, every variant that the space asks for, beside the trial that it changes."""
    names = headline_metrics(analysis.info)
    for method in analysis.finished:
        if not (variants := dict.fromkeys([*method.entries[0].variants, *method.ablations])):
            continue
        full = method.ablated
        figures = [Number(*analysis.interval(full, name)) for name in names]
        rows: list[list[Cell]] = [[marked("full method", full), *figures, why_useless(full) or ""]]
        for variant in variants:
            if choice := method.ablations.get(variant):
                rows.append([marked(variant, choice), *_variant_cells(analysis, full, choice, names)])
            else:
                rows.append([variant, *["–"] * len(names), _why_missing(method, variant)])
        rows += [[*row, ""] for row in constant_rows(analysis, names)]
        caption = (
            f"{_place(analysis, method)}, on the same seeds. Each variant shows its paired test difference from the "
            "full method with a 95% interval, in bold if it is beyond noise when taken alone."
        )
        dropped = {name: choice[0].trial.dropped for name, choice in method.ablations.items()}
        if drops := [f"“{name}” lacks {and_list(columns)}" for name, columns in dropped.items() if columns]:
            caption += f" Of the inputs, {'; '.join(drops)}.{OWN_PAIRS if analysis.info.shape.graph else ''}"
        caption += "".join(f" {sentence}" for sentence in _findings(analysis, method))
        width = None if any(row[-1] for row in rows) else -1
        header, rows = ["Variant", *heads(names), "Note"][:width], [row[:width] for row in rows]
        yield make_table(f"ablation_{slug(method.name)}", f"Ablations of {method.name}", caption, header, rows)


def _place(analysis: Analysis, method: PooledMethod) -> str:
    """As in "At the knee, cicfm-0007 (lam=2.1, warmup=0.2)"."""
    full = method.ablated
    place = "the knee" if full == method.knee else "the knee that the sweep had when it ran them"
    place = "the most accurate trial" if why_useless(full) else place
    if analysis.has_folds:
        return f"At {place} in each fold"
    trial = full[0].trial
    keys = dict.fromkeys([*method.searched, *one_at_a_time(method)])
    held = ", ".join(f"{key}={setting_text(trial.settings[key])}" for key in keys)
    return f"At {place}, {trial.name}" + (f" ({held})" if held else "")


def _why_missing(method: PooledMethod, variant: str) -> str:
    trials = [entry.ablations.get(variant) for entry in method.entries]
    if errors := [trial.error for trial in trials if trial and trial.status == "failed"]:
        return f"failed: {errors[0]}"
    return "not finished: the sweep's command runs it"


def _variant_cells(analysis: Analysis, full: Choice, variant: Choice, names: Sequence[str]) -> list[Cell]:
    """Its changes, and then a note. Of a useless variant only the losses of accuracy are shown."""
    changes = [analysis.change(full, variant, name) for name in names]
    if not any(abs(change.difference.value) > 1e-9 for change in changes):
        same = all(
            a.trial.settings == b.trial.settings and not b.trial.dropped for a, b in zip(full, variant, strict=True)
        )
        return [*["0"] * len(names), "the full method's own setting" if same else "changes nothing at these settings"]
    cells = [change_cell(change, analysis.sharing) for change in changes]
    if cause := why_useless(variant):
        lost = [
            not metric(c.metric).is_gap and as_cost(c.metric, c.after) > as_cost(c.metric, c.before) for c in changes
        ]
        return [*(replace(cell, place=0) if shown else "–" for cell, shown in zip(cells, lost, strict=True)), cause]
    unsure = and_list([spoken(change.metric) for change in changes if change.is_loss and change.unsure])
    return [*cells, unsure and f"may be worse in {unsure}: too few {repeats(analysis)} to be sure"]


def one_at_a_time(method: PooledMethod) -> dict[str, dict[Any, Choice]]:
    """For each setting that two or more finished variants change alone: their trials, by its value."""
    found: dict[str, dict[Any, Choice]] = {}
    settings = method.ablated[0].trial.settings
    for variant, changes in method.entries[0].variants.items():
        if len(changes) == 1 and changes.keys() <= settings.keys() and variant in method.ablations:
            ((key, value),) = changes.items()
            found.setdefault(key, {})[setting_text(value)] = method.ablations[variant]
    return {key: choices for key, choices in found.items() if len(choices) > 1}


def _findings(analysis: Analysis, method: PooledMethod) -> Iterator[str]:
    """For each such setting, which objectives it moves."""
    for key, choices in one_at_a_time(method).items():
        useful = [choice for choice in choices.values() if not why_useless(choice)]
        changes = [analysis.change(method.ablated, *pair) for pair in product(useful, analysis.objectives)]
        moved = and_list(list(dict.fromkeys(spoken(change.metric) for change in changes if change.real)))
        effects = [f"moves {moved}"] if moved else []
        if useless := [value for value, choice in choices.items() if why_useless(choice)]:
            effects.append(f"gives a useless model at {and_list(useless)}")
        yield f"Alone, {SYMBOLS.get(key, key)} {and_list(effects) or 'moves no objective, within these limits'}."


def one_at_a_time_figure(analysis: Analysis, method: PooledMethod, place: int) -> Iterator[Picture]:
    """A panel for each objective and setting: the paired change from the knee at each of the setting's values."""
    if not (settings := one_at_a_time(method)):
        return
    panels = list(product(analysis.objectives, settings))
    width = max(WIDTH, 2.3 * len(settings))
    canvas = Canvas([], 1.0, 0.7, titles=[""] * len(panels), columns=len(settings), width=width)
    for number, (axes, (name, key)) in enumerate(zip(canvas.panels, panels, strict=True)):
        for x, choice in enumerate(settings[key].values()):
            if not why_useless(choice):
                value, low, high = analysis.sharing.interval(
                    name, analysis.change(method.ablated, choice, name).interval
                )
                axes.errorbar(x, value, [[value - low], [high - value]], fmt="o", color=colour(place))
        axes.axhline(0, color="0.6", lw=0.5)
        labels = [marked(*pair) for pair in settings[key].items()]
        axes.set_xticks(range(len(labels)), labels, fontsize=7)
        axes.set(xlabel=SYMBOLS.get(key, key), xlim=(-0.5, len(labels) - 0.5))
        if number % len(settings):
            axes.sharey(canvas.panels[number - 1])
        else:
            axes.set_ylabel(f"Δ {title(name)}")
    caption = (
        f"{method.name}, one setting at a time. {_place(analysis, method)}: each point is the paired change on test "
        f"rows, with its 95% interval. {' '.join(_findings(analysis, method))}"
    )
    yield canvas.picture(f"ablation_{slug(method.name)}", caption)
