"""INSERT as a job: into stored tables without end, and into connector tables."""

import pytest
from job_helpers import (
    QUICK,
    WATCHED,
    ask,
    interrupt,
    kill,
    put,
    rows_of,
    run,
    start,
    until,
    wait_for,
    written,
)

SOURCE = "CREATE TABLE IF NOT EXISTS src (k STRING, n INT) WITH ({});"
SINK = "CREATE TABLE sink (k STRING, n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv');"
COPY = "INSERT INTO sink SELECT * FROM src;"
WAIT = "CREATE TEMPORARY TABLE pipe (s STRING) WITH ('connector' = 'datagen', 'rows-per-second' = '100');"
WAIT += "SELECT 'waiting' FROM pipe;"


@pytest.fixture(autouse=True)
def first_file(silt):
    put(silt, "1.csv", "a,1\nb,2\na,3\n")


@pytest.mark.parametrize(
    ("columns", "insert", "last"),
    [
        ("k STRING, n INT CHECK (n > 0)", "SELECT * FROM src", [("a", 1), ("a", 3), ("a", 10), ("b", 2)]),
        ("k STRING PRIMARY KEY, n INT", "SELECT k, SUM(n) FROM src GROUP BY k", [("a", 14), ("b", 2)]),
        (
            "k STRING PRIMARY KEY, n INT",
            "SELECT * FROM src ON CONFLICT (k) DO UPDATE SET n = t.n + excluded.n",
            [("a", 14), ("b", 2)],
        ),
    ],
)
def test_an_endless_insert_into_a_stored_table_resumes(silt, columns, insert, last):
    ask(silt, f"CREATE TABLE t ({columns}); CREATE MATERIALIZED VIEW total AS SELECT SUM(n) AS n FROM t")
    script = SOURCE.format(WATCHED) + f"INSERT INTO t {insert}; SUBSCRIBE (SELECT * FROM total)"
    kill(start(silt, script, "[6]"))
    put(silt, "2.csv", "a,10\n")
    interrupt(start(silt, script, "[16]"))
    assert ask(silt, "SELECT * FROM t ORDER BY k, n") == last


def test_create_table_as_is_resumed_too(silt):
    script = SOURCE.format(WATCHED) + "CREATE TABLE t AS SELECT n FROM src; SUBSCRIBE (SELECT SUM(n) FROM t)"
    kill(start(silt, script, "[6]"))
    put(silt, "2.csv", "a,10\n")
    interrupt(start(silt, script, "[16]"))


def test_a_statement_set_commits_its_tables_together(silt):
    script = SOURCE.format(WATCHED) + "CREATE TABLE t (n INT); CREATE TABLE u (n INT);"
    script += "SET pipeline.name = 'both'; EXECUTE STATEMENT SET BEGIN INSERT INTO t SELECT n FROM src;"
    script += "INSERT INTO u SELECT n FROM src; INSERT INTO t SELECT -n FROM src; END; SUBSCRIBE (SELECT * FROM u)"
    kill(start(silt, script, "[3]"))
    assert ask(silt, "SELECT COUNT(*), SUM(n) FROM t; SELECT name FROM silt.jobs") == [(6, 0), ("both",)]


def test_other_writers_of_the_same_rows_cost_the_job_nothing(silt):
    script = QUICK + "CREATE TABLE t (k INT PRIMARY KEY, job INT, own INT); INSERT INTO t VALUES (1, 0, 0);"
    script += "CREATE TABLE g (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '5000');"
    script += "INSERT INTO t SELECT 1, 1, 0 FROM g ON CONFLICT (k) DO UPDATE SET job = t.job + 1;"
    script += "UPDATE t SET own = own + 1;" * 3000
    script += "STOP JOB t; SELECT own, job = (SELECT rows_read FROM silt.jobs) FROM t"
    done = silt.run(script, "-o", "jsonl")
    assert (rows_of(done), done.stderr) == ([(3000, True)], "")


def test_a_table_that_a_running_job_writes_is_guarded(silt):
    script = SOURCE.format(WATCHED) + "CREATE TABLE IF NOT EXISTS t (k STRING, n INT); INSERT INTO t SELECT * FROM src;"
    for change in ("DROP TABLE t", "ALTER TABLE t ADD x INT"):
        done = run(silt, script + change)
        assert done.returncode == 1 and "STOP JOB" in done.stderr
    assert ask(silt, script + "DROP TABLE t CASCADE; SHOW JOBS") == []


def test_an_insert_of_other_rows_than_files_is_not_repeated_until_its_script_has_ended(silt):
    script = SOURCE.format("'connector' = 'datagen', 'number-of-rows' = '3'") + SINK + COPY + COPY
    for _ in range(2):
        kill(start(silt, script + WAIT, "waiting"))
        assert len(written(silt)) == 6
    assert "not repeated" in run(silt, script).stderr
    assert len(written(silt)) == 6
    assert run(silt, script).stderr == ""
    assert len(written(silt)) == 12
    assert ask(silt, "SELECT name, state FROM silt.jobs ORDER BY 1") == [("sink", "finished"), ("sink_2", "finished")]


def test_a_changed_insert_keeps_its_positions_or_is_refused(silt):
    setup = QUICK + SOURCE.format(WATCHED) + "CREATE TABLE shown (k STRING, n INT) WITH ('connector' = 'print');"
    interrupt(start(silt, setup + "INSERT INTO shown SELECT * FROM src", "[a, 3]"))
    put(silt, "2.csv", "c,7\n")
    process = silt.start(setup + "INSERT INTO shown SELECT k, n * 2 FROM src", "--data", "data")
    assert wait_for(silt, process, "\n") == "+I[c, 14]\n"
    interrupt(process)
    done = run(silt, setup + "INSERT INTO shown SELECT k, SUM(n) FROM src GROUP BY k")
    assert done.returncode == 1 and "REBUILD JOB" in done.stderr
    interrupt(start(silt, "REBUILD JOB shown", "[a, 4]"))


def test_a_job_of_an_earlier_process_is_resumed_from_anywhere(silt):
    (silt.folder / "elsewhere").mkdir()
    sink = SINK.replace("'csv'", "'csv', 'sink.rolling-policy.rollover-interval' = '10 ms'")
    ask(silt, QUICK + SOURCE.format(WATCHED) + sink + COPY + "PAUSE JOB sink")
    put(silt, "2.csv", "c,7\n")
    home, silt.folder = silt.folder, silt.folder / "elsewhere"
    process = silt.start("RESUME JOB sink", "--data", str(home / "data"))
    silt.folder = home
    until(lambda: "c,7" in written(silt))
    interrupt(process)
    assert written(silt) == ["a,1", "a,3", "b,2", "c,7"]


def test_an_endless_insert_is_no_part_of_a_transaction(silt):
    assert "25001" in run(silt, SOURCE.format(WATCHED) + SINK + "BEGIN;" + COPY).stderr
