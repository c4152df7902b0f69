"""SHOW, DESCRIBE, ALTER and EXPLAIN ANALYZE."""

import json
import re

import pytest

ORDERS = """
    CREATE TABLE orders (
      id BIGINT, `odd ``name` STRING NOT NULL COMMENT 'it''s odd', ts TIMESTAMP(3), twice AS (id + 0) * 2,
      file STRING METADATA FROM 'file.name' VIRTUAL,
      WATERMARK FOR ts AS ts - INTERVAL '1' SECOND, PRIMARY KEY (id) NOT ENFORCED
    ) COMMENT 'all orders' WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
    CREATE VIEW recent (n, at_time) AS WITH o AS (SELECT * FROM orders) SELECT id, ts FROM o WHERE id > 1;
"""


def rows(silt, sql):
    items = map(json.loads, silt.output(sql, "--output", "jsonl").splitlines())
    return [tuple(item["row"].values()) for item in items if "row" in item]


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("SHOW TABLES", ["orders", "recent"]),
        ("SHOW VIEWS", ["recent"]),
        ("SHOW TABLES NOT LIKE 'o%'", ["recent"]),
        ("SHOW TABLES ILIKE 'O%'", ["orders"]),
        ("CREATE DATABASE a; SHOW DATABASES; SHOW TABLES FROM a", ["a", "public"]),
        ("CREATE DATABASE a; USE a; SHOW CURRENT DATABASE; SHOW CURRENT CATALOG", ["a", "default_catalog"]),
        ("SHOW FUNCTIONS LIKE 'ROW_NUM%'; SHOW FULL FUNCTIONS ILIKE 'upper'", ["ROW_NUMBER", "UPPER"]),
        ("CREATE FUNCTION twice(x INT) RETURNS INT AS 'x * 2'; SHOW USER FUNCTIONS", ["twice"]),
        ("SHOW COLUMNS FROM orders LIKE 't%'", ["ts", "twice"]),
        ("ALTER TABLE orders RENAME TO sales; ALTER VIEW recent RENAME TO r; SHOW TABLES", ["r", "sales"]),
        ("ALTER TABLE IF EXISTS none RENAME TO x; SHOW JOBS", []),
        ("ALTER VIEW recent AS SELECT twice FROM orders; DESCRIBE recent", ["twice"]),
        (
            """ALTER TABLE orders ADD (a INT FIRST, b INT AFTER id); ALTER TABLE orders DROP (twice, file);
               ALTER TABLE orders RENAME a TO c; ALTER TABLE orders MODIFY b STRING AFTER ts; DESC orders""",
            ["c", "id", "odd `name", "ts", "b"],
        ),
    ],
)
def test_names(silt, statement, names):
    assert [row[0] for row in rows(silt, ORDERS + statement)] == names


def test_describe(silt):
    assert rows(silt, ORDERS + "DESCRIBE orders") == [
        ("id", "BIGINT", False, "PRI(id)", None, None, None),
        ("odd `name", "STRING", False, None, None, None, "it's odd"),
        ("ts", "TIMESTAMP(3) *ROWTIME*", True, None, None, "ts - INTERVAL '1' SECOND", None),
        ("twice", "BIGINT", True, None, "AS (id + 0) * 2", None, None),
        ("file", "STRING", True, None, "METADATA FROM 'file.name' VIRTUAL", None, None),
    ]


def test_show_create_makes_the_same_relations_again(silt):
    show = "SHOW CREATE TABLE orders; SHOW CREATE VIEW recent; DESCRIBE recent"
    first = rows(silt, ORDERS + show)
    assert rows(silt, f"{first[0][0]}; {first[1][0]}; {show}") == first
    assert silt.output(ORDERS + "SHOW CREATE TABLE orders") == first[0][0] + "\n"


def test_altered_options_take_effect(silt):
    (silt.folder / "other.csv").write_text("2;x;2026-10-03\n")
    script = "ALTER TABLE orders SET ('path' = 'other.csv', 'csv.field-delimiter' = ';'); SELECT n FROM recent"
    assert rows(silt, ORDERS + script) == [(2,)]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("ALTER TABLE orders DROP id", 'cannot be altered so: table "orders" has no column "id"'),
        ("ALTER TABLE orders ADD ts INT", "declared twice"),
        ("ALTER TABLE orders ADD PRIMARY KEY (ts) NOT ENFORCED", "already has a primary key"),
        ("ALTER TABLE orders DROP WATERMARK; ALTER TABLE orders DROP WATERMARK", "has no watermark"),
        ("ALTER TABLE orders RESET ('path')", "path"),
        ("ALTER TABLE orders RENAME TO recent", "already exists"),
        ("ALTER TABLE recent RENAME TO x", "Use ALTER VIEW"),
        ("ALTER VIEW recent AS SELECT * FROM recent", "recent"),
        ("DESCRIBE order", 'Did you mean "orders"'),
    ],
)
def test_faults(silt, statement, words):
    done = silt.run(ORDERS + statement)
    assert done.returncode == 1
    assert words in done.stderr


def test_explain_analyze_counts_each_operator_s_rows(silt):
    (silt.folder / "orders.csv").write_text("1,a,2026-10-03\n2,b,2026-10-05\n3,c,2026-10-04\n4,d,2026-10-05\n")
    done = silt.run(
        ORDERS
        + """EXPLAIN ANALYZE SELECT window_start, COUNT(*)
             FROM TABLE(TUMBLE(TABLE recent, DESCRIPTOR(at_time), INTERVAL '1' HOUR))
             GROUP BY window_start, window_end"""
    )
    assert re.search(r"WindowAggregate.*\[in=3, out=1, time=[\d.]+ ms, state=\d+ KB.*late=1\]", done.stdout)
    assert re.search(r"Scan.*\[read=4, out=3, time=[\d.]+ ms, watermark=2026-10-04 23:59:59.000\]", done.stdout)
