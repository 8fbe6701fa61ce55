"""Tables about one method's searched settings, each with the others held fixed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from platform.fronts.analysis import Analysis
from platform.fronts.effects import setting_effects, varying_only
from platform.fronts.intervals import ALPHA, holm
from platform.fronts.methods import Choice, PooledMethod, why_useless
from platform.reporting.columns import headline_metrics, heads, make_table
from platform.reporting.table import BOLD, Cell, Number, ReportTable, setting_text
from search_spaces.schema import slug
from trainables.metrics.names import title

MOST_VALUES = 12  # a setting with more gets no table of its own


def over_seeds(analysis: Analysis, choice: Choice, names: Sequence[str]) -> Iterator[Number]:
    """A model's test mean in each metric, with its lowest and highest seed."""
    for name in names:
        values = analysis.seed_values(choice, name).tolist()
        yield Number(*analysis.sharing.interval(name, (sum(values) / len(values), min(values), max(values))))


def constant_rows(analysis: Analysis, names: Sequence[str]) -> list[list[Cell]]:
    """The constant predictor's row, if its trial is there."""
    return [[own.name, *(Number(analysis.value(own.knee, name)) for name in names)] for own in analysis.constants]


def marked(label: str, choice: Choice) -> str:
    """The label, with a dagger if the model is useless."""
    return f"{label}†" if why_useless(choice) else label


def value_tables(analysis: Analysis, method: PooledMethod) -> Iterator[ReportTable]:
    """For each setting that was varied with all the others as at the knee: a row for each of its values."""
    names, knee = headline_metrics(analysis.info), method.knee[0].trial
    for key in method.searched:
        choices = method.in_every_fold([varying_only(e.trials, key, method.searched, e.knee) for e in method.entries])
        if not 1 < len(choices) <= MOST_VALUES:
            continue
        rows: list[list[Cell]] = []
        for value, choice in choices.items():
            rows.append([marked(setting_text(value), choice), *over_seeds(analysis, choice, names)])
        caption = "Test mean (min, max) over seeds."
        if held := [f"{other}={setting_text(knee.settings[other])}" for other in method.searched if other != key]:
            place = "each fold's knee" if analysis.has_folds else f"the knee: {', '.join(held)}"
            caption += f" The other settings are held as at {place}."
        name, header = f"setting_{slug(method.name)}_{key}", [key, *heads(names)]
        rows += [["constant predictor", *row[1:]] for row in constant_rows(analysis, names)]  # σ may be `constant` too
        table = make_table(name, f"{method.name} by {key}", caption, header, rows)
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
