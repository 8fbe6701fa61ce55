"""A model's card, and the table of metrics that it shares with `evaluate`."""

from collections.abc import Mapping

from platform.fronts.intervals import Interval
from platform.models.saved import SavedModel
from platform.reporting.data_tables import shared_warnings
from platform.reporting.table import Cell, Number, ReportTable, digits_for, markdown_text, setting_text
from platform.store.records import RunInfo
from trainables.metrics.names import is_metric, title


def metrics_table(
    columns: Mapping[str, Mapping[str, Interval]], floor: Mapping[str, float], caption: str
) -> ReportTable:
    rows: list[list[Cell]] = []
    for name in filter(is_metric, next(iter(columns.values()))):
        digits = digits_for([found[name].value for found in columns.values()])
        values = [Number(*found[name], digits=digits) for found in columns.values()]
        rows.append([title(name), *values, Number(floor[name], digits=digits) if name in floor else ""])
    return ReportTable("metrics", "Metrics", caption, ["Metric", *columns, "Noise floor"], rows)


def model_card(
    model: SavedModel, info: RunInfo, chosen_by: str, config: Mapping[str, object], tables: list[ReportTable]
) -> str:
    label, data = model.recipe.label, info.data
    target = f"{label.column} = {label.classes[1]}" if label.task == "binary" else label.column
    rule = "the likeliest class" if label.classes else "the predicted value"
    if model.decider.threshold is not None:
        rule = (
            "a mixture of thresholds for each group"
            if model.decider.mixtures
            else f"score ≥ {model.decider.threshold:.4f}"
        )
        rule += f", chosen on validation by {info.space['threshold']}"
    facts = {
        "Predicts": target,
        "Method": f"{model.method}, the mean of {len(model.calibrations)} seeds",
        "Settings": ", ".join(f"{key}={setting_text(value)}" for key, value in config.items()) or "the defaults",
        "Chosen on validation": chosen_by,
        "Decision": rule,
        "Data": f"{info.data_name}, {data['rows']:,} rows, fingerprint {data['fingerprint']}",
        "Inputs": ", ".join(feature.name for feature in model.recipe.features + model.recipe.channels),
        "Sensitive attributes": ", ".join(data["attributes"])
        + (" (read at prediction time)" if model.reads_attribute else " (not read at prediction time)"),
        "Limits": "Validation chose this model, so its figures there flatter it: quote the test figures. They "
        "hold for people like these. Check a new cohort with python -m platform.evaluate",
    }
    lines = [f"- **{name}:** {markdown_text(text)}" for name, text in facts.items()]
    lines += [f"- **Note:** {markdown_text(warning)}" for warning in shared_warnings(data)]
    return "\n".join([f"# Model {model.trial}", "", *lines, "", *(table.markdown() for table in tables)])
