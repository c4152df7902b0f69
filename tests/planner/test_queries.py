"""What each clause of a query means."""

import pytest

BATCH = "SET 'execution.runtime-mode' = 'batch';"
MINUTES = "TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE)"
NUMBER = "ROW_NUMBER() OVER (PARTITION BY currency ORDER BY ts DESC)"
AS_OF = "FOR SYSTEM_TIME AS OF o.ts AS r ON o.currency = r.currency"


def test_result_names(shop):
    assert shop.columns("SELECT id, id, id + 1, id AS id0, o.* FROM orders o")[:5] == [
        "id",
        "id0",
        "EXPR$2",
        "id00",
        "id1",
    ]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT 1 + 1, 'a'", ["2, a"]),
        ("SELECT 1 WHERE FALSE", []),
        ("VALUES (1, 'a'), (2.5, NULL)", ["1.0, a", "2.5, null"]),
        ("SELECT r.* FROM (SELECT CAST(ROW(1, 2) AS ROW<a INT, b INT>) AS r)", ["1, 2"]),
        ("WITH orders (n) AS (SELECT id FROM orders), b AS (SELECT MAX(n) FROM orders) SELECT * FROM b", ["4"]),
        ("SELECT id FROM orders WHERE amount BETWEEN SYMMETRIC 10 AND 5", ["1", "3"]),
        ("SELECT DISTINCT currency FROM orders", ["EUR", "USD"]),
        ("SELECT COUNT(*) FROM orders", ["4"]),
        ("SELECT id % 2 AS odd, COUNT(*) AS n FROM orders GROUP BY odd HAVING n > 1", ["0, 2", "1, 2"]),
        ("SELECT LOWER(currency) || '!', COUNT(1) FROM orders GROUP BY 1", ["eur!, 3", "usd!, 1"]),
        ("SELECT SUM(20 / amount) FILTER (WHERE amount <> 0) FROM orders", ["7"]),
        (
            "SELECT currency, GROUPING(currency), MAX(currency) FROM orders GROUP BY ROLLUP (currency)",
            ["EUR, 0, EUR", "USD, 0, USD", "null, 1, USD"],
        ),
        (
            "SELECT GROUPING_ID(id, amount), COUNT(*) FROM orders WHERE id = 1 GROUP BY CUBE (id, amount)",
            ["0, 1", "1, 1", "2, 1", "3, 1"],
        ),
        ("SELECT COUNT(*) FROM orders GROUP BY GROUPING SETS ((), ())", ["4", "4"]),
        ("SELECT GROUP_ID(), COUNT(*) FROM orders GROUP BY GROUPING SETS ((), ())", ["0, 4", "1, 4"]),
        (
            "SELECT currency, GROUP_ID() FROM orders GROUP BY GROUPING SETS (currency, (), currency)",
            ["EUR, 0", "EUR, 1", "USD, 0", "USD, 1", "null, 0"],
        ),
        ("SELECT currency FROM orders GROUP BY currency, ROLLUP (currency) HAVING GROUP_ID() = 0", ["EUR", "USD"]),
        (f"SELECT id FROM orders QUALIFY {NUMBER} = 1", ["2", "4"]),
        (f"SELECT id, {NUMBER} AS n FROM orders QUALIFY 2 > n", ["2, 1", "4, 1"]),
        (f"SELECT id FROM (SELECT *, {NUMBER} AS n FROM orders) WHERE amount < 20 AND n <= 1", ["2"]),
        (f"SELECT id FROM (SELECT *, {NUMBER} AS n FROM orders) WHERE id = 1", ["1"]),
        (f"SELECT MINUTE(window_end) FROM {MINUTES}", ["1", "1", "2", "3"]),
        ("SELECT sku FROM stock WHERE sku IN ('a', 'b')", ["b"]),
    ],
)
def test_final_rows(shop, query, rows):
    assert shop.rows(query) == rows
    assert sorted(shop.changes(BATCH + query)) == [f"+I[{row}]" for row in rows]


def test_batch_mode_keeps_equal_rows_apart(shop):
    assert sorted(shop.changes(BATCH + "SELECT units FROM stock")) == ["+I[1]", "+I[7]", "+I[7]"]


def test_a_window_is_found_through_a_subquery_that_reads_its_bounds(shop):
    rows = f"SELECT window_start AS a, window_end AS b, amount FROM {MINUTES} WHERE MINUTE(window_start) < 2"
    assert shop.changes(f"SELECT MINUTE(a), SUM(amount) FROM ({rows}) GROUP BY a, b") == ["+I[0, 10]", "+I[1, 5]"]


def test_window_time_drives_another_window(shop):
    script = f"""
        CREATE VIEW m AS SELECT window_time AS t, COUNT(*) AS n FROM {MINUTES} GROUP BY window_start, window_end, t;
        SELECT SUM(n) FROM TUMBLE(TABLE m, DESCRIPTOR(t), INTERVAL '2' MINUTE) GROUP BY window_start, window_end"""
    assert shop.changes(script) == ["+I[3]", "+I[1]"]


def test_a_filter_on_versions_applies_after_the_choice(shop):
    view = "CREATE VIEW v AS SELECT currency, 8 / rate AS inverse, 'x' AS mark FROM rates WHERE rate <> 0;"
    assert shop.rows(view + f"SELECT id, inverse, mark FROM orders o LEFT JOIN v {AS_OF}") == [
        "1, 4, x",
        "2, 8, x",
        "3, null, null",
        "4, 2, x",
    ]
    assert shop.rows(f"SELECT id FROM orders o JOIN rates {AS_OF} WHERE rate > 0") == ["1", "2", "4"]


def test_a_table_joins_its_own_versions(shop):
    view = f"CREATE VIEW v AS SELECT currency, id FROM orders QUALIFY {NUMBER} = 1;"
    assert shop.rows(view + f"SELECT o.id - r.id FROM orders o JOIN v {AS_OF}") == ["0"] * 4


def test_join_keys_of_unlike_types_meet(shop):
    view = "CREATE VIEW v AS SELECT * FROM rates QUALIFY ROW_NUMBER() OVER (PARTITION BY rate ORDER BY ts DESC) = 1;"
    for key in ("CAST(o.id AS BIGINT)", "o.id * 1.0", "CAST(o.id AS DOUBLE)", "CAST(o.id AS TINYINT)"):
        query = f"SELECT id FROM orders o JOIN v FOR SYSTEM_TIME AS OF o.ts AS r ON r.rate = {key}"
        assert shop.rows(view + query) == ["1", "2", "4"]


def test_a_retraction_takes_back_a_computed_clock(shop):
    assert len(shop.rows("CREATE TABLE t (r AS CURRENT_TIMESTAMP, p AS PROCTIME()) LIKE stock; SELECT * FROM t")) == 3


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT amout FROM orders", ["42703", 'Did you mean "amount"']),
        ("SELECT * FROM ordrs", ["42P01", 'Did you mean "orders"']),
        ("SELECT ordrs.id FROM orders", ['Did you mean "orders"']),
        ("SELECT CONT(*) FROM orders", ['Did you mean "COUNT"']),
        (f"SELECT currency FROM orders o JOIN rates {AS_OF}", ["42702"]),
        ("SELECT id FROM orders WHERE amount", ["BOOLEAN"]),
        ("SELECT id FROM orders WHERE SUM(id) > 1", ["HAVING"]),
        ("SELECT SUM(MAX(id)) FROM orders", ["another aggregate"]),
        ("SELECT id, COUNT(*) FROM orders", ['"id" is neither grouped']),
        ("SELECT COUNT(*) AS n FROM orders GROUP BY n", ["42803"]),
        ("SELECT GROUP_ID(id) FROM orders GROUP BY id", ["no arguments"]),
        ("SELECT GROUPING(id) FROM orders GROUP BY amount", ["42803"]),
        ("SELECT 1 FROM orders o JOIN rates FOR SYSTEM_TIME AS OF o.ts r ON id = rate", ['key column "currency"']),
        ("SELECT 1 FROM orders o JOIN rates FOR SYSTEM_TIME AS OF o.id r ON TRUE", ["not a time attribute"]),
        ("SELECT * FROM TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '0' SECOND)", ["positive"]),
        ("SELECT * FROM TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MONTH)", ["Months"]),
        (BATCH + "CREATE TABLE t (a INT) WITH ('connector' = 'datagen'); SELECT * FROM t", ["never ends"]),
    ],
)
def test_a_wrong_query_is_explained(shop, query, words):
    message = shop.error(query)
    assert [word for word in [*words, "^"] if word not in message] == []


def test_a_clock_as_event_time_of_changes_needs_a_key(shop):
    clock = "CREATE TABLE t (ts AS CURRENT_TIMESTAMP, WATERMARK FOR ts AS ts) LIKE stock"
    assert len(shop.rows(f"{clock}; SELECT * FROM t")) == 3
    (shop.silt.folder / "stock.json").write_text('{"op":"c","after":{"sku":"a","units":1}}\n')
    keyless = f"{clock} (EXCLUDING CONSTRAINTS);"
    assert "PRIMARY KEY" in shop.error(keyless + "SELECT * FROM t")
    assert "PRIMARY KEY" in shop.error(keyless + "SELECT sku FROM t WHERE EXTRACT(SECOND FROM ts) < 30")
    assert shop.rows(keyless + "SELECT sku FROM t") == ["a"]


def test_deduplication_within_windows_is_not_run_as_plain_deduplication(shop):
    query = """
        SELECT id FROM TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE)
        QUALIFY ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY ts DESC) = 1"""
    assert shop.rows(query) == ["2", "3", "4"]
    assert shop.rows("SET 'execution.runtime-mode' = 'batch';" + query) == ["2", "3", "4"]


@pytest.mark.parametrize(
    ("source", "seconds", "counts"),
    [
        (f"SELECT window_time AS ts FROM {MINUTES} GROUP BY window_start, window_end, window_time", 60, ["3"]),
        (f"SELECT o.ts FROM orders o JOIN rates {AS_OF}", 70, ["4"]),
        ("SELECT ts FROM orders ORDER BY ts", 40, ["1", "3"]),
    ],
)
@pytest.mark.parametrize("keys", ["", ", ts IS NULL"])
def test_released_rows_one_gap_apart_share_a_session(shop, source, seconds, counts, keys):
    sessions = f"SESSION(TABLE v, DESCRIPTOR(ts), INTERVAL '{seconds}' SECOND)"
    query = f"CREATE VIEW v AS {source}; SELECT COUNT(*) FROM {sessions} GROUP BY window_start, window_end{keys}"
    assert shop.rows(query) == counts


MATCHES = """SELECT * FROM orders MATCH_RECOGNIZE (
    ORDER BY ts MEASURES A.id AS id, MATCH_ROWTIME() AS ts PATTERN (A) DEFINE A AS TRUE)"""
RUNNING = "SELECT CAST(COUNT(*) OVER (ORDER BY ts) AS INT) AS id, ts FROM orders"
OWN_MINUTES = "TUMBLE(TABLE v, DESCRIPTOR(ts), INTERVAL '1' MINUTE)"


@pytest.mark.parametrize("source", [MATCHES, RUNNING], ids=["match", "over"])
@pytest.mark.parametrize(
    "join",
    [
        f"{OWN_MINUTES} a JOIN {OWN_MINUTES} b ON a.window_start = b.window_start AND a.window_end = b.window_end AND",
        "v a LEFT JOIN v b ON a.ts BETWEEN b.ts AND b.ts + INTERVAL '1' MINUTE AND",
    ],
    ids=["window", "interval"],
)
def test_no_row_is_late_for_a_join_in_batch_mode(shop, source, join):
    query = f"CREATE VIEW v AS {source}; SELECT a.id, b.id FROM {join} a.id = b.id"
    assert shop.rows(BATCH + query) == shop.rows(query) == ["1, 1", "2, 2", "3, 3", "4, 4"]


def test_an_unread_over_still_gives_final_rows_in_batch_mode(shop):
    query = f"""
        WITH latest AS (SELECT currency, ts FROM orders QUALIFY {NUMBER} = 1),
             counted AS (SELECT ts, COUNT(*) OVER (ORDER BY ts) AS n FROM (
                 SELECT o.ts FROM orders o LEFT JOIN latest l ON o.ts = l.ts))
        SELECT o.id FROM counted c JOIN orders o ON c.ts BETWEEN o.ts AND o.ts + INTERVAL '1' SECOND"""
    assert shop.rows(BATCH + query) == ["1", "2", "3", "4"]
