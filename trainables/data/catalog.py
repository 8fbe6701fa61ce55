"""The named data sets: their defaults, their options and where their readers are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from trainables.base.errors import BadInput, unknown, validated
from trainables.data.spec import DataSpec, Names

LITERATURE_SPLIT = "literature_split"  # the column that a graph's reader adds under `protocol: literature`


class SimulationSpec(DataSpec):
    """The options of `simulation`."""

    rows: int = Field(6000, ge=100, le=1_000_000)
    binary: bool = True
    leak: float = Field(1.0, ge=0, description="How far the group shifts some channels; 0 is the paper.")
    seed: int = Field(0, ge=0)


class GaussianGraphSpec(DataSpec):
    """The options of `gaussian_graph`."""

    nodes: int = Field(5000, ge=100, le=10_000_000)
    degree: float = Field(90, gt=0, le=1000, description="Mean degree; 90 is the paper's.")
    effect: float = Field(1.0, ge=0, le=5, description="How far the attribute moves features and edges.")
    seed: int = Field(0, ge=0)


class AcsSpec(DataSpec):
    """The options of `acs_income`."""

    rows: int | None = Field(None, ge=100, description="A fixed random sample of this size; all rows by default.")


class BailSpec(DataSpec):
    """The options of `bail`."""

    published: bool = Field(False, description="NIFTY's own edges and columns, which give away the label.")


class FacebookSpec(DataSpec):
    """The options of `facebook100`."""

    schools: Names = Field([])


class MimicSpec(DataSpec):
    """The options of `mimic3` and `mimic4`."""

    keep_dead: bool = Field(False, description="Keep in-hospital deaths in the readmission cohort.")


class PokecSpec(DataSpec):
    """The options of `pokec`."""

    part: Literal["z", "n"] = "z"


@dataclass(frozen=True)
class NamedDataset:
    """An entry of the catalog."""

    about: str
    reader: str  # in trainables.data.sources
    defaults: dict[str, Any]
    bands: dict[str, str] = field(default_factory=dict)  # how a numeric attribute is cut unless the user says
    spec: type[DataSpec] = DataSpec
    codes: tuple[str, ...] = ()  # columns that are categories although they look like numbers
    literature: dict[str, Any] = field(default_factory=dict)  # further defaults under `protocol: literature`


def _as_in_literature(**more: Any) -> dict[str, Any]:
    return {"split": LITERATURE_SPLIT, "group_copies": False, **more}


def _roles(label: str, *sensitive: str, **more: Any) -> dict[str, Any]:
    return {"label": label, "sensitive": list(sensitive), **more}


_MIMIC = _roles("mortality", "insurance", "marital_status", "race", "sex", "age", id="patient")

CATALOG = {
    "simulation": NamedDataset(
        "Built in: the CI-CFM paper's series generator",
        "simulation:generate",
        _roles("y", "group"),
        spec=SimulationSpec,
    ),
    "physionet2012": NamedDataset(
        "ICU series, in-hospital death (PhysioNet; Silva et al. 2012)",
        "physionet:read",
        _roles("death", "sex", "age"),
        {"age": "65"},
    ),
    "mimic3": NamedDataset(
        "ICU series, credentialed (Johnson et al. 2016)", "mimic:read", _MIMIC, {"age": "50,65,80"}, MimicSpec
    ),
    "mimic4": NamedDataset(
        "ICU series, credentialed (Johnson et al. 2023)", "mimic:read", _MIMIC, {"age": "50,65,80"}, MimicSpec
    ),
    "adult": NamedDataset(
        "Census table, income (UCI; Becker and Kohavi 1996)",
        "tables:adult",
        _roles("income", "sex", positive=">50K"),
        {"age": "30,50"},
    ),
    "compas": NamedDataset(
        "Recidivism table; a nearest-neighbour graph for graph methods (ProPublica 2016)",
        "tables:compas",
        _roles("two_year_recid", "race"),
        {"age": "25,45"},
    ),
    "dutch": NamedDataset(
        "Census table, occupation (Statistics Netherlands 2001; Le Quy et al. 2022)",
        "coded_tables:dutch",
        _roles("occupation", "sex"),
        codes=(
            "household_position",
            "household_size",
            "prev_residence_place",
            "citizenship",
            "country_birth",
            "economic_status",
            "cur_eco_activity",
            "marital_status",
        ),
    ),
    "acs_income": NamedDataset(
        "Census table, income, four races (US Census Bureau; Ding et al. 2021)",
        "coded_tables:acs_income",
        _roles("income", "race"),
        {"age": "30,50"},
        AcsSpec,
        codes=("cow", "mar", "occp", "pobp", "relp"),
    ),
    "bank": NamedDataset(
        "Marketing calls, deposits (UCI; Moro, Cortez and Rita 2014)",
        "coded_tables:bank",
        _roles("y", "age"),
        {"age": "25,60"},
    ),
    "diabetes": NamedDataset(
        "Hospital visits, readmission within 30 days (UCI; Strack et al. 2014)",
        "coded_tables:diabetes",
        _roles("readmitted", "race", positive="<30", id="patient_nbr"),
        {"age": "30,60"},
        codes=("admission_type_id", "discharge_disposition_id", "admission_source_id", "diag_1", "diag_2", "diag_3"),
    ),
    "communities": NamedDataset(
        "Crime rates, regression (UCI; Redmond 2002)",
        "tables:communities",
        _roles("violent_crimes", "race"),
        {"race": "0.2"},
    ),
    "gaussian_graph": NamedDataset(
        "Built in: the SI-Fair paper's graph generator",
        "gaussian_graph:generate",
        _roles("y", "group"),
        spec=GaussianGraphSpec,
    ),
    "credit_default": NamedDataset(
        "Card defaults; a nearest-neighbour graph for graph methods (UCI; Yeh and Lien 2009)",
        "tables:credit_default",
        _roles("default", "age", "sex"),
        {"age": "30,45"},
    ),
    "credit": NamedDataset(
        "Card defaults, graph (NIFTY; Agarwal et al. 2021)",
        "graphs:credit",
        _roles("y", "age"),
        literature=_as_in_literature(drop=["single"]),
    ),
    "bail": NamedDataset(
        "Recidivism; a nearest-neighbour graph for graph methods (NIFTY; Agarwal et al. 2021)",
        "graphs:bail",
        _roles("recid", "race"),
        spec=BailSpec,
        literature=_as_in_literature(published=True),
    ),
    "german": NamedDataset(
        "Credit risk, graph (NIFTY; Hofmann 1994)",
        "graphs:german",
        _roles("goodcustomer", "sex", min_group=5),
        {"age": "25"},
        literature=_as_in_literature(drop=["otherloansatstore", "purposeofloan"]),
    ),
    "nba": NamedDataset(
        "Players' salaries, graph (FairGNN; Dai and Wang 2021)",
        "graphs:nba",
        _roles("salary", "country", fractions=(0.7, 0.3), min_group=5),
        {"age": "25"},
        literature=_as_in_literature(),
    ),
    "facebook100": NamedDataset(
        "Campus friendships, class year (Traud, Mucha and Porter 2012)",
        "facebook:read",
        _roles("year", "sex", min_group=5),
        spec=FacebookSpec,
    ),
    "pokec": NamedDataset(
        "Social network, field of work (FairGNN; Takac and Zabovsky 2012)",
        "graphs:pokec",
        _roles("field", "sex", min_group=5),
        {"age": "25"},
        PokecSpec,
        literature=_as_in_literature(sensitive=["region"]),
    ),
}


def locate(text: str) -> dict[str, str]:
    """Read the argument of `--data` as a name or as a path."""
    if text in CATALOG:
        return {"name": text}
    if Path(text).suffix or "/" in text or Path(text).exists():
        return {"path": text}
    raise unknown("data set", text, CATALOG)


def has_literature_protocol(name: object) -> bool:
    """Whether this is a named graph with a published split."""
    return isinstance(name, str) and name in CATALOG and bool(CATALOG[name].literature)


def data_spec(values: Mapping[str, Any]) -> DataSpec:
    """Check a `data` block, and fill in a named set's defaults."""
    name = values.get("name")
    if values.get("protocol") and not has_literature_protocol(name):
        raise BadInput(
            f"only these have a protocol in the literature: {', '.join(filter(has_literature_protocol, CATALOG))}"
        )
    if name is None:
        return validated(DataSpec, values)
    if values.get("path") is not None:
        raise BadInput("give a name or a path, not both")
    if not isinstance(name, str) or name not in CATALOG:
        raise unknown("data set", name, CATALOG)
    entry = CATALOG[name]
    defaults = entry.defaults | (entry.literature if values.get("protocol") else {})
    if values.get("label", defaults["label"]) != defaults["label"]:
        defaults.pop("positive", None)
    spec = validated(entry.spec, defaults | dict(values))
    banded = [f"{text}:{entry.bands[text]}" if text in entry.bands else text for text in spec.sensitive]
    categorical = list(dict.fromkeys([*spec.categorical, *entry.codes]))
    return spec.model_copy(update={"sensitive": banded, "categorical": categorical})
