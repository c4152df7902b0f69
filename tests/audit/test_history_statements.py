"""FLASHBACK, ERASE, DELETE HISTORY, COMPACT and retention."""

import random

import pytest

PEOPLE = """
CREATE TABLE t (id INT PRIMARY KEY, email STRING UNIQUE, n INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2025-01-01'; INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', 1);
SET silt.commit_time = '2025-01-02'; UPDATE t SET n = 2;
SET silt.commit_time = '2025-01-03'; UPDATE t SET n = 1 WHERE id = 1;
SET silt.commit_time = '2025-01-04'; DELETE FROM t WHERE id = 3;
SET silt.commit_time = '2025-01-05'; INSERT INTO t VALUES (4, 'c', 1);
RESET silt.commit_time;
"""
VERSIONS = "SELECT COUNT(*) FROM t FOR SYSTEM_TIME ALL;"


def lines(silt, sql, *options):
    return [line[3:-1] for line in silt.output(sql, "--output", "changelog", *options).splitlines()]


def test_flashback_makes_versions_only_of_rows_that_differ(silt):
    sql = """FLASHBACK TABLE t TO TIMESTAMP '2025-01-01 00:00:00';
        SELECT *, ROW_START > TIMESTAMP '2025-02-01 00:00:00' FROM t ORDER BY id;
        SELECT id FROM t WHERE email = 'c'"""
    assert lines(silt, PEOPLE + sql) == ["1, a, 1, false", "2, b, 1, true", "3, c, 1, true", "3"]


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (k, p WITHOUT OVERLAPS)"])
@pytest.mark.parametrize("seed", range(3))
def test_flashback_gives_any_past_state(silt, key, seed):
    generator = random.Random(seed)
    sql = f"""CREATE TABLE t (k INT, v INT, s DATE, e DATE, PERIOD FOR p (s, e), KEY (v) {key}) WITH SYSTEM VERSIONING;
        SET silt.commit_time = '2025-01-01';
        INSERT INTO t VALUES (0, 0, '2020-01-01', '2020-12-01'), (1, 0, '2020-01-01', '2020-12-01');"""
    for day in range(2, 26):
        start, end = sorted(generator.sample(range(1, 13), 2))
        portion = f"FOR PORTION OF p FROM '2020-{start:02}-01' TO '2020-{end:02}-01'"
        sql += f"SET silt.commit_time = '2025-01-{day:02}';"
        if day % 4:
            write = generator.choice([f"UPDATE t {portion} SET v = {day}", f"DELETE FROM t {portion}"])
            sql += f"{write} WHERE k = {generator.randrange(2)};"
        else:
            time = f"TIMESTAMP '2025-01-{generator.randrange(1, day):02} 12:00:00'"
            past = f"SELECT * FROM t FOR SYSTEM_TIME AS OF {time}"
            sql += f"""FLASHBACK DATABASE TO {time};
                SELECT COUNT(*) FROM (({past} EXCEPT ALL TABLE t) UNION ALL (TABLE t EXCEPT ALL {past}));"""
    assert lines(silt, sql) == ["0"] * 6


def test_flashback_of_two_tables_is_one_commit_and_sees_the_transaction(silt):
    sql = """CREATE TABLE u (id INT) WITH SYSTEM VERSIONING; INSERT INTO u VALUES (1);
        BEGIN; INSERT INTO t VALUES (9, 'z', 9); UPDATE t SET n = 7;
        FLASHBACK TABLE t, u TO TRANSACTION (SELECT MIN(ROW_START_TXN) FROM t FOR SYSTEM_TIME ALL); COMMIT;
        SELECT * FROM t ORDER BY id; SELECT * FROM u;
        SELECT ROW_END_TXN = (SELECT ROW_START_TXN FROM t WHERE id = 3) FROM u FOR SYSTEM_TIME ALL"""
    assert lines(silt, PEOPLE + sql) == ["1, a, 1", "2, b, 1", "3, c, 1", "true"]


def test_erase_takes_past_and_current_versions_and_frees_their_keys(silt):
    sql = """ERASE FROM t AS v WHERE v.email IN (SELECT 'c'); INSERT INTO t VALUES (4, 'c', 5);
        SELECT id, n FROM t FOR SYSTEM_TIME ALL WHERE id > 2;
        SELECT detail FROM silt.audit WHERE action = 'ERASE'"""
    assert lines(silt, PEOPLE + sql) == ["4, 5", "3 versions"]


def test_erasing_a_past_version_keeps_the_current_row_in_its_index(silt):
    done = silt.run(
        PEOPLE + "ERASE FROM t WHERE id = 2 AND n = 1; SELECT n FROM t FOR SYSTEM_TIME ALL WHERE id = 2;"
        "INSERT INTO t VALUES (5, 'b', 0)",
        "--output",
        "changelog",
    )
    assert (done.stdout, done.returncode) == ("+I[2]\n", 1)
    assert "23505" in done.stderr


def test_erase_on_a_table_without_history_or_key(silt):
    sql = "CREATE TABLE t (a INT, KEY (a)); INSERT INTO t VALUES (1), (1), (2); ERASE FROM t WHERE a = 1; TABLE t"
    assert lines(silt, sql) == ["2"]


def test_deleting_history_is_audited(silt):
    sql = f"""SET 'table.local-time-zone' = 'UTC';
        DELETE HISTORY FROM t BEFORE SYSTEM_TIME NOW() - INTERVAL '500' YEAR; {VERSIONS}
        DELETE HISTORY FROM t; {VERSIONS}
        SELECT detail FROM silt.audit WHERE action = 'DELETE HISTORY' ORDER BY txn DESC LIMIT 1"""
    assert lines(silt, PEOPLE + sql) == ["8", "3", "5 versions"]


@pytest.mark.parametrize(
    "trigger", ["COMPACT", "COMPACT TABLE t", "INSERT INTO t VALUES (1, 'a', 1) ON CONFLICT (id) DO UPDATE SET n = 5"]
)
def test_expired_history_is_deleted(silt, trigger):
    retention = "ALTER TABLE t SET ('history.retention' = '30 d');"
    audit = "SELECT LEFT(detail, 10) FROM silt.audit WHERE action = 'EXPIRE HISTORY';"
    assert lines(silt, f"{PEOPLE} {retention} {trigger}; COMPACT; {audit}", "--data", "db") == ["5 versions"]
    assert lines(silt, "SELECT COUNT(*) FROM t", "--data", "db") == ["3"]


def test_a_write_expires_history_without_compact(silt):
    sql = """ALTER TABLE t SET ('history.retention' = '30 d'); INSERT INTO t VALUES (7, 'x', 1);
        SELECT COUNT(*) FROM silt.audit WHERE action = 'EXPIRE HISTORY'"""
    assert lines(silt, PEOPLE + sql) == ["1"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE TABLE u (a INT); FLASHBACK DATABASE TO '2025-01-02'", '"u" is not system-versioned'),
        ("DELETE HISTORY FROM t; FLASHBACK TABLE t TO '2025-01-02'", "72000"),
        ("FLASHBACK TABLE t TO NULL", "NULL"),
        ("FLASHBACK TABLE t TO TRANSACTION (SELECT MAX(id) FROM t WHERE FALSE)", "NULL"),
        ("DELETE FROM t WHERE n = 2; ALTER TABLE t ADD CHECK (n < 2); FLASHBACK TABLE t TO '2025-01-02'", "23514"),
        ("ERASE FROM silt.audit WHERE TRUE", "Silt's own"),
        ("DELETE HISTORY FROM silt.transactions", "Silt's own"),
        ("DELETE HISTORY FROM t BEFORE SYSTEM_TIME NULL", "NULL"),
        ("CREATE VIEW v AS TABLE t; COMPACT TABLE v", "not a stored table"),
        ("BEGIN; INSERT INTO t VALUES (8, 'x', 1); ERASE FROM t WHERE id = 8", "not yet committed"),
        ("SET silt.as_recorded = '2025-01-02'; ERASE FROM t WHERE TRUE", "cannot write"),
    ],
)
def test_refusals(silt, sql, message):
    done = silt.run(PEOPLE + sql)
    assert done.returncode == 1
    assert message in done.stderr
