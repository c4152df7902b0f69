"""A damaged file gives an error or the right rows, and `silt check` finds whatever a query would."""

import random
import shutil

import pytest
from data_folders import HISTORY, LEDGER, contents, fails, rows

FILES = ["SILT", "tally", "rocksdb/CURRENT", "rocksdb/MANIFEST-*", "rocksdb/*.log", "rocksdb/*.sst", "rocksdb/*.blob"]


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 0x10]) + data[place + 1 :]


def damaged_forms(data, choose):
    """None is a file that is gone."""
    middle = choose(len(data))
    yield from (None, b"", data[:middle], data[:-1], data[:middle] + bytes(len(data) - middle))
    for place in (4, choose(len(data)), choose(len(data)), len(data) - 1):
        yield flipped(data, place)


@pytest.fixture
def history(silt):
    """Leaves commits in every kind of file: those of a process that is killed are only in the log."""
    rows(silt, LEDGER)
    process = silt.start(
        """UPDATE ledger SET amount = 1 WHERE id = 100; UPDATE ledger SET amount = 2 WHERE id = 200;
        CREATE TEMPORARY TABLE t (a INT) WITH ('connector' = 'datagen', 'rows-per-second' = '50'); SELECT * FROM t""",
        *("--data", "data", "-o", "changelog"),
    )
    silt.read_until(process.stdout.fileno(), b"+I")
    process.kill()
    process.wait()
    shutil.copytree(silt.folder / "data", silt.folder / "sound")
    return rows(silt, HISTORY)


@pytest.mark.parametrize("pattern", FILES)
def test_damage_is_an_error_and_never_wrong_rows(silt, history, pattern):
    choose = random.Random(pattern).randrange
    sound, data = silt.folder / "sound", silt.folder / "data"
    found = 0
    for original in (path for path in sorted(sound.glob(pattern)) if path.stat().st_size):
        for form in damaged_forms(original.read_bytes(), choose):
            shutil.rmtree(data)
            shutil.copytree(sound, data)
            path = data / original.relative_to(sound)
            path.unlink() if form is None else path.write_bytes(form)
            before = contents(data)
            checked = silt.command("check", "data")
            read = silt.run(HISTORY, "--data", "data", "-o", "changelog")
            printed = read.stdout.splitlines()
            assert printed == (history[: len(printed)] if read.returncode else history)
            assert read.returncode == 0 or read.returncode == checked.returncode == 1
            if checked.returncode:
                found += 1
                assert fails(checked, "is damaged") or fails(checked, "has no file SILT"), checked.stderr
                assert contents(data) == before
    assert found


def test_damage_is_not_backed_up(silt, history):
    blob = max((silt.folder / "data").glob("rocksdb/*.blob"), key=lambda path: path.stat().st_size)
    blob.write_bytes(flipped(blob.read_bytes(), blob.stat().st_size // 2))
    assert fails(silt.command("backup", "data", "backup"), "is damaged")
    assert not (silt.folder / "backup").exists()
