"""SUBSCRIBE and the 'streaming' hint, from the command line."""

import signal

import pytest

ORDERS = """
CREATE TABLE orders (id INT PRIMARY KEY, region STRING, amount INT) WITH SYSTEM VERSIONING;
INSERT INTO orders VALUES (1, 'north', 10), (2, 'south', 5);
UPDATE orders SET amount = 11 WHERE id = 1;
DELETE FROM orders WHERE id = 2;
"""
PRINTED = "CREATE TABLE printed (id INT, amount INT) WITH ('connector' = 'print');"
STREAMING = "/*+ OPTIONS('streaming' = 'true') */"


def changes(silt, sql, *options):
    return silt.output(sql, "--output", "changelog", *options).splitlines()


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("", ["+I[1, 11]"]),
        ("AS OF TRANSACTION 3", ["+I[1, 11]", "+I[2, 5]", "-D[2, 5]"]),
        ("FROM TRANSACTION 0", ["+I[1, 10]", "+I[2, 5]", "-U[1, 10]", "+U[1, 11]", "-D[2, 5]"]),
        ("AFTER TRANSACTION 2", ["-U[1, 10]", "+U[1, 11]", "-D[2, 5]"]),
        ("AFTER TRANSACTION (SELECT MAX(txn) FROM silt.transactions)", []),
    ],
)
def test_it_starts_where_it_is_told_and_ends_when_nothing_can_commit(silt, start, expected):
    assert changes(silt, f"{ORDERS} SUBSCRIBE (SELECT id, amount FROM orders) {start}; SELECT 0") == [
        *expected,
        "+I[0]",
    ]


def test_order_by_alone_changes_nothing(silt):
    assert changes(silt, f"{ORDERS} SUBSCRIBE (SELECT id, amount FROM orders ORDER BY amount)") == ["+I[1, 11]"]


def test_a_later_process_reads_the_same_commits(silt):
    subscribe = "SUBSCRIBE (SELECT COUNT(*), SUM(amount) FROM orders) FROM TRANSACTION 1"
    first = changes(silt, ORDERS + subscribe, "--data", "db")
    assert first[:3] == ["+I[0, null]", "-U[0, null]", "+U[2, 15]"]
    assert changes(silt, subscribe, "--data", "db") == first


def test_a_row_that_leaves_or_enters_a_filter_is_no_update(silt):
    sql = """
    CREATE TABLE t (id INT PRIMARY KEY, v INT) WITH SYSTEM VERSIONING;
    INSERT INTO t VALUES (1, 1), (2, -1), (3, 2);
    UPDATE t SET v = IF(id = 3, 3, -v);
    SUBSCRIBE (SELECT * FROM t WHERE v > 0) AFTER TRANSACTION 2
    """
    assert changes(silt, sql) == ["-D[1, 1]", "-U[3, 2]", "+U[3, 3]", "+I[2, 1]"]


def test_over_a_connector_table_it_is_the_changelog(silt):
    (silt.folder / "in.csv").write_text("1\n1\n")
    table = "CREATE TABLE f (id INT) WITH ('connector' = 'filesystem', 'path' = 'in.csv', 'format' = 'csv');"
    query = "SELECT region, COUNT(*) FROM f JOIN orders USING (id) GROUP BY region"
    assert changes(silt, f"{ORDERS}{table} SUBSCRIBE ({query})") == ["+I[north, 1]", "-U[north, 1]", "+U[north, 2]"]
    assert "no transactions" in silt.run(f"{table} SUBSCRIBE f AFTER TRANSACTION 0").stderr


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SUBSCRIBE orders FROM TRANSACTION 99", "no transaction 99 yet"),
        ("SUBSCRIBE orders FROM TRANSACTION -1", "NULL or negative"),
        ("DELETE HISTORY FROM orders; SUBSCRIBE orders FROM TRANSACTION 2", "whole only from transaction 4"),
        ("CREATE TABLE t (a INT); INSERT INTO t VALUES (1); SUBSCRIBE t FROM TRANSACTION 5", "keeps no history"),
        ("BEGIN; SUBSCRIBE orders", "inside a transaction"),
        ("SUBSCRIBE (SELECT ROW_STATE FROM orders)", "ROW_STATE changes without a commit"),
        ("SUBSCRIBE silt.transactions", "every commit adds to it"),
        (
            "ALTER TABLE orders SET ('history.retention' = '1 d');SUBSCRIBE (SELECT * FROM orders FOR SYSTEM_TIME ALL)",
            "expires",
        ),
        ("SELECT * FROM orders /*+ OPTIONS('streaming' = 'perhaps') */", "perhaps"),
        ("SELECT * FROM orders /*+ OPTIONS('streaming' = 'true', 'path' = 'x') */", "has no options"),
        (f"SET 'execution.runtime-mode' = 'batch'; SELECT * FROM orders {STREAMING}", "cannot be streaming"),
        (f"DELETE FROM orders WHERE id IN (SELECT id FROM orders {STREAMING})", "cannot be streaming"),
        (f"INSERT INTO orders SELECT id + 1, region, amount FROM orders {STREAMING}", '"orders"'),
    ],
)
def test_refusals(silt, sql, message):
    done = silt.run(ORDERS + sql)
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.parametrize("hint", ["", "/*+ OPTIONS('streaming' = 'false') */"])
def test_without_the_hint_the_rows_are_sent_once(silt, hint):
    sql = f"{ORDERS}{PRINTED} INSERT INTO printed SELECT id, amount FROM orders {hint}; DELETE FROM orders"
    assert changes(silt, sql) == ["+I[1, 11]"]


@pytest.mark.parametrize(("on_target", "on_source"), [(STREAMING, ""), ("", STREAMING)])
def test_with_the_hint_commits_follow_in_order(silt, on_target, on_source):
    process = silt.start(f"""{ORDERS}{PRINTED}
    INSERT INTO printed {on_target} SELECT id, amount FROM orders {on_source};
    UPDATE orders SET amount = 12;
    UPDATE orders SET region = 'east';
    ALTER TABLE orders ADD COLUMN note STRING FIRST;
    DELETE FROM orders;
    INSERT INTO orders (id, amount) VALUES (9, 9);
    """)
    printed = silt.read_until(process.stdout.fileno(), b"+I[9, 9]\n").decode().splitlines()
    assert printed == ["+I[1, 11]", "-U[1, 11]", "+U[1, 12]", "-D[1, 12]", "+I[9, 9]"]
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0


def test_commits_keep_their_order_across_tables(silt):
    inserts = "".join(f"INSERT INTO {'ab'[n % 3 == 0]} VALUES ({n});" for n in range(300))
    process = silt.start(f"""{PRINTED}
    CREATE TABLE a (id INT); CREATE TABLE b (id INT);
    INSERT INTO printed {STREAMING} SELECT id, 0 FROM (TABLE a UNION ALL TABLE b);
    {inserts}
    """)
    printed = silt.read_until(process.stdout.fileno(), b"+I[299, 0]\n").decode().splitlines()
    assert printed == [f"+I[{n}, 0]" for n in range(300)]
