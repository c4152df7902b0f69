"""Materialized views over stored tables: defining, reading, replacing and dropping them."""

import pytest

SALES = """
CREATE TABLE sales (id INT PRIMARY KEY, region STRING, amount INT) WITH SYSTEM VERSIONING;
INSERT INTO sales VALUES (1, 'north', 10), (2, 'north', 5), (3, 'south', 7);
"""
TOTALS = """
CREATE MATERIALIZED VIEW totals WITH SYSTEM VERSIONING AS
SELECT region, SUM(amount) AS total FROM sales GROUP BY region;
"""


def rows(silt, sql, *options):
    return [line[3:-1] for line in silt.output(sql, "--output", "changelog", *options).splitlines()]


def failure(silt, sql, *options):
    done = silt.run(sql, *options)
    assert done.returncode == 1, done.stdout
    return done.stderr


def test_only_net_changes_make_versions(silt):
    sql = """
    UPDATE sales SET amount = 15 - amount WHERE region = 'north';
    UPDATE sales SET amount = 8 WHERE id = 3;
    REFRESH MATERIALIZED VIEW totals;
    SELECT region, total, ROW_START_TXN, ROW_END_TXN FROM totals FOR SYSTEM_TIME ALL ORDER BY 1, 3
    """
    assert rows(silt, SALES + TOTALS + sql) == ["north, 15, 3, null", "south, 7, 3, 5", "south, 8, 5, null"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT region FROM sales",
        "SELECT id, amount FROM sales WHERE amount > 6",
        "SELECT COUNT(*), MIN(amount) FROM sales WHERE region = 'west'",
        "SELECT region, MAX(amount) FROM sales GROUP BY region HAVING COUNT(*) > 1",
        "SELECT DISTINCT amount > 6 FROM sales",
        "SELECT CAST(amount - 7 AS DOUBLE) * (id - 2) FROM sales",
        "SELECT ARRAY[region], MAP['a', amount] FROM sales",
        "SELECT id FROM sales ORDER BY amount DESC, id LIMIT 2",
        "SELECT amount FROM sales ORDER BY amount",
        "SELECT a.id, b.id FROM sales a FULL JOIN sales b ON a.amount = b.amount + 2",
        "SELECT region FROM sales UNION ALL SELECT 'constant'",
        "SELECT region FROM sales EXCEPT ALL SELECT region FROM sales WHERE amount > 6",
        "SELECT id, amount - (SELECT MIN(amount) FROM sales) FROM sales",
        "SELECT id FROM sales WHERE amount NOT IN (SELECT id FROM sales)",
        "SELECT id, RANK() OVER (PARTITION BY region ORDER BY amount) FROM sales",
        "SELECT region, SUM(amount) FROM sales GROUP BY ROLLUP (region)",
        "SELECT id, ROW_START_TXN FROM sales",
        "SELECT id, amount, ROW_END_TXN FROM sales FOR SYSTEM_TIME ALL",
        "SELECT 1, 'one'",
        "SELECT id, NULL FROM sales",
    ],
)
def test_a_view_equals_its_query_across_restarts(silt, query):
    writes = [
        "INSERT INTO sales VALUES (4, 'west', 7), (5, NULL, 7), (6, NULL, NULL)",
        "UPDATE sales SET region = 'south', amount = amount + 2 WHERE id < 3",
        "DELETE FROM sales WHERE amount = 7",
        "FLASHBACK TABLE sales TO TRANSACTION 4",
        "DELETE FROM sales",
    ]
    silt.output(f"{SALES} CREATE MATERIALIZED VIEW v AS {query}", "--data", "db")
    for write in writes:
        found = rows(silt, f"{write}; SELECT * FROM v; SELECT 'and'; {query}", "--data", "db")
        middle = found.index("and")
        assert sorted(found[:middle]) == sorted(found[middle + 1 :]), write


def test_views_on_views_change_in_one_commit(silt):
    sql = """
    CREATE MATERIALIZED VIEW best WITH SYSTEM VERSIONING AS SELECT MAX(total) AS top FROM totals;
    INSERT INTO sales VALUES (4, 'south', 20);
    SELECT top, ROW_START_TXN = (SELECT MAX(ROW_START_TXN) FROM sales) FROM best
    """
    assert rows(silt, SALES + TOTALS + sql) == ["27, true"]


def test_a_transaction_reads_its_own_writes_through_views(silt):
    sql = """
    CREATE MATERIALIZED VIEW best AS SELECT MAX(total) FROM totals;
    BEGIN;
    INSERT INTO sales VALUES (4, 'south', 20);
    SELECT * FROM best;
    CREATE MATERIALIZED VIEW regions AS SELECT COUNT(*) FROM totals;
    SELECT * FROM regions;
    ROLLBACK;
    SELECT * FROM best
    """
    assert rows(silt, SALES + TOTALS + sql) == ["27", "2", "15"]


def test_a_table_its_rows_and_its_views_can_be_made_in_one_transaction(silt):
    sql = f"BEGIN; {SALES} {TOTALS} DELETE FROM sales WHERE id = 1; COMMIT; INSERT INTO sales VALUES (9, 'north', 1);"
    assert rows(silt, sql + "SELECT * FROM totals") == ["north, 6", "south, 7"]


def test_a_failing_view_fails_the_write_and_leaves_the_others_right(silt):
    ratios = "CREATE MATERIALIZED VIEW ratios AS SELECT 100 / amount FROM sales;"
    silt.output(SALES + TOTALS + ratios, "--data", "db")
    message = failure(silt, "INSERT INTO sales VALUES (4, 'south', 1), (5, 'south', 0)", "--data", "db")
    assert '"ratios"' in message and "division by zero" in message
    sql = "INSERT INTO sales VALUES (4, 'south', 2); SELECT * FROM totals"
    assert rows(silt, sql, "--data", "db") == ["north, 15", "south, 9"]


def test_a_primary_key_is_checked(silt):
    view = "CREATE MATERIALIZED VIEW v (PRIMARY KEY (amount)) AS SELECT amount, region FROM sales;"
    swap = "UPDATE sales SET amount = 17 - amount WHERE id <> 2; SELECT * FROM v"
    assert rows(silt, SALES + view + swap) == ["5, north", "7, north", "10, south"]
    assert "duplicate key (amount)=(5)" in failure(silt, SALES + view + "INSERT INTO sales VALUES (4, 'west', 5)")
    assert "is NULL" in failure(silt, SALES + view + "INSERT INTO sales VALUES (4, 'west', NULL)")


def test_changes_and_diff_read_a_view(silt):
    sql = "UPDATE sales SET amount = 8 WHERE id = 3; INSERT INTO sales VALUES (4, 'west', 1);"
    changes = rows(silt, SALES + TOTALS + sql + "SELECT * FROM CHANGES(TABLE totals, 3, 5)")
    assert len(changes) == 3 and "south, 7" in changes[0] and "south, 8" in changes[1] and "west, 1" in changes[2]
    assert len(rows(silt, SALES + TOTALS + sql + "SELECT * FROM DIFF(TABLE totals, 3, 5)")) == 3


def test_before_its_own_history_a_view_is_its_query(silt):
    sql = f"""{SALES} UPDATE sales SET amount = 1; {TOTALS}
    CREATE MATERIALIZED VIEW plain AS SELECT SUM(total) FROM totals;
    SELECT * FROM totals FOR SYSTEM_TIME AS OF TRANSACTION 2 ORDER BY region;
    SELECT * FROM plain FOR SYSTEM_TIME AS OF TRANSACTION 2;
    SELECT * FROM plain FOR SYSTEM_TIME AS OF TRANSACTION 4
    """
    assert rows(silt, sql) == ["north, 15", "south, 7", "22", "3"]


def test_a_view_cannot_answer_for_a_table_without_history(silt):
    sql = """CREATE TABLE t (x INT); CREATE MATERIALIZED VIEW v AS SELECT x FROM t;
    SELECT * FROM v FOR SYSTEM_TIME AS OF TRANSACTION 2"""
    assert 'table "t" keeps no history' in failure(silt, sql)


def test_valid_time_passes_through_a_view(silt):
    sql = """
    CREATE TABLE rates (rate INT, since DATE, until DATE, PERIOD FOR valid (since, until));
    INSERT INTO rates VALUES (1, '2026-01-01', '2026-02-01'), (2, '2026-02-01', '2026-03-01');
    CREATE MATERIALIZED VIEW v WITH SYSTEM VERSIONING AS SELECT SUM(rate) FROM rates;
    SELECT * FROM v;
    SELECT * FROM v FOR VALID_TIME AS OF DATE '2026-01-15';
    SET silt.as_of = '2026-02-15';
    SELECT * FROM v
    """
    assert rows(silt, sql) == ["3", "1", "2"]


@pytest.mark.parametrize(
    ("before", "after", "versions"),
    [
        ("id FROM sales", "id FROM sales WHERE id > 1", ["1, 3, 4", "2, 3, null", "3, 3, null"]),
        ("id, amount FROM sales WHERE id = 1", "id FROM sales WHERE id = 1", ["1, 3, null"]),
        ("id FROM sales WHERE id = 1", "id, amount FROM sales WHERE id = 1", ["1, 10, 4, null", "1, null, 3, 4"]),
        ("id, region FROM sales", "region FROM sales", ["north, 3, null", "north, 3, null", "south, 3, null"]),
        ("region FROM sales", "DISTINCT region FROM sales", ["north, 3, 4", "north, 3, null", "south, 3, null"]),
        (
            "SUM(amount) AS n FROM sales",
            "AVG(amount * 1e0) + 0 * 1 - AVG(amount * 1e0) AS n FROM sales",
            ["0.0, 4, null", "22.0, 3, 4"],
        ),
    ],
)
def test_replacing_a_view_keeps_its_history_and_commits_the_difference(silt, before, after, versions):
    sql = f"""{SALES}
    CREATE MATERIALIZED VIEW v WITH SYSTEM VERSIONING AS SELECT {before};
    CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT {after}"""
    silt.output(sql, "--data", "db")
    history = "SELECT *, ROW_START_TXN, ROW_END_TXN FROM v FOR SYSTEM_TIME ALL"
    assert sorted(rows(silt, history, "--data", "db")) == versions
    write = "DELETE FROM sales WHERE id = 2; INSERT INTO sales VALUES (4, 'south', 1); COMPACT;"
    assert sorted(rows(silt, write + "SELECT * FROM v", "--data", "db")) == sorted(
        rows(silt, f"SELECT {after}", "--data", "db")
    )


def test_views_follow_what_they_use_when_that_is_replaced(silt):
    sql = """
    CREATE FUNCTION fee(x INT) RETURNS INT AS 'x + 1' LANGUAGE SQL;
    CREATE VIEW charged AS SELECT id, fee(amount) AS due FROM sales;
    CREATE MATERIALIZED VIEW dues AS SELECT * FROM charged;
    CREATE MATERIALIZED VIEW owed AS SELECT SUM(due) FROM dues;
    CREATE OR REPLACE FUNCTION fee(x INT) RETURNS INT AS 'x * 2' LANGUAGE SQL;
    SELECT * FROM owed;
    CREATE OR REPLACE VIEW charged AS SELECT id, region, fee(amount) AS due FROM sales WHERE id > 1;
    SELECT * FROM owed;
    CREATE OR REPLACE MATERIALIZED VIEW dues AS SELECT amount AS due FROM sales;
    INSERT INTO sales VALUES (4, 'west', 100);
    SELECT * FROM owed
    """
    assert rows(silt, SALES + sql) == ["44", "24", "122"]


def test_a_star_keeps_its_columns_when_the_table_is_altered(silt):
    sql = """
    CREATE MATERIALIZED VIEW v AS SELECT * FROM sales WHERE id > 2;
    ALTER TABLE sales ADD COLUMN note STRING;
    ALTER TABLE sales MODIFY amount DECIMAL(6, 1);
    INSERT INTO sales VALUES (4, 'west', 1.5, 'new');
    SELECT * FROM v
    """
    assert rows(silt, SALES + sql) == ["3, south, 7.0", "4, west, 1.5"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("DROP TABLE sales", 'would break materialized view "totals"'),
        ("ALTER TABLE sales DROP COLUMN amount", 'would break materialized view "totals"'),
        ("ALTER TABLE sales RENAME TO sold", 'would break materialized view "totals"'),
        ("CREATE OR REPLACE TABLE sales (id INT)", 'would break materialized view "totals"'),
        ("CREATE VIEW p AS SELECT * FROM totals; DROP MATERIALIZED VIEW totals", 'would break view "p"'),
        ("CREATE VIEW p AS SELECT 1 AS x; CREATE MATERIALIZED VIEW v AS SELECT x FROM p; DROP VIEW p", '"v"'),
        ("DROP TABLE totals", "DROP MATERIALIZED VIEW"),
        ("DROP MATERIALIZED VIEW sales", "DROP TABLE"),
        ("INSERT INTO totals VALUES ('west', 1)", "cannot be written to"),
        ("UPDATE totals SET total = 0", "cannot be written to"),
        ("DELETE FROM totals", "cannot be written to"),
        ("TRUNCATE TABLE totals", "cannot be written to"),
        ("FLASHBACK TABLE totals TO TRANSACTION 3", "cannot be written to"),
        ("ALTER TABLE totals ADD COLUMN x INT", "can only be renamed"),
        ("CREATE INDEX by_total ON totals (total)", "totals"),
        ("CREATE OR REPLACE TABLE totals (x INT)", "already exists"),
        ("CREATE MATERIALIZED VIEW totals AS SELECT 1", "already exists"),
        ("CREATE MATERIALIZED VIEW sales AS SELECT 1", "already exists"),
        ("CREATE OR REPLACE MATERIALIZED VIEW totals AS SELECT * FROM totals", "refers to itself"),
        ("CREATE MATERIALIZED VIEW v AS SELECT id, RAND() FROM sales", "a clock or a random function"),
        ("CREATE MATERIALIZED VIEW v AS SELECT CURRENT_DATE", "a clock or a random function"),
        ("CREATE MATERIALIZED VIEW v AS SELECT * FROM sales WHERE ROW_START > NOW()", "a clock or a random function"),
        ("CREATE MATERIALIZED VIEW v AS SELECT * FROM silt.transactions", "Silt's own"),
        ("CREATE TEMPORARY TABLE t (x INT); CREATE MATERIALIZED VIEW v AS SELECT x FROM t", "temporary"),
        ("CREATE MATERIALIZED VIEW v (PRIMARY KEY (nope)) AS SELECT id FROM sales", '"nope"'),
        ("CREATE MATERIALIZED VIEW v WITH ('format' = 'csv') AS SELECT id FROM sales", 'no option "format"'),
        ("CREATE MATERIALIZED VIEW v FRESHNESS = INTERVAL '0' SECOND AS SELECT 1", "above zero"),
        ("REFRESH MATERIALIZED VIEW sales", "not a materialized view"),
    ],
)
def test_refusals(silt, sql, message):
    assert message in failure(silt, SALES + TOTALS + sql)


def test_cascade_drops_every_view_above(silt):
    sql = """
    CREATE VIEW p AS SELECT * FROM totals;
    CREATE MATERIALIZED VIEW q AS SELECT * FROM p;
    CREATE MATERIALIZED VIEW other AS SELECT 1;
    DROP TABLE sales CASCADE;
    SHOW TABLES
    """
    assert rows(silt, SALES + TOTALS + sql) == ["other"]


def test_a_temporary_table_does_not_change_what_a_view_reads(silt):
    sql = """
    BEGIN;
    INSERT INTO sales VALUES (4, 'west', 1);
    CREATE TEMPORARY TABLE sales (region STRING, amount INT);
    SELECT COUNT(*) FROM totals;
    COMMIT;
    SELECT COUNT(*) FROM totals
    """
    assert rows(silt, SALES + TOTALS + sql) == ["3", "3"]


def test_a_script_can_repeat_its_definitions(silt):
    silt.output(SALES, "--data", "db")
    script = f"""{TOTALS}
    CREATE TABLE f (x INT) WITH ('connector' = 'filesystem', 'path' = 'f.csv', 'format' = 'csv');
    CREATE VIEW p AS SELECT * FROM totals;
    SELECT MAX(txn) FROM silt.transactions"""
    assert rows(silt, script, "--data", "db") == rows(silt, script, "--data", "db")
    assert "already exists" in failure(silt, script.replace("f.csv", "g.csv"), "--data", "db")


def test_a_view_is_shown_described_explained_and_renamed(silt):
    create = """CREATE MATERIALIZED TABLE v (place, total, PRIMARY KEY (place) NOT ENFORCED) WITH SYSTEM VERSIONING
    COMMENT 'by region' WITH ('history.retention' = '30 d') FRESHNESS = INTERVAL '90' SECOND
    AS SELECT region, SUM(amount) FROM sales GROUP BY region;"""
    silt.output(SALES + create + "ALTER MATERIALIZED VIEW v RENAME TO w", "--data", "db")
    assert rows(silt, "SHOW MATERIALIZED VIEWS", "--data", "db") == ["w"]
    assert rows(silt, "DESCRIBE w", "--data", "db")[0] == "place, STRING, false, PRI(place), null, null"
    shown = silt.output("SHOW CREATE MATERIALIZED VIEW w", "--data", "db")
    assert "'30 d'" in shown and "'90' SECOND" in shown and "by region" in shown
    assert silt.output(shown, "--data", "db") == ""
    assert "GroupAggregate" in silt.output("EXPLAIN " + create, "--data", "db")
    assert rows(silt, "DELETE FROM sales WHERE id = 1; SELECT * FROM w", "--data", "db") == ["north, 5", "south, 7"]


def test_a_hundred_views_on_one_table(silt):
    views = "".join(
        f"CREATE MATERIALIZED VIEW v{n} AS SELECT SUM(amount + {n}) AS total FROM sales;" for n in range(100)
    )
    sql = "INSERT INTO sales VALUES (4, 'west', 1); SELECT * FROM v0; SELECT * FROM v99"
    assert rows(silt, SALES + views + sql, "--data", "db") == ["23", "419"]
