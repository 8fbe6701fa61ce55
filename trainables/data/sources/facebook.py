"""Facebook100: one school's friendships, or several schools side by side."""

import io

import numpy as np
import pandas as pd
from scipy.io import loadmat

from trainables.base.errors import BadInput, unknown
from trainables.data.catalog import FacebookSpec
from trainables.data.reading.files import read_bytes
from trainables.data.reading.table import Table
from trainables.data.source import Source
from trainables.data.sources.fetch import as_published, fetch, own_folder

MIRROR = "https://github.com/sisaman/pyg-datasets/raw/main/datasets/facebook100"
DEFAULT_SCHOOL = "Amherst41"  # downloaded if the user has no folder and names none
COLUMNS = ["status", "sex", "major", "minor", "dorm", "year"]
SMALLEST_CLASS = 0.05  # rarer class years are unlabelled


def read(spec: FacebookSpec) -> Source:
    """The schools as one graph, with no edges between them. A code of 0 is a missing value."""
    if folder := own_folder(spec):
        present = {path.name.split(".")[0].replace(" ", ""): path for path in sorted(folder.glob("*.mat*"))}
        for school in spec.schools:
            if school not in present:
                raise unknown("school", school, present)
        paths = {school: present[school] for school in spec.schools or present}
        if not paths:
            raise BadInput(f"{folder} holds no .mat file")
    else:
        schools = spec.schools or [DEFAULT_SCHOOL]
        paths = {school: fetch(spec, f"{school}.mat", f"{MIRROR}/{school}.mat") for school in schools}
    frames: list[pd.DataFrame] = []
    edges = []
    for school, path in paths.items():
        with as_published(path):
            content = loadmat(io.BytesIO(read_bytes(path)))
            codes = pd.DataFrame(content["local_info"][:, :6].astype(int), columns=COLUMNS)
            edges.append(np.stack(content["A"].nonzero()).astype(np.int64) + sum(map(len, frames)))
        frame = codes.astype(str)
        frame[["major", "minor", "dorm"]] = f"{school} " + frame[["major", "minor", "dorm"]]
        frame["status"] = "status " + frame["status"]
        frames.append(frame.mask(codes == 0).assign(school=school))
    frame = pd.concat(frames, ignore_index=True)
    common = frame["year"].map(frame["year"].value_counts(normalize=True)) >= SMALLEST_CLASS
    return Source(Table.from_frame(frame.assign(year=frame["year"].where(common))), edges=np.hstack(edges))
