"""The tables of a report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from platform.fronts import pareto
from platform.fronts.analysis import Analysis, MethodFront
from platform.fronts.groups import group_performance
from platform.reporting.data_tables import counts_table, groups_table
from platform.reporting.table import Cell, Number, ReportTable, digits_for, setting_text
from platform.store.records import Trial
from search_spaces.schema import slug
from trainables.metrics.names import metric, title

MOST_VALUES = 12  # a setting with more gets no table of its own


def headline_metrics(analysis: Analysis) -> list[str]:
    """The columns of the two papers' tables, and the objectives."""
    shape = analysis.info.shape
    usual = ["auroc", "auprc", "f1", "eo", "eddi"]
    if shape.graph:
        usual = ["auroc", "accuracy", "macro_f1", "snd", "cpd", "sakl"]
    elif shape.task == "regression":
        usual = ["rmse", "mae", "eddi_cont", "partial_corr", "hsic"]
    return sorted(dict.fromkeys(usual + analysis.objectives), key=lambda name: metric(name).kind != "accuracy")


def _heads(names: Sequence[str]) -> list[str]:
    return [f"{title(name)} {'↑' if metric(name).maximise else '↓'}" for name in names]


def _aligned(rows: list[list[Cell]]) -> list[list[Cell]]:
    """With the same decimals down each column."""
    digits = [digits_for([c.value for c in column if isinstance(c, Number)]) for column in zip(*rows, strict=True)]
    return [
        [
            replace(c, digits=d) if isinstance(c, Number) and c.digits == 3 else c
            for c, d in zip(row, digits, strict=True)
        ]
        for row in rows
    ]


def marks(labels: Sequence[Cell]) -> str:
    notes = {"*": " * Reads the attribute at prediction time.", "†": " † Only predicts the majority."}
    return "".join(note for mark, note in notes.items() if any(mark in str(label) for label in labels))


def _table(name: str, heading: str, caption: str, header: list[str], rows: list[list[Cell]]) -> ReportTable:
    return ReportTable(name, heading, caption + marks([row[0] for row in rows]), header, _aligned(rows))


def _over_seeds(trial: Trial, name: str) -> Number:
    values = trial.values("test", name)
    return Number(trial.mean("test", name), min(values), max(values))


def _floor_row(analysis: Analysis, names: Sequence[str]) -> list[Cell]:
    return [Number(analysis.floor[name]) if name in analysis.floor else "" for name in names]


def _constant_row(analysis: Analysis, names: Sequence[str]) -> list[list[Cell]]:
    entry = analysis.constant
    return [[entry.name, *(Number(entry.knee.mean("test", name)) for name in names)]] if entry else []


def front_table(analysis: Analysis) -> ReportTable:
    rows: list[list[Cell]] = []
    for entry in analysis.everyone:
        for trial in entry.front:
            settings = " ".join(f"{key}={setting_text(trial.settings[key])}" for key in entry.searched)
            name = trial.name + " (knee)" * (trial is entry.knee and len(entry.front) > 1)
            values = [Number(*analysis.interval(entry, trial, name)) for name in analysis.objectives]
            rows.append([entry.label(trial), name, settings, *values])
    rows.append(["noise floor", "", "", *_floor_row(analysis, analysis.objectives)])
    caption = "Chosen on validation; test values with 95% intervals over rows and seeds."
    return _table("front", "The front", caption, ["Method", "Trial", "Settings", *_heads(analysis.objectives)], rows)


def methods_table(analysis: Analysis) -> ReportTable:
    names, entries = headline_metrics(analysis), analysis.entries
    costs = np.nan_to_num(pareto.costs([entry.knee for entry in entries], names, "test"), nan=np.inf)
    costs[[entry.knee.majority for entry in entries]] = np.inf  # fair only by predicting nothing
    better, equal = ((costs[:, None] > costs).sum(1), (costs[:, None] == costs).sum(1))
    places = np.where((better < 2) & np.isfinite(costs) & (len(entries) > better + 1), better + 1, 0)
    rows: list[list[Cell]] = []
    for entry, place, rank in zip(entries, places, (better + (equal + 1) / 2).mean(1), strict=True):
        values = [Number(*analysis.interval(entry, entry.knee, n), place=p) for n, p in zip(names, place, strict=True)]
        rows.append([entry.label(entry.knee), *values, Number(rank, digits=1)])
    rows += [[*row, ""] for row in [*_constant_row(analysis, names), ["noise floor", *_floor_row(analysis, names)]]]
    caption = (
        "Each method at the knee of its validation front; test values with 95% intervals over rows and seeds. "
        "The best is in bold and the second underlined."
    )
    return _table("methods", "Methods", caption, ["Method", *_heads(names), "Avg. rank"], rows)


def seeds_table(analysis: Analysis) -> ReportTable:
    names = headline_metrics(analysis)
    rows: list[list[Cell]] = [[e.label(e.knee), *(_over_seeds(e.knee, n) for n in names)] for e in analysis.entries]
    caption = "Each method at its knee; test mean (min, max) over seeds."
    table = _table(
        "seeds", "Spread over seeds", caption, ["Method", *_heads(names)], rows + _constant_row(analysis, names)
    )
    return replace(table, bounds=("min", "max"))


def hypervolume_table(analysis: Analysis) -> ReportTable:
    leader, rows = analysis.leader, list[list[Cell]]()
    for entry in analysis.entries:
        row: list[Cell] = [entry.label(), Number(len(entry.trials), digits=0)]
        row += [Number(analysis.validation_volume(entry.front)), Number(*analysis.hypervolume(entry))]
        if entry is leader:
            rows.append([*row, "", "leads on validation"])
        else:
            lead = analysis.lead(entry, leader)
            verdict = ("ahead" if lead.value > 0 else "behind") if lead.excludes_zero else "not distinguishable"
            rows.append([*row, Number(*lead, signed=True), verdict])
    caption = (
        "The share of the box from the reference (the constant predictor's accuracy, and 1.1 times the "
        "unconstrained model's validation gap) to the ideal that each validation front dominates. The constant "
        "predictor's is 0. Differences are paired, with 95% intervals, and not adjusted for their number."
    )
    header = ["Method", "Trials", "Validation", "Test", f"Δ from {leader.name}", "Verdict"]
    return _table("hypervolume", "Hypervolume", caption, header, rows)


def ablation_table(analysis: Analysis, entry: MethodFront) -> ReportTable:
    names, knee = headline_metrics(analysis), (entry, entry.knee)
    order = list(entry.run.info.space["ablations"][entry.knee.method])
    rows: list[list[Cell]] = [["full method", *(Number(*analysis.interval(*knee, name)) for name in names)]]
    for trial in sorted(entry.ablations, key=lambda trial: order.index(trial.variant)):
        changes = (analysis.difference((entry, trial), knee, name) for name in names)
        same = " (same as the knee)" if trial.settings == entry.knee.settings else "†" * trial.majority
        rows.append([trial.variant + same, *(Number(*c, signed=True, place=int(c.excludes_zero)) for c in changes)])
    caption = (
        f"At the knee, {entry.knee.name}, on the same seeds. Each variant shows its paired test difference from "
        "the full method with a 95% interval, in bold if that excludes zero."
    )
    header = ["Variant", *_heads(names)]
    return _table(
        f"ablation_{slug(entry.name)}",
        f"Ablations of {entry.name}",
        caption,
        header,
        rows + _constant_row(analysis, names),
    )


def setting_tables(analysis: Analysis, entry: MethodFront) -> Iterator[ReportTable]:
    names = headline_metrics(analysis)
    for key in entry.searched:
        values = list(dict.fromkeys(trial.settings[key] for trial in entry.trials))
        listed = "choice" in entry.run.info.space["methods"][entry.knee.method][key] or len(entry.searched) == 1
        if listed and 1 < len(values) <= MOST_VALUES:
            rows: list[list[Cell]] = []
            for value in sorted(values, key=lambda v: (0, v) if isinstance(v, int | float) else (1, str(v))):
                if knee := pareto.knee((t for t in entry.trials if t.settings[key] == value), analysis.objectives):
                    rows.append([setting_text(value) + "†" * knee.majority, *(_over_seeds(knee, n) for n in names)])
            caption = "For each value, the validation knee of its trials; test mean (min, max) over seeds."
            rows += _constant_row(analysis, names)
            table = _table(
                f"setting_{slug(entry.name)}_{key}", f"{entry.name} by {key}", caption, [key, *_heads(names)], rows
            )
            yield replace(table, bounds=("min", "max"))


def audit_tables(analysis: Analysis) -> Iterator[ReportTable]:
    rows: list[list[Cell]] = []
    for entry in analysis.entries:
        if (audit := entry.run.audit(entry.knee.name)) and "xi" in audit:
            xi, reach = audit["xi"], 1.96 * audit["xi_se"]
            rows.append([entry.label(), Number(xi, xi - reach, xi + reach, 4), Number(audit["xi_floor"], digits=4)])
    if rows:
        caption = (
            "ξ = I(score; attribute | label) in nats, for each knee's first seed: density heads are fitted on "
            "validation and read on test, with a 95% interval over rows. The floor is the same with groups "
            "permuted within labels; it falls below zero when the heads fit noise."
        )
        yield _table(
            "audit",
            "Held-out dependence",
            caption,
            ["Method", "ξ ↓", "Noise floor"],
            [*rows, ["constant", Number(0, digits=4), ""]],
        )


def knee_groups_table(analysis: Analysis) -> ReportTable:
    models = {}
    for entry, trial in [analysis.baseline, (analysis.leader, analysis.leader.knee)]:
        split = analysis.test(entry, trial)
        name = entry.name if analysis.baseline[0] is not analysis.leader else trial.name
        models[name] = group_performance(split.panel, list(split.seeds.values()), analysis.info.data["attributes"])
    return groups_table(models, "On test rows: the unconstrained model, and the leading method at its knee.")


def all_tables(analysis: Analysis) -> list[ReportTable]:
    tables = [methods_table(analysis), hypervolume_table(analysis), knee_groups_table(analysis)]
    tables += [ablation_table(analysis, entry) for entry in analysis.entries if entry.ablations]
    tables += [*audit_tables(analysis), seeds_table(analysis)]
    tables += [table for entry in analysis.entries for table in setting_tables(analysis, entry)]
    return [*tables, front_table(analysis), counts_table(analysis.info.data, analysis.info.min_group)]
