"""Job views where they meet ALTER, ERASE and mapped history."""

import json

import pytest
from job_helpers import BOUNDED, QUICK, WATCHED, ask, interrupt, put, run, start

RATES = "CREATE TABLE r (c STRING PRIMARY KEY, rate INT, note STRING) WITH SYSTEM VERSIONING;"
MAPPING = "'history.business-key' = 'id', 'history.valid-time' = 'since', 'history.recorded-time' = 'entered'"
ADDITIONS = ["CREATE INDEX by_rate ON r (rate)", "ALTER TABLE r ADD COLUMN extra INT"]
ALTERATIONS = [*ADDITIONS, "ALTER TABLE r DROP COLUMN note", "ALTER TABLE r RENAME COLUMN note TO remark"]


def valued(options):
    return f"""{QUICK} CREATE TABLE o (id INT, c STRING) WITH ({options});
        CREATE MATERIALIZED VIEW v AS SELECT id, rate FROM o JOIN r ON o.c = r.c;"""


def history(options, key=""):
    return f"""{QUICK} CREATE TABLE p (id STRING {key}, amount INT, since DATE, entered DATE) WITH ({options});
        CREATE MATERIALIZED VIEW h WITH ({MAPPING}) AS SELECT * FROM p;"""


def change(key, amount, entered, before=None):
    after = {"id": key, "amount": amount, "since": "2026-01-01", "entered": entered}
    return json.dumps({"before": before, "after": after, "op": "u" if before else "c"}) + "\n"


def is_on_disk(silt, text):
    return any(text.encode() in path.read_bytes() for path in (silt.folder / "data").rglob("*") if path.is_file())


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_erase_remakes_a_history_after_an_alteration_that_changes_no_row(silt, alteration):
    ask(
        silt,
        f"""{RATES} CREATE MATERIALIZED VIEW total WITH SYSTEM VERSIONING AS SELECT SUM(rate) AS n FROM r;
        INSERT INTO r VALUES ('a', 1, ''), ('b', 10, ''); {alteration}; UPDATE r SET rate = rate * 2""",
    )
    past = "SELECT n FROM total FOR SYSTEM_TIME ALL WHERE n > 0 ORDER BY n"
    assert ask(silt, f"ERASE FROM r WHERE c = 'b'; {past}") == [(1,), (2,)]


@pytest.mark.parametrize("addition", ADDITIONS)
def test_an_addition_to_a_table_does_not_read_the_files_of_its_views_again(silt, addition):
    put(silt, "1.csv", "1,a\n")
    ask(silt, f"{RATES} INSERT INTO r VALUES ('a', 1, ''); {valued(BOUNDED)}")
    put(silt, "2.csv", "2,a\n")
    assert ask(silt, f"SELECT 0 FROM v WHERE FALSE; {addition}; UPDATE r SET rate = 2; SELECT * FROM v") == [(1, 2)]
    assert ask(silt, "UPDATE r SET rate = 3; SELECT * FROM v") == [(1, 3)]


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_altering_a_table_leaves_a_paused_job_paused(silt, alteration):
    put(silt, "1.csv", "1,a\n")
    ask(silt, f"{RATES} INSERT INTO r VALUES ('a', 1, '')")
    interrupt(start(silt, valued(WATCHED) + "SUBSCRIBE v", "+I[1, 1]"))
    assert ask(silt, f"PAUSE JOB v; {alteration}; SELECT state FROM silt.jobs") == [("paused",)]
    interrupt(start(silt, "UPDATE r SET rate = 2; RESUME JOB v; SUBSCRIBE v", "[1, 2]"))


def test_erase_from_a_mapped_view_leaves_nothing_in_the_state_of_its_job(silt):
    put(silt, "1.json", change("very-private", 1, "2026-01-01") + change("b", 2, "2026-01-01"))
    script = history(WATCHED.replace("csv", "debezium-json"), "PRIMARY KEY NOT ENFORCED")
    interrupt(start(silt, script + "SUBSCRIBE h", "+I[b"))
    erase = "ERASE FROM h WHERE id = 'very-private'; SELECT id FROM h"
    assert "STOP JOB" in run(silt, erase).stderr
    assert ask(silt, f"STOP JOB h; {erase}") == [("b",)]
    assert not is_on_disk(silt, "very-private")


def test_erase_from_a_finished_mapped_view_needs_no_stop(silt):
    put(silt, "1.json", change("very-private", 1, "2026-01-01") + change("b", 2, "2026-01-01"))
    script = history(BOUNDED.replace("csv", "debezium-json"), "PRIMARY KEY NOT ENFORCED")
    ask(silt, script + "ERASE FROM h WHERE id = 'very-private'")
    assert not is_on_disk(silt, "very-private")
    assert ask(silt, script + "SELECT id FROM h") == [("b",)]


def test_a_row_without_a_mapped_time_can_be_skipped(silt):
    put(silt, "1.csv", "a,1,2026-01-01,2026-01-01\nb,2,2026-01-01,\nc,3,2026-01-01,2026-01-01\n")
    assert "line 2" in run(silt, history(BOUNDED)).stderr
    assert ask(silt, "RESUME JOB h SKIP ROW; SELECT id FROM h ORDER BY id") == [("a",), ("c",)]
    assert ask(silt, "SELECT row_text FROM silt.rejected_rows") == [("b,2,2026-01-01,",)]


def test_a_skipped_update_leaves_no_tombstone(silt):
    first = change("a", 1, "2026-01-01")
    put(silt, "1.json", first + change("a", 2, None, json.loads(first)["after"]) + change("b", 3, "2026-01-02"))
    assert "SKIP ROW" in run(silt, history(BOUNDED.replace("csv", "debezium-json"))).stderr
    assert ask(silt, "RESUME JOB h SKIP ROW; SELECT id, amount FROM h ORDER BY id") == [("a", 1), ("b", 3)]


def test_a_rejected_row_can_be_erased(silt):
    put(silt, "1.csv", "a,1,2026-01-01,2026-01-01\nb,very-private,2026-01-01,2026-01-01\n")
    assert "SKIP ROW" in run(silt, history(BOUNDED)).stderr
    erase = "ERASE FROM silt.rejected_rows WHERE row_text LIKE '%private%'"
    assert ask(silt, f"RESUME JOB h SKIP ROW; {erase}; SELECT * FROM silt.rejected_rows") == []
    assert not is_on_disk(silt, "very-private")


def test_a_new_column_that_changes_a_natural_join_changes_its_view(silt):
    put(silt, "1.csv", "1,a\n2,a\n")
    script = valued(BOUNDED).replace("id, rate FROM o JOIN r ON o.c = r.c", "o.id FROM o NATURAL JOIN r")
    ask(silt, f"{RATES} INSERT INTO r VALUES ('a', 1, ''); {script}")
    assert ask(silt, "ALTER TABLE r ADD COLUMN id INT DEFAULT 2; SELECT * FROM v") == [(2,)]
