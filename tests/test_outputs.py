"""What a command may replace."""

import pytest

from platform.outputs import OutputFolder
from trainables.base.errors import BadInput


def write(folder, files, command="report", **options):
    output = OutputFolder(folder, command, **options)
    output.write(files)
    output.remove_outdated()


def contents(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("[!.]*") if p.is_file()}


def test_its_own_files_are_replaced_or_removed_and_no_others(tmp_path):
    write(tmp_path, {"a.csv": "1", "tables/old.csv": "1", "tables/edited.csv": "1"})
    write(tmp_path, {"model.json": "m"}, command="pick")
    (tmp_path / "tables/edited.csv").write_text("mine")
    write(tmp_path, {"a.csv": "2"})
    assert contents(tmp_path) == {"a.csv": "2", "tables/edited.csv": "mine", "model.json": "m"}


@pytest.mark.parametrize("written_before", [False, True])
def test_a_users_file_needs_overwrite_and_nothing_is_written_without(tmp_path, written_before):
    if written_before:
        write(tmp_path, {"b.csv": "1"})
    (tmp_path / "b.csv").write_text("mine")
    with pytest.raises(BadInput, match="--overwrite"):
        write(tmp_path, {"a.csv": "2", "b.csv": "2"})
    assert contents(tmp_path) == {"b.csv": "mine"}
    write(tmp_path, {"b.csv": "2"}, overwrite=True)
    assert contents(tmp_path) == {"b.csv": "2"}


def test_an_input_is_never_replaced_under_any_name(tmp_path):
    out = tmp_path / "out"
    write(out, {"a.csv": "1"})
    (tmp_path / "soft.csv").symlink_to(out / "a.csv")
    (tmp_path / "hard.csv").hardlink_to(out / "a.csv")
    for given in (out / "a.csv", tmp_path / "soft.csv", tmp_path / "hard.csv"):
        with pytest.raises(BadInput, match="never replaced"):
            write(out, {"a.csv": "2"}, inputs=[given], overwrite=True)
    write(out, {"b.csv": "2"}, inputs=[out / "a.csv"])
    assert contents(out) == {"a.csv": "1", "b.csv": "2"}
    with pytest.raises(BadInput, match="never replaced"):  # it is part of an input folder
        write(out, {"a.csv": "2"}, inputs=[out], overwrite=True)


def test_a_command_that_was_killed_can_be_run_again(tmp_path):
    write(tmp_path, {"a.csv": "1", "b.csv": "1"})
    OutputFolder(tmp_path, "report").write({"a.csv": "2"})
    write(tmp_path, {"a.csv": "3", "b.csv": "3"})
    assert contents(tmp_path) == {"a.csv": "3", "b.csv": "3"}
