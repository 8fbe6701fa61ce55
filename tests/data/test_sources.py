"""The named data sets, and their download."""

import hashlib
import zipfile

import numpy as np
import pytest

from platform.data import describe
from trainables.base.errors import BadInput
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.sources import coded_tables, tables


@pytest.mark.parametrize(
    ("name", "options", "rows", "edges", "positives"),
    [
        ("physionet2012", {}, 8000, None, 554 + 568),
        ("adult", {}, 48_842, None, 7841 + 3846),
        ("compas", {}, 6172, "knn", 2809),
        ("dutch", {}, 60_420, None, 28_763),
        ("acs_income", {"rows": 20_000}, 20_000, None, 0),
        ("bank", {}, 41_188, None, 4640),
        ("diabetes", {}, 101_766, None, 11_357),
        ("communities", {}, 1994, None, 0),
        ("credit_default", {}, 30_000, "knn", 6636),
        ("credit", {}, 30_000, 137_377, 23_364),
        ("bail", {}, 18_876, "knn", 7104),
        ("german", {}, 1000, 21_742, 700),
        ("nba", {}, 403, 10_621, 159),
        ("facebook100", {"schools": ["Caltech36", "Reed98"]}, 769 + 962, 16_656 + 18_812, 0),
        ("pokec", {}, 3219, 4030, None),
    ],
)
def test_published_counts_and_no_leak(name, options, rows, edges, positives, real_data):
    folder = real_data(name)
    if (folder / "set-c.tar.gz").exists():
        pytest.skip("the counts are those of sets a and b")
    found = describe(name, **options)
    assert (found["rows"], found["edges"], found["leaks"]) == (rows, edges, {})
    assert not any("refuse" in warning for warning in found["warnings"])
    if positives:
        first = [r for r in found["counts"] if r["attribute"] == next(iter(found["attributes"]))]
        assert sum(r["train"] + r["val"] + r["test"] for r in first if r["label"] == found["classes"][1]) == positives


def test_bail_with_time_is_a_leak(real_data):
    assert list(describe(real_data("bail") / "bail.csv", label="RECID", sensitive="WHITE")["leaks"]) == ["time"]


def test_the_papers_simulation_has_groups_that_are_independent_of_x():
    def largest_shift(leak):
        cohort = load_cohort(data_spec({"name": "simulation", "rows": 2000, "binary": False, "leak": leak}))
        means, group = cohort.source.hourly.values.mean(1), cohort.groups[:, 0]
        assert cohort.y[group == 1].mean() - cohort.y[group == 0].mean() > 1.3
        return np.abs((means[group == 1].mean(0) - means[group == 0].mean(0)) / means.std(0)).max()

    assert largest_shift(0) < 0.2 < 0.8 < largest_shift(1)


def test_without_an_effect_the_true_counterfactual_graph_is_the_graph():
    sources = [
        load_cohort(data_spec({"name": "gaussian_graph", "nodes": 1000, "degree": 20, "effect": e})).source
        for e in (0, 1)
    ]
    assert [np.array_equal(source.edges, source.twin.edges) for source in sources] == [True, False]
    assert sources[0].edges.shape[1] == pytest.approx(1000 * 20 / 2, rel=0.05)


@pytest.fixture
def publisher(tmp_path, serve, monkeypatch):
    """A server on loopback with made-up files in Adult's layout."""
    lines = [
        f"{20 + n % 50}, a, 1, b, {n % 9}, c, d, e, f, {'FM'[n % 2]}, 0, 0, 40, ?, {('<=50K', '>50K')[n % 3 == 0]}"
        for n in range(90)
    ]
    (tmp_path / "adult").mkdir()
    for name, content in {"adult.data": "\n".join(lines), "adult.test": "|note\n" + ".\n".join(lines)}.items():
        (tmp_path / "adult" / name).write_text(content)
        monkeypatch.setitem(tables.SHA256, name, hashlib.sha256(content.encode()).hexdigest())
    monkeypatch.setattr(tables, "UCI", serve(tmp_path))
    return tmp_path


def test_a_download_may_be_a_zip_of_several_files(tmp_path, serve, monkeypatch):
    rows = [f"{20 + n % 50};{n % 7};999;single;{n};{('no', 'yes')[n % 3 == 0]}\n" for n in range(90)]
    with zipfile.ZipFile(tmp_path / "bank.zip", "w") as archive:
        archive.writestr("bank/names.txt", "About the data")
        archive.writestr("bank/bank-additional-full.csv", "age;calls;pdays;marital;duration;y\n" + "".join(rows))
    monkeypatch.setattr(coded_tables, "BANK", f"{serve(tmp_path)}/bank.zip")
    assert describe("bank")["rows"] == 90


def test_a_download_is_cached(publisher):
    assert describe("adult")["rows"] == 180
    (publisher / "adult" / "adult.data").unlink()
    assert describe("adult")["rows"] == 180


@pytest.mark.parametrize("fault", ["missing", "altered", "another shape"])
def test_a_failed_download_says_what_to_do_and_is_not_kept(fault, publisher, monkeypatch):
    file = publisher / "adult" / "adult.data"
    file.unlink() if fault == "missing" else file.write_text("1," * 20)
    if fault == "another shape":
        monkeypatch.setitem(tables.SHA256, "adult.data", None)
    with pytest.raises(BadInput, match=r"FAIRSWEEP_DATA/adult/adult\.data|not as published"):
        describe("adult")
    assert not (publisher / "cache" / "adult" / "adult.data").exists()


def test_a_users_own_folder_is_never_refused_for_a_checksum(publisher, monkeypatch):
    monkeypatch.setenv("FAIRSWEEP_DATA", str(publisher))
    monkeypatch.setitem(tables.SHA256, "adult.data", "0" * 64)
    assert describe("adult")["rows"] == 180
