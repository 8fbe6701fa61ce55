"""The CI-CFM paper's generator (section 4.1, appendix B.2), with κ_Y = 0."""

import numpy as np
import pandas as pd

from trainables.data.catalog import SimulationSpec
from trainables.data.reading.table import Table
from trainables.data.source import Hourly, Source

HOURS, CHANNELS, COVARIATES = 48, 48, 5
STRENGTH = 0.8  # of the group on Y, of the group on Z, and of Y on Z
LEAKING = slice(0, 6)  # the channels that `leak` shifts


def generate(spec: SimulationSpec) -> Source:
    """Series of sine waves, a label that depends on them and on the group, and continuous attributes."""
    rng, rows = np.random.default_rng(spec.seed), spec.rows
    w_y, w_z = rng.normal(0, 0.3, 3 * CHANNELS), rng.normal(0, 0.4, COVARIATES)
    direction = rng.normal(size=COVARIATES)
    group = rng.integers(0, 2, rows)
    s = 2 * group - 1

    j = np.arange(CHANNELS // 3)
    omega = np.concatenate([0.2 + 0.1 * j, 1.0 + 0.5 * j, 3.0 + j])
    amplitude, phase = rng.normal(0.5, 0.2, (rows, 1, CHANNELS)), rng.normal(0, np.pi, (rows, 1, CHANNELS))
    x = np.sin((omega * np.arange(1, HOURS + 1)[:, None] + phase).astype(np.float32))
    x *= amplitude
    x += 0.1 * rng.standard_normal(x.shape, np.float32)
    # Each row's own offset hides its group's, so the channels hint at the group and do not reveal it.
    x[..., LEAKING] += spec.leak * (0.2 * s[:, None, None] + rng.normal(0, 0.3, (rows, 1, 6)))

    spectrum = np.abs(np.fft.rfft(x, axis=1)[:, : HOURS // 4]).mean(1)
    h = np.hstack([spectrum, x.mean(1), x.std(1)])
    signal = h @ w_y
    if spec.leak:  # uncentred, the tanh saturates
        signal = 2 * (signal - signal.mean()) / signal.std()
    y = np.tanh(signal) + rng.normal(0, 0.05, rows) + STRENGTH * s
    z = STRENGTH * (y[:, None] * w_z + s[:, None] * direction / np.linalg.norm(direction))
    z += rng.normal(0, 0.08, z.shape)

    if spec.binary:  # with noise, or the classes would be all but separable and no model could be unfair
        y = (y + rng.normal(0, 1, rows) > np.median(y)).astype(int)
    covariates = {} if spec.binary else {f"z{place}": column for place, column in enumerate(z.T)}
    frame = pd.DataFrame({"y": y, "group": group, **covariates})
    hourly = Hourly(x, [f"x{channel}" for channel in range(CHANNELS)])
    return Source(Table.from_frame(frame), covariates=tuple(covariates), hourly=hourly)
