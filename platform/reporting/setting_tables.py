"""Tables about one method's parts and settings: its ablations, and each setting with the others held fixed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from platform.fronts.analysis import Analysis, MethodFront
from platform.fronts.effects import setting_effects, varying_only
from platform.fronts.intervals import ALPHA, Estimate, Samples, difference, holm, metric_interval
from platform.fronts.privacy import Sharing
from platform.reporting.columns import change_cell, headline_metrics, heads, make_table
from platform.reporting.headline import and_list
from platform.reporting.table import Cell, Number, ReportTable, setting_text
from platform.store.records import Trial
from search_spaces.schema import slug
from trainables.metrics.names import title

MOST_VALUES = 12  # a setting with more gets no table of its own


def over_seeds(analysis: Analysis, trial: Trial, names: Sequence[str]) -> Iterator[Number]:
    """A trial's test mean in each metric, with its lowest and highest seed."""
    for name in names:
        values = trial.values("test", name)
        yield Number(*analysis.sharing.interval(name, (trial.mean("test", name), min(values), max(values))))


def constant_rows(analysis: Analysis, names: Sequence[str]) -> list[list[Cell]]:
    """The constant predictor's row, if its trial is there."""
    entry, shared = analysis.constant, analysis.sharing.figure
    return [[entry.name, *(Number(shared(name, entry.knee.mean("test", name))) for name in names)]] if entry else []


def ablation_rows(
    full: Samples, variants: Mapping[str, Mapping[str, Estimate]], names: Sequence[str], sharing: Sharing
) -> tuple[list[list[Cell]], str]:
    """The full method's row and each variant's changes; and the caption's words on them.

    A variant that changes nothing is named in the caption, and has no row.
    """
    idle = [name for name, found in variants.items() if not any(abs(e.value) > 1e-9 for e in found.values())]
    variants = {name: found for name, found in variants.items() if name not in idle}
    corrected = np.array([holm([found[name].p for found in variants.values()]) for name in names]).T
    cells = [Number(*sharing.interval(name, metric_interval(name, full[name]))) for name in names]
    rows: list[list[Cell]] = [["full method", *cells]]
    for (variant, found), p_values in zip(variants.items(), corrected, strict=True):
        changes = [sharing.interval(name, found[name].interval) for name in names]
        rows.append([variant, *(change_cell(*change, p < ALPHA) for change, p in zip(changes, p_values, strict=True))])
    words = (
        "Each variant shows its paired test difference from the full method with a 95% interval, in bold if it is "
        "beyond noise when the number of variants is allowed for."
    )
    if idle:
        words += f" Left out, as changing nothing at these settings: {and_list(idle)}."
    return rows, words


def in_space_order(entry: MethodFront) -> list[Trial]:
    """A method's ablations, as its space lists them."""
    order = list(entry.run.info.space.ablations.get(entry.knee.method, ()))
    variants = {trial.variant: trial for trial in entry.ablations}
    return [variants[name] for name in dict.fromkeys([*order, *variants]) if name in variants]


def ablation_table(analysis: Analysis, entry: MethodFront) -> ReportTable:
    """Each variant beside the trial that it changes."""
    names, full, variants = headline_metrics(analysis.info), analysis.samples(entry, entry.ablated), {}
    for trial in in_space_order(entry):
        samples, label = analysis.samples(entry, trial), f"{trial.variant}†" if trial.majority else trial.variant
        variants[label] = {name: difference(samples[name], full[name]) for name in names}
    rows, words = ablation_rows(full, variants, names, analysis.sharing)
    place = "the knee" if entry.ablated is entry.knee else "the knee of the sweep"
    return make_table(
        f"ablation_{slug(entry.name)}",
        f"Ablations of {entry.name}",
        f"At {place}, {entry.ablated.name}, on the same seeds. {words}",
        ["Variant", *heads(names)],
        rows + constant_rows(analysis, names),
    )


def value_tables(analysis: Analysis, entry: MethodFront) -> Iterator[ReportTable]:
    """For each setting that was varied with all the others as at the knee: a row for each of its values."""
    names = headline_metrics(analysis.info)
    for key in entry.searched:
        trials = varying_only(entry.trials, key, entry.searched, entry.knee)
        if not 1 < len(trials) <= MOST_VALUES:
            continue
        rows: list[list[Cell]] = []
        for trial in trials:
            value = setting_text(trial.settings[key])
            rows.append([f"{value}†" if trial.majority else value, *over_seeds(analysis, trial, names)])
        caption = "Test mean (min, max) over seeds."
        if held := [f"{other}={setting_text(entry.knee.settings[other])}" for other in entry.searched if other != key]:
            caption += f" The other settings are held as at the knee: {', '.join(held)}."
        name, header = f"setting_{slug(entry.name)}_{key}", [key, *heads(names)]
        table = make_table(name, f"{entry.name} by {key}", caption, header, rows + constant_rows(analysis, names))
        yield replace(table, bounds=("min", "max"))


def effects_tables(analysis: Analysis, entry: MethodFront) -> Iterator[ReportTable]:
    """Each setting's effect on the objectives, if the search has enough trials to tell its settings apart."""
    columns = [setting_effects(entry.trials, entry.searched, name) for name in analysis.objectives]
    if not columns[0] or len({tuple((e.key, e.end) for e in effects) for effects in columns}) > 1:
        return
    rows: list[list[Cell]] = [[e.key, setting_text(e.start), setting_text(e.end)] for e in columns[0]]
    for effects in columns:
        for row, effect, p in zip(rows, effects, holm([effect.change.p for effect in effects]), strict=True):
            row.append(change_cell(*effect.change.interval, p < ALPHA))
    caption = (
        "The change on validation when one setting moves and the others are held fixed, from one additive fit to "
        f"{len(entry.trials)} trials, with far outliers drawn in. The 95% intervals cover the seeds and the "
        "trials' scatter, on these rows. Bold is beyond that noise when the number of effects is allowed for."
    )
    header = ["Setting", "From", "To", *(f"Δ {title(name)}" for name in analysis.objectives)]
    yield make_table(f"effects_{slug(entry.name)}", f"What each setting of {entry.name} does", caption, header, rows)
