"""Materialized views that read connector tables."""

import time

import pytest
from job_helpers import BOUNDED, QUICK, WATCHED, ask, interrupt, kill, put, rows_of, run, start, wait_for

TOTALS = "CREATE MATERIALIZED VIEW totals {} AS SELECT k, SUM(n) AS total FROM src GROUP BY k;"
READ = "SELECT * FROM totals ORDER BY k;"
VALUED = """
CREATE TABLE rates (k STRING PRIMARY KEY, rate INT);
INSERT INTO rates VALUES ('a', 10), ('b', 100);
CREATE MATERIALIZED VIEW valued WITH SYSTEM VERSIONING AS
SELECT s.k, SUM(n * rate) AS total FROM src s JOIN rates r ON r.k = s.k GROUP BY s.k;
"""


def source(options):
    return f"CREATE TABLE src (k STRING, n INT) WITH ({options});"


@pytest.fixture(autouse=True)
def first_file(silt):
    put(silt, "1.csv", "a,1\nb,2\na,3\n")


def test_a_bounded_view_is_whole_at_once_and_changes_only_when_refreshed(silt):
    done = run(silt, source(BOUNDED) + TOTALS.format("WITH SYSTEM VERSIONING") + READ)
    assert rows_of(done) == [("a", 4), ("b", 2)]
    assert done.stderr.count("will not change by itself") == 1
    put(silt, "1.csv", "a,4\nc,5\n")
    assert ask(silt, source(BOUNDED) + TOTALS.format("WITH SYSTEM VERSIONING") + READ) == [("a", 4), ("b", 2)]
    assert ask(silt, "REFRESH MATERIALIZED VIEW totals;" + READ) == [("a", 4), ("c", 5)]
    assert ask(silt, "SELECT COUNT(*) FROM totals FOR SYSTEM_TIME ALL") == [(3,)]
    assert ask(silt, "SHOW JOBS") == [("totals", "materialized view", "finished", None)]


def test_a_refresh_that_fails_leaves_the_old_rows_and_says_so(silt):
    ask(silt, source(BOUNDED) + TOTALS.format(""))
    put(silt, "1.csv", "a,9\nb,many\n")
    assert "many" in run(silt, "REFRESH MATERIALIZED VIEW totals").stderr
    done = run(silt, READ)
    assert rows_of(done) == [("a", 4), ("b", 2)]
    assert "stopped" in done.stderr and "many" in done.stderr
    assert ask(silt, "RESUME JOB totals SKIP ROW;" + READ) == [("a", 9)]


def test_a_view_whose_file_was_put_right_is_filled_by_its_script(silt):
    put(silt, "1.csv", "a,9\nb,many\n")
    script = source(BOUNDED) + TOTALS.format("") + READ
    assert run(silt, script).returncode == 1
    put(silt, "1.csv", "a,10\nb,2\n")
    assert ask(silt, script) == [("a", 10), ("b", 2)]


def test_freshness_is_kept_at_a_later_read_and_while_the_process_is_up(silt):
    ask(silt, source(BOUNDED) + TOTALS.format("FRESHNESS = INTERVAL '1' SECOND"))
    put(silt, "2.csv", "c,5\n")
    time.sleep(1)
    assert ask(silt, READ) == [("a", 4), ("b", 2), ("c", 5)]
    idle = "CREATE TEMPORARY TABLE idle (s STRING) WITH ('connector' = 'datagen', 'rows-per-second' = '1');"
    sink = "CREATE TEMPORARY TABLE nowhere (s STRING) WITH ('connector' = 'blackhole');"
    process = start(silt, idle + sink + "INSERT INTO nowhere SELECT * FROM idle; SUBSCRIBE (SELECT * FROM totals)", "c")
    put(silt, "3.csv", "d,6\n")
    wait_for(silt, process, "+I[d, 6]")


@pytest.mark.parametrize("options", [(), ("--data", "data")])
def test_a_view_follows_stored_tables_without_keeping_the_run_up(silt, options):
    script = source(BOUNDED) + VALUED + "CREATE MATERIALIZED VIEW whole AS SELECT SUM(total) AS total FROM valued;"
    script += "".join(f"UPDATE rates SET rate = {n} WHERE k = 'a'; SELECT * FROM whole;" for n in range(30))
    assert rows_of(silt.run(script, "-o", "jsonl", *options)) == [(4 * n + 200,) for n in range(30)]


def test_a_follower_starts_when_it_is_read_and_catches_up_before_the_exit(silt):
    ask(silt, source(BOUNDED) + VALUED)
    put(silt, "1.csv", "z,0\n")
    ask(silt, "UPDATE rates SET rate = 1; DELETE FROM rates WHERE k = 'b'")
    done = run(silt, "SELECT * FROM valued; UPDATE rates SET rate = 2")
    assert (rows_of(done), done.stderr) == ([("a", 4)], "")
    assert ask(silt, "PAUSE JOB valued; SELECT * FROM valued") == [("a", 8)]
    assert ask(silt, "REFRESH MATERIALIZED VIEW valued; SELECT * FROM valued") == []


def test_erase_rebuilds_a_view_from_what_remains(silt):
    ask(silt, source(BOUNDED) + VALUED.replace("valued WITH SYSTEM VERSIONING", "valued"))
    assert ask(silt, "ERASE FROM rates WHERE k = 'a'; SELECT * FROM valued") == [("b", 200)]
    assert ask(silt, "UPDATE rates SET rate = 1; SELECT * FROM valued") == [("b", 2)]


def test_commits_are_stamped_by_commit_time(silt):
    script = "SET silt.commit_time = '2020-01-01';" + source(BOUNDED) + VALUED
    for month in (2, 3):
        script += f"SET silt.commit_time = '2020-0{month}-01'; UPDATE rates SET rate = {month};"
    script += "RESET silt.commit_time;"
    for month in (1, 2, 3):
        script += f"SELECT total FROM valued FOR SYSTEM_TIME AS OF TIMESTAMP '2020-0{month}-02 00:00:00' WHERE k = 'a';"
    assert ask(silt, script) == [(40,), (8,), (12,)]


@pytest.mark.parametrize("end", [kill, interrupt])
def test_running_the_script_again_resumes_an_endless_view(silt, end):
    script = QUICK + source(WATCHED) + TOTALS.format("") + "SUBSCRIBE (SELECT * FROM totals)"
    end(start(silt, script, "[a, 4]"))
    done = run(silt, READ)
    assert rows_of(done) == [("a", 4), ("b", 2)]
    assert "not running" in done.stderr
    put(silt, "2.csv", "a,10\n")
    end(start(silt, script, "[a, 14]"))
    assert ask(silt, "SELECT state, rows_read FROM silt.jobs") == [("interrupted", 4)]


def test_a_changed_endless_view_is_refused_until_it_is_rebuilt(silt):
    interrupt(start(silt, source(WATCHED) + TOTALS.format("") + "SUBSCRIBE (SELECT * FROM totals)", "[a, 4]"))
    done = run(silt, "CREATE OR REPLACE MATERIALIZED VIEW totals AS SELECT k, MAX(n) AS total FROM src GROUP BY k")
    assert done.returncode == 1 and "REBUILD JOB" in done.stderr
    interrupt(start(silt, "REBUILD JOB totals; SUBSCRIBE (SELECT * FROM totals)", "[a, 3]"))


def test_a_replaced_bounded_view_commits_the_difference(silt):
    ask(silt, source(BOUNDED) + TOTALS.format("WITH SYSTEM VERSIONING"))
    replace = "CREATE OR REPLACE MATERIALIZED VIEW totals WITH SYSTEM VERSIONING AS "
    replace += "SELECT k, MAX(n) AS total FROM src GROUP BY k;"
    assert ask(silt, replace + "SELECT * FROM totals FOR SYSTEM_TIME ALL ORDER BY 1, 2") == [
        ("a", 3),
        ("a", 4),
        ("b", 2),
    ]


def test_pause_resume_stop_and_drop(silt):
    script = source(WATCHED) + TOTALS.format("")
    state = "SELECT state FROM silt.jobs;"
    steps = [
        "",
        "PAUSE JOB totals;",
        "RESUME JOB totals;",
        "STOP JOB 'totals';",
        "RESUME JOB totals;",
        "PAUSE JOB totals;",
    ]
    states = ["running", "paused", "running", "stopped", "running", "paused"]
    assert ask(silt, script + "".join(step + state for step in steps)) == [(state,) for state in states]
    assert "paused" in run(silt, script).stderr
    assert "paused" in run(silt, READ).stderr
    assert ask(silt, "RESUME JOB totals; DROP MATERIALIZED VIEW totals; SHOW JOBS") == []
    assert 'no job "totals"' in run(silt, "PAUSE JOB totals").stderr


def test_a_rollback_starts_and_drops_nothing(silt):
    create = TOTALS.format("")
    assert ask(silt, source(WATCHED) + "BEGIN;" + create + "ROLLBACK; SHOW JOBS") == []
    script = "BEGIN;" + create + "COMMIT; BEGIN; DROP MATERIALIZED VIEW totals; ROLLBACK;"
    assert ask(silt, script + "SELECT state FROM silt.jobs; STOP JOB totals") == [("running",)]


def test_a_job_takes_its_views_new_name(silt):
    script = source(BOUNDED) + TOTALS.format("") + "ALTER MATERIALIZED VIEW totals RENAME TO sums;"
    assert ask(silt, script + "SELECT name FROM silt.jobs") == [("sums",)]
