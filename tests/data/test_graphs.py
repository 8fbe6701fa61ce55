import gzip

import numpy as np
import pytest
from scipy import stats
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from platform.store.fitted import read_recipe
from tests.helpers import ROOT, cohort_of, table
from trainables.base.errors import BadInput
from trainables.data.graph import nearest, neighbours
from trainables.data.graph.counterfactuals import rotations, shift
from trainables.data.prepare import prepare
from trainables.data.recipe import Recipe
from trainables.shape import UNLABELLED
from trainables.trial import Runner

BIG = 1_170_000_000_000_000_001  # its neighbours are the same float64


def edges_of(content, folder, name="edges.txt", **roles):
    (folder / name).write_bytes(content)
    frame = table(200).assign(user=BIG + np.arange(200)[::-1])
    return cohort_of(frame, edges=str(folder / name), **roles).edges.T.tolist()


def test_published_layouts(tmp_path):
    expected = [[0, 1], [1, 12]]
    floats = "".join(f"{a:.18e} {b:.18e}\n" for a, b in [(0, 1), (1, 0), (12, 1), (5, 5), (0, 1)]).encode()
    assert edges_of(floats, tmp_path) == expected
    assert edges_of(gzip.compress(floats), tmp_path, "edges.txt.gz") == expected
    assert edges_of(b"# Directed graph: two edges\n# FromNodeId\tToNodeId\n0\t1\n12\t1\n", tmp_path) == expected
    assert edges_of(b"0e+00 1e+00\n1.2e+01 1e+00\n", tmp_path) == expected
    assert edges_of(b"  0   1\n 12   1\n", tmp_path) == expected
    assert edges_of(b"source,target,weight\n0,1,0.5\n12,1,2\n", tmp_path) == expected
    ids = f"{BIG + 199}\t{BIG + 198}\n{BIG + 187}\t{BIG + 198}\n".encode()
    assert edges_of(ids, tmp_path, id="user") == expected


@pytest.mark.parametrize("content", [b"0 1\n2 200\n", b"0 1\n-1 2\n", b"0 1\n2 2.5\n", b"a,b\n0,1\nx,2\n"])
def test_an_unknown_node_is_named(content, tmp_path):
    with pytest.raises(BadInput, match=r"edges\.txt: edge 2 names an unknown node"):
        edges_of(content, tmp_path)


def test_unlabelled_and_isolated_nodes_pass_through_and_are_never_scored(tmp_path):
    (tmp_path / "edges.txt").write_text("".join(f"{node} {node + 300}\n" for node in range(300)))
    frame = table()
    frame.loc[:299, "outcome"] = None
    scores = []
    for lab in (frame["lab"], frame["lab"].mask(frame.index < 300, 3.0)):
        data = prepare(cohort_of(frame.assign(lab=lab), edges=str(tmp_path / "edges.txt")), graph=True)[0]
        assert (data.split[:300] == UNLABELLED).all()
        scores.append(Runner(data, "cpu").train("gat", steps=3).details["results"][0]["brier"])
    assert scores[0] != scores[1]


def test_similar_pairs_are_those_of_the_quadratic_definition(graph_data):
    x, edges = graph_data.world.x, graph_data.world.edges
    links = neighbours.adjacency(edges, len(x)).toarray()
    s = stats.zscore(np.c_[links @ x / links.sum(1, keepdims=True), np.log(links.sum(1))])
    distance = cdist(s, s) / np.sqrt(s.shape[1]) + neighbours.HOP_WEIGHT * shortest_path(links).clip(max=3)
    i, j = np.triu_indices(len(x), 1)
    best = np.argsort(distance[i, j])[: 5 * len(x)]
    usable, withheld = (set(map(tuple, pairs.T.tolist())) for pairs in (graph_data.world.pairs, graph_data.withheld))
    assert not usable & withheld and len(usable | withheld) == 5 * len(x)
    assert 0.45 < len(usable) / (5 * len(x)) < 0.55
    assert len((usable | withheld) & set(zip(i[best].tolist(), j[best].tolist(), strict=True))) > 0.9 * 5 * len(x)
    for world in graph_data.counterfactuals["shift"]:
        assert not withheld & set(map(tuple, world.pairs.T.tolist()))


@pytest.mark.parametrize("search", ["fixed_ties", "hnsw"])
def test_the_approximate_search_finds_the_exact_neighbours_repeatably(search, monkeypatch):
    x = np.random.default_rng(0).normal(size=(2000, 10)).astype(np.float32) + 100
    exact = set(map(tuple, neighbours.knn_edges(x).T.tolist()))
    monkeypatch.setattr(nearest, "EXACT_UP_TO", 0)
    found = neighbours.knn_edges(x, search)
    assert len(exact & set(map(tuple, found.T.tolist()))) > 0.98 * len(exact)
    assert np.array_equal(found, neighbours.knn_edges(x, search))


def test_the_choice_among_equally_near_points_is_the_same_on_any_processor():
    """NumPy's partition has other code for each kind of processor. This reference has none of it, and no rounding."""
    x = np.random.default_rng(0).integers(0, 3, (600, 4))
    by_share = np.argsort(np.arange(len(x)) * nearest.GOLDEN % 1)
    expected = by_share[np.argsort(cdist(x, x[by_share], "sqeuclidean"), kind="stable")[:, :25]]
    assert np.array_equal(np.sort(nearest.nearest(x.astype(np.float32), 24)), np.sort(expected))


def test_the_trees_give_distinct_neighbours_among_repeated_points(monkeypatch):
    monkeypatch.setattr(nearest, "EXACT_UP_TO", 0)
    x = np.random.default_rng(0).integers(0, 2, (2000, 3)).astype(np.float32)
    found = nearest.nearest(x, 24)
    assert (np.diff(np.sort(found), axis=1) > 0).all()
    assert (x[found] == x[:, None]).all()


def test_a_counterfactual_shares_what_it_does_not_change():
    frame = table()[["sex", "city", "outcome"]]
    data = prepare(cohort_of(frame, edges="knn"), graph=True)[0]
    for (world,) in data.counterfactuals.values():
        assert world.x is data.world.x and world.edges is data.world.edges and world.pairs is data.world.pairs
        assert (world.groups == 1 - data.world.groups).all()


def test_shift_recovers_a_monotone_effect():
    rng = np.random.default_rng(0)
    group, noise = rng.integers(0, 2, 20_000), rng.normal(size=(20_000, 2))

    def features(g):
        return noise * (1 + g[:, None]) + g[:, None]

    shifted = shift(features(group), group, 1 - group, np.arange(20_000) < 15_000, np.array([True, False]))
    assert np.abs(shifted - features(1 - group))[:, 0].mean() < 0.05
    assert (shifted[:, 1] == features(group)[:, 1]).all()


def test_rotations_reach_every_other_group_and_leave_unknown_alone():
    found = [(place, moved.tolist()) for place, moved in rotations(np.array([[0, 1], [-1, 0]]), [3, 2])]
    assert found == [(0, [[1, 1], [-1, 0]]), (0, [[2, 1], [-1, 0]]), (1, [[0, 0], [-1, 1]])]


def test_several_attributes_groups_and_classes_on_nearest_neighbours():
    frame = table().assign(outcome=lambda f: np.digitize(f["lab"] + f["height"] / 10 - 17, [-0.6, 0.6]))
    data = prepare(cohort_of(frame, sensitive=["sex", "age:40,65"], edges="knn"), graph=True)[0]
    assert len(data.counterfactuals["shift"]) == 3
    assert not np.array_equal(data.counterfactuals["shift"][0].edges, data.world.edges)
    for method in ("sifair", "bridge", "fairgnn", "nifty", "causalgnn"):
        assert Runner(data, "cpu").train(method, steps=30).details["results"][0]["auroc"] > 0.7, method


def test_a_model_of_format_1_keeps_the_search_that_it_was_trained_with():
    stored = read_recipe(ROOT / "tests/fixtures/format1/run/fitted/recipe.json")
    assert stored.neighbour_search == "hnsw"
    assert Recipe.fit(cohort_of(table(), edges="knn")).neighbour_search == "fixed_ties"
