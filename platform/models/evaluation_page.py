"""The page of `evaluate`, which an auditor files. It names files, and never their folders."""

import hashlib
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from platform.models.assessment import OPEN_TABLES
from platform.models.card import attributes_text, code_name, predicted_text, threshold_text
from platform.models.evaluation import Evaluation, ScoredCohort
from platform.models.saved import MODEL, SavedModel
from platform.reporting.canvas import styled
from platform.reporting.glossary import meaning
from platform.reporting.group_figures import calibration_curves
from platform.reporting.templates import filled
from trainables.scoring.thresholds import Decider


def model_facts(saved: SavedModel, folder: Path) -> dict[str, str]:
    """Which model this is, and how it decides."""
    folder = folder.expanduser().resolve()
    return {
        "Model": f"{saved.trial}, of the method {code_name(saved.method)}, in the folder {folder.name}",
        "Decision": saved.decision or threshold_text(saved.decider, saved.recipe.attributes),
        "Trained on": ", ".join(filter(None, [saved.data_name, f"fingerprint {saved.fingerprint}"])),
        "Its attributes": attributes_text(saved),
    } | _checksum(folder / MODEL)


def column_facts(cohort: ScoredCohort, threshold: float | None) -> dict[str, str]:
    """The same for a column of scores."""
    decider = Decider(threshold=0.5 if threshold is None else threshold)
    return {
        "Model": f"the scores in the column {cohort.name}. It is not known whether they were fitted to these records",
        "Decision": threshold_text(decider if cohort.label.classes else Decider(regression=True), []),
    }


def _checksum(file: Path) -> dict[str, str]:
    if not file.is_file():
        return {}
    with file.open("rb") as content:
        return {f"SHA-256 of {file.name}": hashlib.file_digest(content, "sha256").hexdigest()}


def evaluation_page(result: Evaluation, cohort: ScoredCohort, of_model: dict[str, str]) -> str:
    """`of_model` is from `model_facts` or `column_facts`."""
    file, made = Path(cohort.records.name).expanduser(), f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    person = cohort.records.id_column
    facts = {"Predicts": predicted_text(cohort.label)} | of_model
    facts["Evaluated on"] = f"{result.rows:,} labelled records of {file.name}"
    facts |= _checksum(file)
    facts["Groups compared"] = ", ".join(attribute.name for attribute in cohort.attributes)
    facts["Intervals"] = f"95%, by resampling {f'people, as the column {person} names them' if person else 'records'}"
    with styled():
        pictures = list(calibration_curves(result.curves))
    return filled(
        "evaluation.html",
        heading=f"Evaluation of {cohort.name} on {file.name}",
        made=f"Made on {made} by fairsweep {version('fairsweep')}.",
        result=result,
        verdicts=sorted(result.verdicts, key=lambda own: (own.outcome != "broken", own.outcome == "met")),
        warnings=cohort.notes,
        meaning=meaning,
        facts=facts,
        shown=[table for table in reversed(result.tables) if table.name in OPEN_TABLES],
        folded=[table for table in result.tables if table.name not in OPEN_TABLES],
        pictures=pictures,
    )
