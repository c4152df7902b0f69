"""Rewrites save work, change no answer, and take little time."""

import random
import sqlite3

import pytest

HOLE = "CREATE TABLE hole (k STRING, n BIGINT) WITH ('connector' = 'blackhole');"
COUNTS = "SELECT currency, COUNT(*) AS n FROM orders GROUP BY currency"


def test_filters_and_columns_reach_the_scan_through_views(shop):
    script = """
        CREATE VIEW v AS SELECT currency AS c, COUNT(*) AS n, SUM(amount) AS s FROM orders GROUP BY currency;
        EXPLAIN SELECT n FROM v WHERE c = 'EUR'"""
    plan = shop.text(script)
    assert "read=[currency], where=[currency = 'EUR']" in plan
    assert "amount" not in plan


def test_costly_values_and_clocks_are_computed_once(shop):
    assert (
        shop.text("EXPLAIN SELECT u, u FROM (SELECT UPPER(currency) AS u FROM orders) WHERE u > 'A'").count("UPPER")
        == 1
    )
    assert shop.text("EXPLAIN SELECT t, t FROM (SELECT PROCTIME() AS t FROM orders)").count("PROCTIME") == 1
    assert "PROCTIME" not in shop.text("EXPLAIN SELECT id FROM (SELECT id, PROCTIME() AS t FROM orders)")


@pytest.mark.parametrize(
    "rows",
    [
        "SELECT amount FROM orders WHERE amount <> 0",
        "SELECT amount FROM orders GROUP BY amount HAVING MAX(amount) > 0",
        "SELECT amount FROM (SELECT amount, ABS(amount) AS a FROM orders) WHERE a * a > 0",
    ],
)
def test_a_condition_that_can_fail_sees_no_new_rows(shop, rows):
    assert shop.rows(f"SELECT amount FROM ({rows}) WHERE 20 / amount = 2") == ["10"]


def test_update_before_and_folding_follow_the_consumer(shop):
    printed = shop.text(f"EXPLAIN CHANGELOG_MODE {COUNTS}")
    assert "changes=[+I, -U, +U], upsert key=[currency]" in printed
    assert "folded" not in printed
    assert "folded, changes=[+I, +U]" in shop.text(f"{HOLE} EXPLAIN CHANGELOG_MODE INSERT INTO hole {COUNTS}")
    nested = f"INSERT INTO hole SELECT 'all', SUM(n) FROM ({COUNTS})"
    assert "folded, changes=[+I, -U, +U]" in shop.text(f"{HOLE} EXPLAIN CHANGELOG_MODE {nested}")


def test_blackhole_gets_every_column_computed(shop):
    assert "22012" in shop.error(HOLE + "INSERT INTO hole SELECT currency, 1 / amount FROM orders")


def test_versions_of_a_change_source_are_not_normalized(shop):
    script = """
        CREATE TABLE v (ts TIMESTAMP(3), WATERMARK FOR ts AS ts) LIKE stock;
        EXPLAIN SELECT units FROM orders o JOIN v FOR SYSTEM_TIME AS OF o.ts ON sku = currency"""
    plan = shop.text(script)
    assert "Upserts" in plan
    assert "Normalize" not in plan


def test_views_that_each_read_the_last_twice_are_shared(shop):
    script = "CREATE VIEW v0 AS SELECT currency, amount, ts FROM orders;"
    for i in range(40):
        script += f"""
            CREATE VIEW v{i + 1} AS SELECT a.currency, a.amount + b.amount AS amount, a.ts FROM v{i} a
            JOIN (SELECT * FROM v{i} QUALIFY ROW_NUMBER() OVER (PARTITION BY currency ORDER BY ts DESC) = 1)
            FOR SYSTEM_TIME AS OF a.ts AS b ON a.currency = b.currency;"""
    assert shop.text(script + "EXPLAIN SELECT * FROM v40").count("Scan") == 1


def test_large_statements_are_planned(shop):
    doubling = "".join(f"CREATE VIEW v{i + 1} AS SELECT x + x - x AS x FROM v{i};" for i in range(200))
    assert shop.rows(f"CREATE VIEW v0 AS SELECT id AS x FROM orders; {doubling} SELECT MAX(x) FROM v200") == ["4"]
    wide = ", ".join(f"id + {i} AS c{i}" for i in range(1000))
    names = ", ".join(f"c{i}" for i in range(1000))
    assert len(shop.rows(f"SELECT {names} FROM (SELECT {wide} FROM orders) GROUP BY {names}")) == 4
    assert shop.rows(f"SELECT id FROM orders WHERE id IN ({', '.join(map(str, range(4, 10004)))})") == ["4"]


@pytest.mark.parametrize(
    "script",
    [
        "CREATE VIEW v0 AS SELECT 1;" + "".join(f"CREATE VIEW v{i + 1} AS SELECT * FROM v{i};" for i in range(600)),
        "SELECT " + "(" * 60 + "(id > 0)" + " BETWEEN FALSE AND TRUE)" * 60 + " FROM orders",
        "SELECT " + ", ".join(["*"] * 2000) + " FROM orders",
        "SELECT 1 FROM orders GROUP BY CUBE (" + ", ".join(f"id + {i}" for i in range(70)) + ")",
    ],
    ids=["views", "between", "columns", "cube"],
)
def test_what_is_too_large_is_refused(shop, script):
    assert "54000" in shop.error(script)


def random_query(rng, depth):
    """Always has the columns a, b and c."""
    if depth == 0:
        return "SELECT a, b, c FROM t"
    source = random_query(rng, depth - 1)
    x, y, z = rng.sample("abc", 3)
    n = rng.randrange(4)
    test = rng.choice(
        [f"{x} > {n}", f"{x} <> {y} AND {z} < 4", f"{x} IS NULL OR {y} = {n}", f"{x} <> 0 AND 6 / {x} > 1"]
    )
    value = rng.choice([y, str(n), f"{y} + {z}", f"CASE WHEN {y} > {n} THEN {z} END"])
    return rng.choice(
        [
            f"SELECT {x} AS a, {value} AS b, {z} AS c FROM ({source})",
            f"SELECT {z} AS a, {value} AS b, {x} AS c FROM ({source}) WHERE {test}",
            f"SELECT DISTINCT {x} AS a, {value} AS b, 1 AS c FROM ({source})",
            f"SELECT SUM({value}) AS a, s.{x} AS b, COUNT(*) AS c FROM ({source}) s GROUP BY s.{x}",
            f"SELECT s.{y} AS a, MIN({z}) AS b, s.{x} AS c FROM ({source}) s GROUP BY s.{x}, s.{y} HAVING s.{x} <> {n}",
        ]
    )


@pytest.mark.parametrize("seed", range(60))
def test_random_queries_agree_with_sqlite(shop, seed):
    rng = random.Random(seed)
    values = ", ".join(f"({', '.join(rng.choice(['NULL', *'01234']) for _ in 'abc')})" for _ in range(30))
    query = f"WITH t (a, b, c) AS (VALUES {values}) {random_query(rng, rng.randint(2, 6))}"
    answer = sqlite3.connect(":memory:").execute(query)
    expected = sorted(", ".join("null" if value is None else str(value) for value in row) for row in answer)
    assert shop.rows(query) == expected
    assert shop.rows("SET 'execution.runtime-mode' = 'batch';" + query) == expected


LATEST = "CREATE VIEW latest AS SELECT * FROM orders QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY ts DESC) = 1;"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT window_start, SUM(amount) FROM TUMBLE(TABLE latest, DESCRIPTOR(ts), INTERVAL '1' MINUTE)"
        " GROUP BY window_start, window_end",
        "SELECT id, rate FROM latest o JOIN rates FOR SYSTEM_TIME AS OF o.ts r ON o.currency = r.currency",
        "SELECT LAST_VALUE(n) FROM (SELECT currency, SUM(amount) AS n FROM orders GROUP BY currency)",
    ],
)
def test_mini_batch_leaves_the_same_rows(shop, query):
    rows = shop.rows(LATEST + query)
    assert rows
    assert shop.rows("SET 'table.exec.mini-batch.enabled' = 'true';" + LATEST + query) == rows
