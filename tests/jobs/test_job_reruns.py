"""A finished INSERT from files to files is not repeated while nothing has changed."""

import os
import shutil

import pytest
from job_helpers import BOUNDED, ask, kill, put, run, start, written

SOURCE = f"CREATE TABLE src (k STRING, n INT) WITH ({BOUNDED});"
SINK = "CREATE TABLE sink (k STRING, n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv');"
TABLES = SOURCE + SINK
COPY = "INSERT INTO sink SELECT * FROM src;"
ONCE = ["a,1", "b,2"]


@pytest.fixture(autouse=True)
def first_file(silt):
    put(silt, "1.csv", "a,1\nb,2\n")


def writes(silt, script, rows):
    """The script leaves these rows, and running it again changes nothing."""
    ask(silt, script)
    assert written(silt) == sorted(rows)
    done = run(silt, script)
    assert done.returncode == 0 and "not repeated" in done.stderr and 'REBUILD JOB "sink' in done.stderr
    assert written(silt) == sorted(rows)


def test_a_rerun_writes_nothing_and_rebuild_writes_again(silt):
    writes(silt, TABLES + COPY, ONCE)
    put(silt, "2.csv", "c,3\n")
    ask(silt, 'REBUILD JOB "sink"')
    assert written(silt) == sorted([*ONCE, *ONCE, "c,3"])
    writes(silt, TABLES + COPY, [*ONCE, *ONCE, "c,3"])


def test_a_job_with_temporary_tables_is_rebuilt_by_its_script(silt):
    script = TABLES.replace("CREATE", "CREATE TEMPORARY") + COPY
    writes(silt, script, ONCE)
    assert "script again" in run(silt, "REBUILD JOB sink").stderr
    writes(silt, script, 2 * ONCE)


def test_the_same_insert_twice_writes_twice_also_after_a_kill(silt):
    wait = "CREATE TEMPORARY TABLE g (s STRING) WITH ('connector' = 'datagen', 'rows-per-second' = '100');"
    kill(start(silt, TABLES + COPY + wait + "SELECT 'waiting' FROM g", "waiting"))
    writes(silt, TABLES + COPY + COPY, 2 * ONCE)


def test_changed_input_is_written_anew(silt):
    writes(silt, TABLES + COPY, ONCE)
    os.utime(silt.folder / "in" / "1.csv", (1, 1))
    writes(silt, TABLES + COPY, 2 * ONCE)
    put(silt, "1.csv", "c,3\n")
    os.utime(silt.folder / "in" / "1.csv", (1, 1))
    writes(silt, TABLES + COPY, [*ONCE, *ONCE, "c,3"])
    (silt.folder / "in" / "1.csv").rename(silt.folder / "in" / "2.csv")
    writes(silt, TABLES + COPY, [*ONCE, *ONCE, "c,3", "c,3"])
    assert ask(silt, "SELECT name FROM silt.jobs") == [("sink",)]


def test_input_that_was_missing_for_a_while_has_not_changed(silt):
    ask(silt, TABLES + COPY)
    (silt.folder / "in").rename(silt.folder / "away")
    assert "no file or folder" in run(silt, TABLES + COPY).stderr
    (silt.folder / "away").rename(silt.folder / "in")
    writes(silt, TABLES + COPY, ONCE)


def test_a_changed_plan_or_option_is_written_anew_and_evicts_no_other_job(silt):
    view = "CREATE TEMPORARY VIEW v AS SELECT * FROM src WHERE n = {}; INSERT INTO sink SELECT * FROM v;"
    writes(silt, TABLES + COPY, ONCE)
    writes(silt, view.format(1) + COPY, [*ONCE, "a,1"])
    writes(silt, view.format(2) + COPY, 2 * ONCE)
    writes(silt, "ALTER TABLE sink SET ('csv.field-delimiter' = ';');" + COPY, [*ONCE, *ONCE, "a;1", "b;2"])


@pytest.mark.parametrize("leaves_folder", [False, True])
def test_every_insert_fills_a_lost_folder_again(silt, leaves_folder):
    script = TABLES + "INSERT INTO sink SELECT k, -n FROM src;" + COPY
    writes(silt, script, [*ONCE, "a,-1", "b,-2"])
    shutil.rmtree(silt.folder / "out")
    if leaves_folder:
        (silt.folder / "out").mkdir()
    writes(silt, script, [*ONCE, "a,-1", "b,-2"])


def test_a_sink_that_got_no_rows_is_not_lost(silt):
    script = TABLES + SINK.replace("sink", "rejects").replace("'out'", "'bad'")
    script += f"EXECUTE STATEMENT SET BEGIN {COPY} INSERT INTO rejects SELECT * FROM src WHERE n < 0; END"
    writes(silt, script, ONCE)


def test_what_an_overwrite_removes_is_written_again(silt):
    for _ in range(2):
        ask(silt, TABLES + "INSERT OVERWRITE sink SELECT k, 0 FROM src;" + COPY)
        assert written(silt) == sorted([*ONCE, "a,0", "b,0"])


@pytest.mark.parametrize("other", ["(VALUES (1)) AS one (x)", "stored"])
def test_other_sources_write_again(silt, other):
    ask(silt, TABLES + "CREATE TABLE stored AS SELECT 1 AS x")
    for _ in range(2):
        ask(silt, f"INSERT INTO sink SELECT k, n * x FROM src, {other}")
    assert written(silt) == sorted(2 * ONCE)


def test_other_sinks_write_again(silt):
    script = SOURCE + "CREATE TABLE sink (k STRING, n INT) WITH ('connector' = 'print');" + COPY
    for _ in range(2):
        assert "a, 1" in silt.run(script, "--data", "data").stdout
