"""Tables about one method's parts and settings: its ablations, and each setting with the others held fixed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from platform.fronts.analysis import Analysis
from platform.fronts.effects import setting_effects, varying_only
from platform.fronts.intervals import ALPHA, holm
from platform.fronts.methods import Choice, PooledMethod, why_useless
from platform.reporting.columns import change_cell, headline_metrics, heads, make_table
from platform.reporting.table import BOLD, Cell, Number, ReportTable, setting_text
from platform.reporting.words import and_list, repeats, spoken
from search_spaces.schema import slug
from trainables.metrics.names import metric, sign, title

MOST_VALUES = 12  # a setting with more gets no table of its own


def over_seeds(analysis: Analysis, choice: Choice, names: Sequence[str]) -> Iterator[Number]:
    """A model's test mean in each metric, with its lowest and highest seed."""
    for name in names:
        values = analysis.seed_values(choice, name).tolist()
        yield Number(*analysis.sharing.interval(name, (sum(values) / len(values), min(values), max(values))))


def constant_rows(analysis: Analysis, names: Sequence[str]) -> list[list[Cell]]:
    """The constant predictor's row, if its trial is there."""
    return [[own.name, *(Number(analysis.value(own.knee, name)) for name in names)] for own in analysis.constants]


def _marked(label: str, choice: Choice) -> str:
    return f"{label}†" if why_useless(choice) else label


def ablation_tables(analysis: Analysis) -> Iterator[ReportTable]:
    """For each method, every variant that finished in every fold, beside the trial that it changes."""
    names = headline_metrics(analysis.info)
    for method in analysis.finished:
        if not (variants := method.in_every_fold([entry.ablations for entry in method.entries])):
            continue
        full, idle = method.choice(entry.ablated for entry in method.entries), []
        figures = [Number(*analysis.interval(full, name)) for name in names]
        rows: list[list[Cell]] = [[_marked("full method", full), *figures, why_useless(full) or ""]]
        for variant, choice in variants.items():
            if any(abs(analysis.change(full, choice, name).difference.value) > 1e-9 for name in names):
                rows.append([_marked(variant, choice), *_variant_cells(analysis, full, choice, names)])
            else:
                idle.append(variant)
        rows += [[*row, ""] for row in constant_rows(analysis, names)]
        place = "the knee" if full == method.knee else "the knee of the sweep"
        place = "the most accurate trial" if why_useless(full) else place
        place += " in each fold" if analysis.has_folds else f", {full[0].trial.name}"
        caption = (
            f"At {place}, on the same seeds. Each variant shows its paired test difference from the full method with "
            "a 95% interval, in bold if it is beyond noise when taken alone."
        )
        caption += f" Left out, as changing nothing at these settings: {and_list(idle)}." if idle else ""
        width = None if any(row[-1] for row in rows) else -1
        header, rows = ["Variant", *heads(names), "Note"][:width], [row[:width] for row in rows]
        yield make_table(f"ablation_{slug(method.name)}", f"Ablations of {method.name}", caption, header, rows)


def _variant_cells(analysis: Analysis, full: Choice, variant: Choice, names: Sequence[str]) -> list[Cell]:
    """Its changes, and then a note. Of a useless variant only the losses of accuracy are shown."""
    changes = [analysis.change(full, variant, name) for name in names]
    cells = [change_cell(change, analysis.sharing) for change in changes]
    if cause := why_useless(variant):
        lost = [metric(c.metric).kind == "accuracy" and sign(c.metric) * c.difference.value > 0 for c in changes]
        return [*(replace(cell, place=0) if shown else "–" for cell, shown in zip(cells, lost, strict=True)), cause]
    unsure = and_list([spoken(change.metric) for change in changes if change.is_loss and change.unsure])
    return [*cells, unsure and f"may be worse in {unsure}: too few {repeats(analysis)} to be sure"]


def value_tables(analysis: Analysis, method: PooledMethod) -> Iterator[ReportTable]:
    """For each setting that was varied with all the others as at the knee: a row for each of its values."""
    names, knee = headline_metrics(analysis.info), method.knee[0].trial
    for key in method.searched:
        choices = method.in_every_fold([varying_only(e.trials, key, method.searched, e.knee) for e in method.entries])
        if not 1 < len(choices) <= MOST_VALUES:
            continue
        rows: list[list[Cell]] = []
        for value, choice in choices.items():
            rows.append([_marked(setting_text(value), choice), *over_seeds(analysis, choice, names)])
        caption = "Test mean (min, max) over seeds."
        if held := [f"{other}={setting_text(knee.settings[other])}" for other in method.searched if other != key]:
            place = "each fold's knee" if analysis.has_folds else f"the knee: {', '.join(held)}"
            caption += f" The other settings are held as at {place}."
        name, header = f"setting_{slug(method.name)}_{key}", [key, *heads(names)]
        table = make_table(name, f"{method.name} by {key}", caption, header, rows + constant_rows(analysis, names))
        yield replace(table, bounds=("min", "max"))


def effects_tables(analysis: Analysis, method: PooledMethod) -> Iterator[ReportTable]:
    """Each setting's effect on the objectives, if the search has enough trials to tell its settings apart."""
    columns = [setting_effects(method.trials, method.searched, name) for name in analysis.objectives]
    if not columns[0] or len({tuple((e.key, e.end) for e in effects) for effects in columns}) > 1:
        return
    rows: list[list[Cell]] = [[e.key, setting_text(e.start), setting_text(e.end)] for e in columns[0]]
    for effects in columns:
        for row, effect, p in zip(rows, effects, holm([effect.change.p for effect in effects]), strict=True):
            row.append(Number(*effect.change.interval, signed=True, place=BOLD if p < ALPHA else 0))
    caption = (
        "The change on validation when one setting moves and the others are held fixed, from one additive fit to "
        "the useful trials, with far outliers drawn in. The 95% intervals cover the seeds and the trials' scatter, "
        "on these rows. Bold is beyond that noise when the number of effects is allowed for."
    )
    header = ["Setting", "From", "To", *(f"Δ {title(name)}" for name in analysis.objectives)]
    yield make_table(f"effects_{slug(method.name)}", f"What each setting of {method.name} does", caption, header, rows)
