"""The catalog, and the statements that define and write tables."""

import pytest

PRINT = "WITH ('connector' = 'print')"


def test_an_exact_name_wins_and_any_case_will_do_otherwise(shop):
    views = "CREATE VIEW v AS SELECT 1 AS a, 2 AS A, 3 AS Été; CREATE VIEW V AS SELECT 4 AS a;"
    assert shop.rows(views + "SELECT a, A, été FROM v") == ["1, 2, 3"]
    assert shop.rows(views + "SELECT A FROM V") == ["4"]
    assert shop.columns("SELECT ID FROM ORDERS") == ["id"]


def test_a_temporary_view_hides_a_table_until_it_is_dropped(shop):
    script = "CREATE TEMPORARY VIEW orders AS SELECT 9 AS id; SELECT id FROM orders; DROP TEMPORARY VIEW orders;"
    assert shop.changes(script + "SELECT id FROM orders WHERE id = 1") == ["+I[9]", "+I[1]"]


def test_a_view_keeps_its_zone_and_its_schema(shop):
    script = """
        SET 'table.local-time-zone' = 'Asia/Shanghai';
        CREATE VIEW v AS SELECT CAST(TO_TIMESTAMP_LTZ(id - 1, 0) AS TIMESTAMP(0)) AS t FROM orders WHERE id = 1;
        SET 'table.local-time-zone' = 'UTC';
        CREATE SCHEMA other; USE other; CREATE VIEW orders AS SELECT 0 AS id;
        SELECT HOUR(public.v.t) FROM default_catalog.default_database.v"""
    assert shop.rows(script) == ["8"]


def test_like_inherits_and_overwrites(shop):
    script = """
        CREATE TABLE a (twice AS amount * 2) LIKE orders;
        CREATE TABLE b (twice AS amount * 3) LIKE a (OVERWRITING GENERATED);
        DROP TABLE a;
        SELECT twice FROM b WHERE id = 1"""
    assert shop.rows(script) == ["30"]


def test_insert_skips_computed_columns_and_fills_unlisted_ones(shop):
    script = f"CREATE TABLE t (a BIGINT, c AS a + 1, b STRING, d DECIMAL(4, 1)) {PRINT};"
    assert shop.changes(script + "INSERT INTO t (d, a) VALUES (1.25, 7)") == ["+I[7, null, 1.3]"]


def test_create_table_as_writes_and_defines(shop):
    create = f"CREATE TABLE IF NOT EXISTS t (note STRING) {PRINT} AS SELECT id, ROW(id) AS r FROM orders WHERE id = 2;"
    assert shop.changes(create + create + "INSERT INTO t (id) VALUES (5)") == [
        "+I[null, 2, +I[2]]",
        "+I[null, 5, null]",
    ]


def test_a_hint_changes_options_for_one_use(shop):
    (shop.silt.folder / "more.csv").write_text("9,EUR,1,2026-01-01 00:00:00\n")
    assert shop.rows("SELECT id FROM orders /*+ OPTIONS('path' = 'more.csv') */") == ["9"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("CREATE TABLE t (a INT) WITH ('path' = 'a.csv')", ["42P16", "no connector"]),
        ("CREATE TABLE t (a INT) WITH ('conector' = 'print')", ['Did you mean "connector"']),
        ("CREATE VIEW orders AS SELECT 1", ["42P07"]),
        (f"CREATE TABLE t (a INT, a INT) {PRINT}", ["42701"]),
        (f"CREATE TABLE t (a INT, b AS a, c AS b) {PRINT}", ["only physical and metadata"]),
        (f"CREATE TABLE t (a INT, b AS a, PRIMARY KEY (b) NOT ENFORCED) {PRINT}", ["not physical"]),
        (f"CREATE TABLE t (a TIMESTAMP(6), WATERMARK FOR a AS a) {PRINT}", ["TIMESTAMP(6)", "0 to 3"]),
        ("CREATE TABLE t (m INT METADATA) LIKE orders", ['no metadata "m"']),
        ("CREATE TABLE t (id INT) LIKE orders", ['already has column "id"']),
        ("CREATE TABLE t LIKE orders (EXCLUDING OPTIONS)", ["no connector", "watermark"]),
        ("CREATE VIEW v (a) AS SELECT 1, 2", ["2 columns"]),
        ("DROP VIEW orders", ["DROP TABLE"]),
        ("CREATE SCHEMA s; CREATE VIEW s.v AS SELECT 1; DROP SCHEMA s", ["CASCADE"]),
        ("CREATE VIEW a AS SELECT 1; CREATE VIEW b AS SELECT * FROM a; DROP VIEW a; SELECT * FROM b", ['"a"']),
        (
            "CREATE VIEW a AS SELECT * FROM orders; CREATE TEMPORARY VIEW orders AS SELECT * FROM a; SELECT * FROM a",
            ["refers to itself"],
        ),
        (f"CREATE TABLE t (a INT) {PRINT}; SELECT * FROM t", ["cannot be read"]),
        (f"CREATE TABLE t (a INT) {PRINT}; INSERT INTO t SELECT 1, 2", ["2 columns"]),
        (f"CREATE TABLE t (a INT) {PRINT}; INSERT INTO t SELECT currency FROM orders", ['column "a" of table "t"']),
        (f"CREATE TABLE t (a INT NOT NULL) {PRINT}; INSERT INTO t SELECT NULLIF(id, 1) FROM orders", ["23502"]),
    ],
)
def test_a_wrong_statement_is_explained(shop, script, words):
    message = shop.error(script)
    assert [word for word in words if word not in message] == []
