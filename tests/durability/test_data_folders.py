"""Opening, backing up, restoring and checking a data folder."""

import shutil

import pytest
from data_folders import HISTORY, LEDGER, contents, fails, rows


def test_a_new_folder_is_private_and_names_its_format(silt):
    rows(silt, "CREATE TABLE t (a INT)", "some/new/data")
    folder = silt.folder / "some/new/data"
    assert (folder / "SILT").read_text() == "Silt data folder, format 1\n"
    assert [path.name for path in [folder, *folder.iterdir()] if path.stat().st_mode & 0o077] == []


def test_a_newer_format_is_refused_untouched(silt):
    rows(silt, "CREATE TABLE t (a INT)")
    (silt.folder / "data/SILT").write_text("Silt data folder, format 99\n")
    before = contents(silt.folder)
    assert fails(silt.run("SELECT 1", "--data", "data"), "has format 99")
    assert contents(silt.folder) == before


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "scratch/notes.txt", "rocksdb/CURRENT"])
def test_a_folder_of_other_files_is_refused_untouched(silt, name):
    path = silt.folder / "data" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    before = sorted(silt.folder.rglob("*"))
    assert fails(silt.run("SELECT 1", "--data", "data"), "is not a Silt data folder")
    assert sorted(silt.folder.rglob("*")) == before


def test_a_folder_that_was_half_made_is_made_again(silt):
    (silt.folder / "data/rocksdb").mkdir(parents=True)
    (silt.folder / "data/SILT.new").touch()
    assert rows(silt, "CREATE TABLE t (a INT); INSERT INTO t VALUES 1; SELECT * FROM t") == ["+I[1]"]


def test_a_second_process_is_refused(silt):
    ticks = "CREATE TEMPORARY TABLE t (a INT) WITH ('connector' = 'datagen', 'rows-per-second' = '50'); SELECT * FROM t"
    first = silt.start(ticks, "--data", "data", "-o", "changelog")
    silt.read_until(first.stdout.fileno(), b"+I")
    for arguments in (["run", "--data", "data", "-c", "SELECT 1"], ["check", "data"], ["backup", "data", "copy"]):
        assert fails(silt.command(*arguments), "in use by another process")
    first.kill()
    first.wait()
    assert rows(silt, "SELECT 1") == ["+I[1]"]


def test_a_backup_keeps_all_history_and_shares_no_file(silt):
    history = rows(silt, LEDGER + HISTORY)
    assert silt.command("backup", "data", "backup").returncode == 0
    assert all(path.stat().st_nlink == 1 for path in (silt.folder / "backup").rglob("*") if path.is_file())
    rows(silt, "ERASE FROM ledger WHERE id > 0")
    shutil.rmtree(silt.folder / "data")
    backup = contents(silt.folder / "backup")
    assert silt.command("check", "backup").stdout == "ok\n"
    assert silt.command("restore", "backup", "data").returncode == 0
    assert rows(silt, HISTORY) == history
    assert rows(silt, "INSERT INTO ledger VALUES (0, 5, ''); SELECT amount FROM ledger WHERE id = 0") == ["+I[5]"]
    assert contents(silt.folder / "backup") == backup


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["backup", "data", "other"], "is not empty"),
        (["restore", "other", "data"], "is not empty"),
        (["backup", "data", "data/copy"], "is inside"),
        (["backup", "missing", "copy"], "No such file"),
        (["restore", "empty", "copy"], "is not a Silt data folder"),
        (["check", "missing"], "No such file"),
        (["check", "empty"], "is not a Silt data folder"),
    ],
)
def test_a_wrong_folder_is_refused_and_nothing_changes(silt, arguments, words):
    rows(silt, "CREATE TABLE t (a INT)")
    rows(silt, "CREATE TABLE u (a INT)", "other")
    (silt.folder / "empty").mkdir()
    before = sorted(silt.folder.rglob("*"))
    assert fails(silt.command(*arguments), words)
    assert sorted(silt.folder.rglob("*")) == before


@pytest.mark.parametrize("arguments", [["backup", "a"], ["restore"], ["check"], ["check", "a", "b"]])
def test_wrong_usage(silt, arguments):
    assert silt.command(*arguments).returncode == 2
