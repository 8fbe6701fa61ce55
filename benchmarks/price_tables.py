"""The tables on which decisions are compared, as frames with the columns `label` and `group`."""

import numpy as np
import pandas as pd

from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort

OPTIONS = {"acs_income": {"rows": 50_000}}
LEFT_OUT_GROUPS = {"compas": ["other"]}


def table(name: str, **options: object) -> pd.DataFrame:
    """A named data set's features, label and first attribute. It has one row for each person, of known group."""
    cohort = load_cohort(data_spec({"name": name, "group_copies": False} | OPTIONS.get(name, {}) | options))
    columns = {
        feature: pd.Categorical.from_codes(column.values, [f"c {level}" for level in column.levels])
        if column.kind == "text"
        else column.values
        for feature, column in cohort.features.items()
    }
    group = pd.Categorical.from_codes(cohort.groups[:, 0], cohort.attributes[0].groups)
    frame = pd.DataFrame(columns | {"label": cohort.y.astype(int), "group": group})
    frame = frame.iloc[np.sort(np.unique(cohort.person, return_index=True)[1])]
    return frame[frame["group"].notna() & ~frame["group"].isin(LEFT_OUT_GROUPS.get(name, []))].reset_index(drop=True)
