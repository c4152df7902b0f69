"""Time clauses, hidden columns and the two settings."""

import pytest
from reading_support import OPEN_END, failure, results, rows

ACCOUNTS = """
CREATE TABLE accounts (id INT PRIMARY KEY, balance INT) WITH SYSTEM VERSIONING;
CREATE TABLE notes (id INT PRIMARY KEY, body STRING);
SET silt.commit_time = '2025-01-01 00:00:00';
INSERT INTO accounts VALUES (1, 100), (2, 200);
SET silt.commit_time = '2025-01-03 00:00:00';
UPDATE accounts SET balance = 70 WHERE id = 1;
SET silt.commit_time = '2025-01-05 00:00:00';
DELETE FROM accounts WHERE id = 2;
INSERT INTO notes VALUES (1, 'first');
RESET silt.commit_time;
"""
EARLY = "FOR SYSTEM_TIME AS OF DATE '2025-01-02'"
COVER = """
CREATE TABLE cover (policy INT, amount INT, starts DATE, ends DATE, PERIOD FOR term (starts, ends));
INSERT INTO cover VALUES (1, 5, '2024-01-01', '2024-02-01'), (1, 9, '2024-02-01', '2024-03-01');
"""


def test_hidden_columns_are_named_in_any_case_and_left_out_of_star(silt):
    assert results(
        silt,
        ACCOUNTS
        + """SELECT *, row_start, Row_End FROM accounts;
        SELECT a.*, body, ROW_OPERATION, a.ROW_STATE FROM notes JOIN accounts AS a USING (id);
        SELECT x, y, ROW_START FROM accounts AS a (x, y);
        SELECT * FROM accounts NATURAL JOIN accounts AS b;
        SELECT ROW_START, a.id FROM accounts AS a JOIN accounts FOR SYSTEM_TIME ALL AS b USING (ROW_START);""",
    ) == [
        [(1, 70, "2025-01-03 00:00:00", OPEN_END)],
        [(1, 70, "first", "UPDATE", "current")],
        [(1, 70, "2025-01-03 00:00:00")],
        [(1, 70)],
        [("2025-01-03 00:00:00", 1)],
    ]


def test_a_declared_column_hides_a_hidden_one(silt):
    sql = "CREATE TABLE t (row_state INT) WITH SYSTEM VERSIONING; INSERT INTO t VALUES (7); SELECT ROW_STATE FROM t"
    assert rows(silt, sql) == [(7,)]


@pytest.mark.parametrize(("zone", "start"), [("Asia/Tokyo", "2025-01-03 09:00:00"), ("-05:00", "2025-01-02 19:00:00")])
def test_system_time_is_shown_and_read_in_the_zone(silt, zone, start):
    assert results(
        silt,
        ACCOUNTS
        + f"""SET 'table.local-time-zone' = '{zone}';
        SELECT ROW_START, ROW_END FROM accounts;
        SELECT balance FROM accounts FOR SYSTEM_TIME ALL WHERE ROW_END = TIMESTAMP '{OPEN_END}';
        SELECT balance FROM accounts FOR SYSTEM_TIME ALL WHERE ROW_END = TIMESTAMP '{start}';
        SELECT balance FROM accounts FOR SYSTEM_TIME AS OF TIMESTAMP '{start}' WHERE id = 1;
        SELECT balance FROM accounts FOR SYSTEM_TIME AS OF '2025-01-02 23:59:59Z' WHERE id = 1;""",
    ) == [[(start, OPEN_END)], [(70,)], [(100,)], [(70,)], [(100,)]]


def test_a_view_of_another_zone_is_read_at_the_instant_that_was_meant(silt):
    sql = """CREATE VIEW v AS SELECT balance FROM accounts WHERE id = 1; SET 'table.local-time-zone' = 'Asia/Tokyo';
        SELECT * FROM v FOR SYSTEM_TIME AS OF TIMESTAMP '2025-01-03 08:00:00'"""
    assert rows(silt, ACCOUNTS + sql) == [(100,)]


def test_a_clause_reaches_through_views_and_with_names(silt):
    assert results(
        silt,
        ACCOUNTS
        + f"""CREATE VIEW total AS SELECT (SELECT SUM(balance) FROM accounts) AS s;
        SELECT a.s, b.s FROM total AS a, total {EARLY} AS b;
        WITH w AS (SELECT SUM(balance) AS s FROM accounts) SELECT a.s, b.s FROM w AS a, w {EARLY} AS b;
        WITH w AS (SELECT * FROM total) SELECT * FROM (SELECT * FROM w) {EARLY} AS d;
        SELECT * FROM (SELECT balance FROM accounts FOR SYSTEM_TIME AS OF NOW()) {EARLY} AS d;""",
    ) == [[(70, 300)], [(70, 300)], [(300,)], [(70,)]]


def test_subqueries_give_a_time_or_a_transaction(silt):
    assert results(
        silt,
        ACCOUNTS
        + """WITH w AS (SELECT ROW_START_TXN AS n FROM accounts)
        SELECT SUM(balance) FROM accounts FOR SYSTEM_TIME AS OF TRANSACTION (SELECT n - 1 FROM w), w;
        SELECT SUM(balance) FROM accounts FOR SYSTEM_TIME AS OF (SELECT MAX(ROW_START) FROM accounts);
        SELECT COUNT(*) FROM accounts FOR SYSTEM_TIME AS OF TRANSACTION (SELECT id FROM notes WHERE FALSE);""",
    ) == [[(300,)], [(270,)], [(0,)]]


def test_own_writes_show_in_the_present_and_in_all_versions(silt):
    assert results(
        silt,
        ACCOUNTS
        + """BEGIN; UPDATE accounts SET balance = 1;
        SELECT balance, ROW_START FROM accounts;
        SELECT balance, ROW_STATE FROM accounts FOR SYSTEM_TIME ALL WHERE id = 1;
        SELECT balance FROM accounts FOR SYSTEM_TIME ALL WHERE ROW_END_TXN IS NULL;
        SELECT balance FROM accounts FOR SYSTEM_TIME AS OF DATE '2025-06-01'; COMMIT;""",
    ) == [[(1, None)], [(100, "historical"), (70, "transitional"), (1, "current")], [(70,), (1,)], [(70,)]]


def test_settings_yield_to_a_clause(silt):
    assert results(
        silt,
        ACCOUNTS
        + COVER
        + """SET silt.as_recorded = '2025-01-02'; SET silt.as_of = '2024-01-31';
        SELECT SUM(balance) FROM accounts;
        SELECT SUM(balance) FROM accounts FOR SYSTEM_TIME AS OF DATE '2025-01-04';
        SELECT amount FROM cover FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP;
        SELECT amount FROM cover FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP FOR VALID_TIME ALL;""",
    ) == [[(300,)], [(270,)], [(5,)], [(5,), (9,)]]


@pytest.mark.parametrize(
    ("clause", "amounts"),
    [
        ("AS OF TIMESTAMP '2024-01-31 23:59:59'", [5]),
        ("AS OF '2024-02-01'", [9]),
        ("FROM DATE '2024-01-05' TO DATE '2024-02-01'", [5]),
        ("FROM DATE '2024-01-05' TO TIMESTAMP '2024-02-01 00:00:01'", [5, 9]),
        ("BETWEEN DATE '2024-01-05' AND DATE '2024-02-01'", [5, 9]),
        ("FROM DATE '2024-01-05' TO DATE '2024-01-05'", []),
        ("BETWEEN DATE '2024-01-06' AND DATE '2024-01-05'", []),
        ("AS OF NULL", []),
    ],
)
def test_valid_time_boundaries(silt, clause, amounts):
    assert rows(silt, f"{COVER} SELECT amount FROM cover FOR term {clause}") == [(amount,) for amount in amounts]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (f"SELECT * FROM notes {EARLY}", 'table "notes" keeps no history'),
        (f"SELECT * FROM (SELECT body FROM accounts, notes) {EARLY} AS d", 'table "notes" keeps no history'),
        ("SET silt.as_recorded = '2025-01-02'; SELECT * FROM notes", "silt.as_recorded"),
        ("SELECT ROW_START FROM notes", 'column "ROW_START" does not exist'),
        ("SELECT ROW_START FROM accounts AS a, accounts AS b", "ambiguous"),
        ("SELECT * FROM accounts FOR VALID_TIME ALL", "no period"),
        (COVER + "SELECT * FROM cover FOR trem AS OF DATE '2024-01-01'", 'period "trem"'),
        ("SELECT * FROM accounts FOR SYSTEM_TIME AS OF 5", "TRANSACTION"),
        ("SELECT * FROM CHANGES(TABLE notes, 1, 2)", "keeps no history"),
        ("SELECT * FROM DIFF(TABLE accounts, 1)", "takes a table and two times"),
        ("SELECT * FROM accounts AS a RIGHT JOIN accounts FOR SYSTEM_TIME AS OF a.ROW_START AS b ON TRUE", "left join"),
    ],
)
def test_refusals(silt, sql, message):
    assert message in failure(silt, ACCOUNTS + sql)


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT * FROM accounts {EARLY}",
        f"SELECT * FROM accounts {EARLY} WHERE id = 1",
        "SELECT * FROM accounts FOR SYSTEM_TIME AS OF TRANSACTION 1",
        "SELECT * FROM CHANGES(TABLE accounts, DATE '2025-01-02', NOW())",
        "SELECT * FROM DIFF(TABLE accounts, NOW(), DATE '2025-01-02')",
        "SELECT * FROM (VALUES (1, DATE '2025-01-02')) AS v (id, d) "
        "JOIN accounts FOR SYSTEM_TIME AS OF v.d AS a ON a.id = v.id",
    ],
)
def test_deleted_history_is_never_read_in_part(silt, query):
    prune = "DELETE HISTORY FROM accounts BEFORE SYSTEM_TIME DATE '2025-01-04';"
    assert "whole only from 2025-01-03 00:00:00" in failure(silt, ACCOUNTS + prune + query)


def test_expired_history_is_an_error_unless_nothing_has_changed_since(silt):
    script = ACCOUNTS.replace("VERSIONING;", "VERSIONING WITH ('history.retention' = '30 d');")
    assert "whole only from" in failure(silt, f"{script} SELECT * FROM accounts {EARLY}")
    assert rows(silt, script + "SELECT balance FROM accounts FOR SYSTEM_TIME ALL") == [(70,)]
    assert rows(silt, script + "SELECT balance FROM accounts FOR SYSTEM_TIME AS OF DATE '2025-02-01'") == [(70,)]


def test_a_query_of_stored_tables_is_a_batch(silt):
    assert results(
        silt,
        """CREATE TABLE t (k INT, ts TIMESTAMP(6), twice AS k * 2);
        SELECT COUNT(*), SUM(k) FROM t;
        SELECT k, COUNT(*), SUM(k), GROUPING(k) FROM t GROUP BY ROLLUP (k);
        INSERT INTO t VALUES (1, '2025-01-01 00:10:00'), (2, '2025-01-01 00:05:00'), (2, '2025-01-01 01:00:00');
        SELECT k, COUNT(*) FROM t GROUP BY ROLLUP (k) ORDER BY 2;
        SELECT window_start, SUM(twice) FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR)
        GROUP BY window_start, window_end;
        SELECT SUM(k) OVER (ORDER BY ts) FROM t ORDER BY ts;
        SELECT * FROM t MATCH_RECOGNIZE (ORDER BY ts MEASURES b.k AS k PATTERN (a b) DEFINE b AS b.k < a.k);""",
    ) == [
        [(0, None)],
        [(None, 0, None, 1)],
        [(1, 1), (2, 2), (None, 3)],
        [("2025-01-01 00:00:00", 6), ("2025-01-01 01:00:00", 4)],
        [(2,), (3,), (5,)],
        [(1,)],
    ]


def test_a_stream_is_joined_to_the_snapshot_without_retractions(silt):
    (silt.folder / "events.csv").write_text("1,2025-01-02 00:00:00\n2,2025-01-06 00:00:00\n")
    stream = """CREATE TEMPORARY TABLE events (id INT, ts TIMESTAMP(3), pt AS PROCTIME(), WATERMARK FOR ts AS ts)
        WITH ('connector' = 'filesystem', 'path' = 'events.csv', 'format' = 'csv');"""
    join = "SELECT e.id, balance FROM events AS e LEFT JOIN accounts {} AS a ON a.id = e.id;"
    clauses = ["", "FOR SYSTEM_TIME AS OF e.pt", "FOR SYSTEM_TIME AS OF e.ts"]
    assert results(silt, ACCOUNTS + stream + "".join(join.format(clause) for clause in clauses)) == [
        [(1, 70), (2, None)],
        [(1, 70), (2, None)],
        [(1, 100), (2, None)],
    ]


def test_a_literal_keeps_its_whole_time_in_a_comparison(silt):
    script = """
        CREATE TABLE days (d DATE PRIMARY KEY, ts TIMESTAMP(0));
        INSERT INTO days VALUES ('2024-01-05', '2024-01-05 12:00:00'), ('2024-01-06', '2024-01-06 12:00:00');
        SELECT d FROM days WHERE d >= '2024-01-05 12:00:00';
        SELECT d FROM days WHERE d = '2024-01-05 00:00:00';
        SELECT d FROM days WHERE ts >= '2024-01-05 12:00:00.5'
    """
    assert silt.output(script, "--output", "changelog").split() == [
        "+I[2024-01-06]",
        "+I[2024-01-05]",
        "+I[2024-01-06]",
    ]
