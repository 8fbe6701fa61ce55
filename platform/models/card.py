"""A model's card, and the table of metrics that it shares with `evaluate`."""

from collections.abc import Mapping, Sequence

from platform.fronts.intervals import Interval
from platform.fronts.privacy import Sharing
from platform.models.saved import SavedModel
from platform.picking.choosing import Choice
from platform.reporting.data_tables import shared_warnings
from platform.reporting.table import Cell, Number, ReportTable, digits_for, markdown_text, setting_text
from platform.store.folder import Run
from trainables.metrics.names import is_metric, metric, title


def metrics_table(
    columns: Mapping[str, Mapping[str, Interval]], floor: Mapping[str, float], sharing: Sharing, caption: str
) -> ReportTable:
    """A row for each metric: its interval in each of the named `columns`, and for a gap its noise floor."""
    rows: list[list[Cell]] = []
    names = list(filter(is_metric, next(iter(columns.values()))))
    # A lone attribute's gaps are the overall ones, and the groups' own table shows where a ratio or a floor comes from.
    several = len({name.partition(".")[2] for name in names if "." in name}) > 1
    for name in [name for name in names if "." not in name or (several and not metric(name).maximise)]:
        shown = [sharing.interval(name, found[name]) for found in columns.values()]
        digits = digits_for([interval.value for interval in shown])
        noise = Number(sharing.figure(name, floor[name]), digits=digits) if name in floor else ""
        rows.append([title(name), *(Number(*interval, digits=digits) for interval in shown), noise])
    return ReportTable("metrics", "Metrics", caption, ["Metric", *columns, "Noise floor"], rows)


def decision_text(model: SavedModel, run: Run, choice: Choice) -> str:
    """How the model turns a score into a decision."""
    decider, rule = model.decider, run.info.rule
    if decider.threshold is None:
        return "the likeliest class" if model.recipe.label.classes else "the predicted value"
    if decider.mixtures:
        randomised = any(len(mixture.thresholds) > 1 for mixture in decider.mixtures)
        kind = "RANDOMISED among several thresholds for each group" if randomised else "one threshold for each group"
        rest = decider.mixtures[-1].thresholds
        unknown = f"{rest[0]:.4f}" if rest == [decider.threshold] else "the rule that was fitted to the small groups"
        return f"{kind}, set by the rule {rule}. An unknown group gets {unknown}"
    how = f"set by the rule {rule}"
    if choice.candidate.trial.is_randomised:
        how = "and the score is a RANDOMISED decision"
    elif choice.candidate.moved:
        how = "moved to meet the constraints"
    elif bound := choice.candidate.bound:
        own = f"a gap of at most {bound.gap:.3g}"
        if metric(bound.metric).maximise:
            own = f"{bound.metric}>={1 - bound.gap:.3g}"
        bounds = dict.fromkeys([own if bound.gap < 1 else None, model.settings.get("where")])
        how += f" for {' and '.join(filter(None, bounds)) or own}"
    return f"score ≥ {decider.threshold:.4g}, {how}"


def model_card(
    model: SavedModel, run: Run, choice: Choice, rows: str, notes: Sequence[str], tables: Sequence[ReportTable]
) -> str:
    """`CARD.md`. `rows` says which rows the model learned from. The card may be shared, so it has no small count."""
    label, data = model.recipe.label, run.info.data
    config = run.config(choice.candidate.trial)
    reads = "read at prediction time" if model.reads_attribute else "not read at prediction time"
    inputs = [feature.name for feature in model.recipe.features + model.recipe.channels]
    if model.recipe.given:
        inputs.append(f"and {model.recipe.given.column} if the method starts from your own model's scores")
    settings = [f"{key}={setting_text(value)}" for key, value in config.items()]
    if model.boosted_estimator:
        settings.append(f"{model.boosted_estimator} in place of the boosted encoder's trees")
    facts = {
        "Predicts": f"{label.column} = {label.classes[1]}" if label.task == "binary" else label.column,
        "Method": model.method,
        "Settings": ", ".join(settings) or "the defaults",
        "Differs from its paper": "; ".join(choice.candidate.trial.departures),
        "Chosen on validation": choice.reason,
        "Decision": decision_text(model, run, choice),
        "Data": f"{run.info.data_name}, fingerprint {data.fingerprint}",
        "Rows": rows,
        "Inputs": ", ".join(inputs),
        "Sensitive attributes": f"{', '.join(data.attributes)} ({reads})",
        "Limits": "Validation chose this model, so its figures there flatter it: quote the test figures. They "
        "hold for people like these. Check a new cohort with python -m platform.evaluate",
    }
    lines = [f"- **{name}:** {markdown_text(text)}" for name, text in facts.items() if text]
    lines += [f"- **Note:** {markdown_text(note)}" for note in [*notes, *shared_warnings(data)]]
    return "\n".join([f"# Model {markdown_text(model.trial)}", "", *lines, "", *(table.markdown() for table in tables)])
