"""The SI-Fair paper's Algorithm 5, with an `effect` of the attribute and so with exact counterfactuals."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trainables.base.arrays import Array
from trainables.data.catalog import GaussianGraphSpec
from trainables.data.reading.table import Table
from trainables.data.source import Source

THETA = np.array([0.8, 0.8, 0.2, 0.2, 0.5])  # P(attribute = 1) in each community
DELTA = np.array([0.3, 0.3, -0.3, -0.3, 0.0])
INSIDE = 5 / 9  # the share of edges within a community, from p_in = 0.05 and p_out = 0.01
SHIFTED = [0, 1, 10, 11]  # the features that the attribute moves
SHIFT = 0.5  # how far, up or down, at an `effect` of 1


def community_centers(rng: np.random.Generator) -> Array:
    """[communities, features]. They are the first thing that a graph's generator draws."""
    return np.hstack([rng.uniform(-5, 5, (5, 10)), np.zeros((5, 10))])


def generate(spec: GaussianGraphSpec) -> Source:
    """The graph, with its twin in which every node has the other attribute."""
    rng, nodes = np.random.default_rng(spec.seed), spec.nodes
    community = np.arange(nodes) % 5
    base = community_centers(rng)[community] + rng.normal(size=(nodes, 20))
    attribute = (rng.random(nodes) < THETA[community]).astype(int)
    beta = np.where(np.arange(20) < 5, 1 + DELTA[community, None], 0.2)
    label_noise = rng.normal(0, np.sqrt(0.5), nodes)

    # Draw twice the edges wanted, each with its own noise, and keep about half: which ones depends on
    # the attribute. The work is linear in edges.
    drawn = int(nodes * spec.degree)
    u = rng.integers(0, nodes, drawn)
    other = (u + np.where(rng.random(drawn) < INSIDE, 0, rng.integers(1, 5, drawn))) % 5
    v = 5 * rng.integers(0, nodes // 5, drawn) + other
    edge_noise = rng.logistic(size=drawn)

    def world(a: Array) -> Source:
        s = 2 * a - 1
        x = base.copy()
        x[:, SHIFTED] += SHIFT * spec.effect * s[:, None]
        kept = edge_noise < 0.25 * spec.effect * (s[u] * s[v] + (s[u] + s[v]) / 2)
        frame = pd.DataFrame(x, columns=[f"x{place:02}" for place in range(20)])
        frame = frame.assign(group=a, y=((beta * x).sum(1) + label_noise > 0).astype(int))
        return Source(Table.from_frame(frame), edges=np.stack([u[kept], v[kept]]))

    return replace(world(attribute), twin=world(1 - attribute))
