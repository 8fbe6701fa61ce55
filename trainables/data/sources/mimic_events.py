"""MIMIC's event tables, streamed into hourly bins. Memory depends on the cohort, not on the tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainables.base.arrays import Array, ratio
from trainables.data.sources.mimic_items import BLOOD_GASES, FAHRENHEIT, SPECIMEN_TYPE, VARIABLES
from trainables.data.sources.mimic_tables import TIME, stream

HOURS = 48
COLUMNS = {"subject_id": pa.int64(), "itemid": pa.int64(), "charttime": TIME, "valuenum": pa.float64()}


def _moment(patient: Array, time: Array) -> Array:
    """One sortable number for a patient and a second; 2³⁴ seconds are over 500 years."""
    return (patient << 34) + time.astype("datetime64[s]").astype(np.int64)


class HourlyBins:
    """An event belongs to the stay of its patient that began in the 48 hours before it."""

    def __init__(self, cohort: pd.DataFrame, channels: list[str]) -> None:
        self.starts = _moment(cohort["patient"].to_numpy(), cohort["intime"].to_numpy())
        self.variables = [VARIABLES[name] for name in channels]
        self.sums = np.zeros((len(cohort), HOURS, len(channels)))
        self.counts = np.zeros(self.sums.shape, np.int32)
        self.notes = {"impossible values": 0, "values flagged as errors": 0, "venous blood gases": 0}

    def read_chart(self, path: Path, flagged: bool) -> None:
        """Add the chart events. `flagged` says that the table marks rows as errors, as in MIMIC-III."""
        items = {item: place for place, variable in enumerate(self.variables) for item in variable.chart}
        for block in stream(path, COLUMNS | ({"error": pa.int64()} if flagged else {}), progress=True):
            events = self._select(block, list(items))
            if flagged:
                self.notes["values flagged as errors"] += int((events["error"] == 1).sum())
                events = events[events["error"] != 1]
            self._add(events, items)

    def read_labs(self, path: Path) -> None:
        """Add the laboratory events, apart from blood gases that are marked as venous."""
        items = {item: place for place, variable in enumerate(self.variables) for item in variable.lab}
        gases = []  # held back until every specimen's type is known
        for block in stream(path, COLUMNS | {"value": pa.string()}, progress=True):
            events = self._select(block, [*items, *SPECIMEN_TYPE])
            held = events["itemid"].isin(BLOOD_GASES + SPECIMEN_TYPE)
            gases.append(events[held])
            self._add(events[~held], items)
        if gases:
            events = pd.concat(gases)
            types = events["itemid"].isin(SPECIMEN_TYPE)
            venous = events["moment"].isin(events.loc[types & events["value"].str.contains("VEN|MIX"), "moment"])
            self.notes["venous blood gases"] += int((venous & ~types).sum())
            self._add(events[~venous & ~types], items)

    def means(self) -> Array:
        """[stays, hours, channels], NaN where nothing was measured."""
        return ratio(self.sums, self.counts).astype(np.float32)

    def _select(self, block: pa.RecordBatch, items: list[int]) -> pd.DataFrame:
        wanted = pc.and_(pc.is_in(block["itemid"], pa.array(items)), block["charttime"].is_valid())
        events = block.filter(pc.and_(wanted, block["subject_id"].is_valid())).to_pandas()
        moment = _moment(events["subject_id"].to_numpy(), events["charttime"].to_numpy())
        stay = np.searchsorted(self.starts, moment, side="right") - 1
        hour = (moment - self.starts[stay]) // 3600
        return events.assign(moment=moment, stay=stay, hour=hour)[(stay >= 0) & (hour < HOURS)]

    def _add(self, events: pd.DataFrame, items: dict[int, int]) -> None:
        events = events[events["valuenum"].notna()]
        value, channel = events["valuenum"].to_numpy(), events["itemid"].map(items).to_numpy(np.int64)
        value = np.where(events["itemid"].isin(FAHRENHEIT), (value - 32) / 1.8, value)
        low, high = np.array([(variable.low, variable.high) for variable in self.variables])[channel].T
        possible = (low <= value) & (value <= high)
        self.notes["impossible values"] += int((~possible).sum())
        cell = np.ravel_multi_index((events["stay"], events["hour"], channel), self.sums.shape)[possible]
        np.add.at(self.sums.reshape(-1), cell, value[possible])
        np.add.at(self.counts.reshape(-1), cell, np.int32(1))
