"""Definitions that change, or are rolled back, under a job that is committing all the time."""

import time

import pytest
from job_helpers import DATA, ask, kill, rows_of, run, start

BUSY = """
SET 'execution.checkpointing.interval' = '1 ms';
CREATE TABLE busy (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '5000');
CREATE TABLE slow (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '10', 'number-of-rows' = '4');
CREATE TABLE waited (n INT);
"""
WAIT = "INSERT INTO waited SELECT * FROM slow;"
COUNTED = "CREATE MATERIALIZED VIEW v AS SELECT COUNT(*) AS n FROM busy;"
VERSIONED = "CREATE OR REPLACE MATERIALIZED VIEW v WITH SYSTEM VERSIONING AS SELECT COUNT(*) AS n FROM busy;"
STATE = "SELECT state FROM silt.jobs;"


def test_a_view_below_another_is_replaced_without_a_deadlock(silt):
    above = "CREATE MATERIALIZED VIEW above AS SELECT n + 1 AS m FROM v;"
    replaced = "CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT COUNT(*) + 1 AS n FROM busy;"
    assert "REBUILD JOB" in run(silt, BUSY + COUNTED + above + WAIT + replaced).stderr


@pytest.mark.parametrize("query", ["SELECT MAX(k) AS k FROM plain", "SELECT k FROM plain"])
def test_a_job_does_not_go_on_with_a_replaced_view_that_it_reads(silt, query):
    plain = "CREATE OR REPLACE VIEW plain AS SELECT {} AS k FROM busy;"
    script = BUSY + plain.format(1) + f"CREATE MATERIALIZED VIEW v AS {query};" + WAIT + plain.format(2)
    assert "REBUILD JOB" in run(silt, script + "STOP JOB v").stderr
    assert ask(silt, "REBUILD JOB v;" + WAIT + "STOP JOB v; SELECT DISTINCT k FROM v") == [(2,)]


@pytest.mark.parametrize("options", [(), DATA])
@pytest.mark.parametrize("before", ["", "PAUSE JOB v;"])
def test_a_job_goes_on_when_its_view_gains_history(silt, options, before):
    changes = "STOP JOB v; SELECT COUNT(*) > 1 FROM v FOR SYSTEM_TIME ALL"
    done = silt.run(BUSY + COUNTED + WAIT + before + VERSIONED + WAIT + STATE + changes, *options, "-o", "jsonl")
    assert rows_of(done) == [("running",), (True,)]
    assert "outage" not in done.stderr


@pytest.mark.parametrize("options", [(), DATA])
@pytest.mark.parametrize(("change", "name"), [("RENAME TO w", "w"), ("SET ('history.retention' = '1 d')", "v")])
def test_a_job_goes_on_when_its_view_is_altered(silt, options, change, name):
    altered = f"CREATE TABLE earlier AS SELECT n FROM v; ALTER MATERIALIZED VIEW v {change};"
    grown = f"STOP JOB {name}; SELECT {name}.n > earlier.n FROM {name}, earlier"
    done = silt.run(BUSY + VERSIONED + WAIT * 2 + altered + WAIT + STATE + grown, *options, "-o", "jsonl")
    assert rows_of(done) == [("running",), (True,)]
    assert "outage" not in done.stderr


def test_a_drop_that_is_rolled_back_keeps_the_state_without_a_data_folder(silt):
    before = "CREATE TABLE earlier AS SELECT n FROM v;"
    rolled_back = "BEGIN; DROP MATERIALIZED VIEW v; ROLLBACK;"
    grown = "PAUSE JOB v; SELECT v.n >= earlier.n FROM v, earlier;"
    dropped = "BEGIN; DROP MATERIALIZED VIEW v; COMMIT;"
    script = BUSY + COUNTED + WAIT * 3 + before + rolled_back + WAIT + grown + dropped + STATE
    assert rows_of(silt.run(script, "-o", "jsonl")) == [(True,)]


def test_a_view_that_is_rolled_back_is_not_refreshed(silt):
    fresh = "CREATE MATERIALIZED VIEW v FRESHNESS = INTERVAL '1' SECOND AS SELECT COUNT(*) AS n FROM slow;"
    assert "REFRESH" not in run(silt, BUSY + "BEGIN;" + fresh + "ROLLBACK;" + WAIT * 5).stderr


def test_freshness_is_kept_after_a_kill_in_a_refresh(silt):
    fresh = "CREATE MATERIALIZED VIEW v FRESHNESS = INTERVAL '1' HOUR AS SELECT COUNT(*) AS n FROM slow;"
    ask(silt, BUSY + fresh)
    for _ in range(5):
        process = start(silt, "SELECT 'begun';" + "REFRESH MATERIALIZED VIEW v;" * 100, "begun")
        time.sleep(0.2)
        kill(process)
        if ask(silt, STATE) == [("interrupted",)]:
            break
    assert ask(silt, "SELECT * FROM v;" + STATE) == [(4,), ("finished",)]
