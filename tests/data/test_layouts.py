"""Another cohort in a named set's layout."""

import hashlib
import shutil

import numpy as np
import pytest

from trainables.base.errors import BadInput
from trainables.data.catalog import data_spec
from trainables.data.source import open_source
from trainables.data.sources import physionet
from trainables.data.sources.fetch import cache_folder, find
from trainables.data.sources.layouts import holds_several_files, open_layout

STAY = "Time,Parameter,Value\n00:00,RecordID,{}\n00:00,Age,60\n00:00,Gender,1\n00:00,Height,-1\n00:00,ICUType,2\n"


@pytest.fixture
def set_c(tmp_path):
    """Three made-up stays, whose heart rate in hour 1 is their id less 100."""
    (tmp_path / "given/set-c").mkdir(parents=True)
    for stay in (170, 180, 190):
        (tmp_path / f"given/set-c/{stay}.txt").write_text(STAY.format(stay) + f"01:10,HR,{stay - 100}\n")
    (tmp_path / "given/Outcomes-c.txt").write_text("RecordID,In-hospital_death\n190,1\n170,0\n180,0\n")
    (tmp_path / "given/Outcomes-a.txt").write_text("RecordID,In-hospital_death\n1,1\n")
    return tmp_path / "given"


@pytest.mark.parametrize("form", ["folder", "stays", "archive of stays", "zip", "gztar"])
def test_physionets_set_c_in_any_form(form, set_c):
    path = set_c / "set-c" if form == "stays" else set_c
    if form == "archive of stays":
        path = set_c / shutil.make_archive(set_c / "set-c", "gztar", set_c, "set-c")
    elif form in ("zip", "gztar"):
        path = set_c / shutil.make_archive(set_c.parent / "cohort", form, set_c.parent, "given")
    assert holds_several_files(path)
    source = open_layout(path)
    assert source.table.spelled("id").tolist() == [170, 180, 190]
    assert source.table.numbers("death").values.tolist() == [0, 0, 1]
    assert source.hourly.values[:, 1, source.hourly.channels.index("hr")].tolist() == [70, 80, 90]


def test_stays_without_outcomes_have_no_label(set_c):
    (set_c / "Outcomes-c.txt").unlink()
    assert open_layout(set_c / "set-c").table.numbers("death").missing.all()


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("")
    with pytest.raises(BadInput, match="not in the layout of a named data set"):
        open_layout(tmp_path)


@pytest.mark.parametrize("name", ["mimic3", "mimic4"])
def test_mimic_is_found_at_any_depth(name, real_data, tmp_path):
    deep = tmp_path / "download/physionet.org/files/mimic"
    deep.mkdir(parents=True)
    (deep / "1.0").symlink_to(real_data(name))
    found, named = open_layout(tmp_path / "download"), open_source(data_spec({"name": name}))
    assert found.hourly.channels == named.hourly.channels
    np.testing.assert_array_equal(found.hourly.values, named.hourly.values)


def test_two_versions_of_a_table_are_not_mixed(tmp_path):
    for version in ("2.2", "3.1"):
        (tmp_path / version).mkdir()
        (tmp_path / version / "patients.csv").write_text("")
        (tmp_path / version / "loop").symlink_to(tmp_path)
    assert find(tmp_path, "icustays.csv") is None
    with pytest.raises(BadInput, match=r"in both .*2\.2 and .*3\.1"):
        find(tmp_path, "patients.csv")


def test_physionets_archives_are_checked(set_c, serve, monkeypatch):
    for letter in "abc":
        archive = set_c / shutil.make_archive(set_c / f"set-{letter}", "gztar", set_c, "set-c")
        (set_c / f"Outcomes-{letter}.txt").write_text("RecordID,In-hospital_death\n" + f"{ord(letter)},1\n")
        if letter != "c":
            monkeypatch.setitem(physionet.ARCHIVE_SHA256, letter, hashlib.sha256(archive.read_bytes()).hexdigest())
    monkeypatch.setattr(physionet, "OUTCOMES_SHA256", {})
    monkeypatch.setattr(physionet, "PUBLISHER", serve(set_c))
    with pytest.raises(BadInput, match=r"set-c\.tar\.gz failed \(SHA256"):
        open_source(data_spec({"name": "physionet2012"}))
    assert sorted(path.name for path in cache_folder().glob("*/set-*")) == ["set-a.tar.gz", "set-b.tar.gz"]
