"""Keys, indexes, bounds and the ways to join must all give the rows that plain evaluation does."""

import random
import sqlite3

import pytest
from reading_support import check_all, results, rows, values

# For each type, a value of the column from a number, and values of other types to compare it with.
COLUMNS = {
    "INT": ("n", ["{n}", "{n}.0", "{n}.5", "{n}e0", "{n}.25e0", "'{n}'", "{n}000000000000000000000", "NULL"]),
    "DECIMAL(9, 2)": ("n / 4.0", ["{n}", "{n}.25", "{n}.251", "{n}.5e0", "CAST({n} AS DECIMAL(38, 30))"]),
    "DECIMAL(30, 1)": ("n * 0.5", ["{n}", "{n}.5", "{n}.55", "{n}e0"]),
    "DOUBLE": ("n * 0.5", ["{n}", "{n}.5", "-0e0", "CAST('NaN' AS DOUBLE)"]),
    "VARCHAR(30)": ("'a long enough prefix ' || CAST(n AS STRING)", ["'a long enough prefix {n}'", "'a'"]),
    "DATE": (
        "TIMESTAMPADD(DAY, n, DATE '2024-01-01')",
        ["DATE '2024-01-{d}'", "'2024-01-{d}'", "TIMESTAMP '2024-01-{d} 00:00:00'", "TIMESTAMP '2024-01-{d} 12:00:00'"],
    ),
    "TIMESTAMP(3)": (
        "TIMESTAMPADD(HOUR, 12 * n, TIMESTAMP '2024-01-01 00:00:00')",
        [
            "DATE '2024-01-{d}'",
            "TIMESTAMP '2024-01-{d} 12:00:00.000000001'",
            "CAST('2024-01-{d} 12:00:00' AS TIMESTAMP_LTZ(3))",
        ],
    ),
}


def numbers(count):
    digits = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"
    places = range(len(str(count - 1)))
    total = " + ".join(f"d{i}.d * {10**i}" for i in places)
    tables = ", ".join(f"{digits} AS d{i} (d)" for i in places)
    return f"(SELECT * FROM (SELECT {total} AS n FROM {tables}) WHERE n < {count})"


def random_condition(rng, spellings):
    def value():
        return rng.choice(spellings).format(n=rng.randrange(-12, 30), d=f"{rng.randrange(1, 29):02}")

    operator = rng.choice(["=", "=", "<", "<=", ">", ">="])
    return rng.choice(
        [
            f"c {operator} {value()}",
            f"{value()} {operator} c",
            f"c IN ({', '.join(value() for _ in range(rng.choice([2, 7])))})",
            f"c BETWEEN {value()} AND {value()}",
            f"c = {value()} AND c {operator} {value()}",
        ]
    )


@pytest.mark.parametrize(
    "access", ["PRIMARY KEY (c)", "PRIMARY KEY (c, n)", "UNIQUE (c)", "PRIMARY KEY (n), INDEX (c)"]
)
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_filter_finds_the_same_rows_by_any_path(silt, kind, access):
    rng = random.Random(kind + access)
    value, spellings = COLUMNS[kind]
    fill = f"INSERT INTO t SELECT n, CAST({value} AS {kind}) FROM (SELECT n - 20 AS n FROM {numbers(100)})"
    conditions = [random_condition(rng, spellings) for _ in range(40)]
    found = results(
        silt,
        f"""SET 'table.local-time-zone' = 'America/New_York'; CREATE TABLE t (n INT, c {kind}, {access});
        {fill} WHERE MOD(n, 2) = 0; COMPACT; {fill} WHERE MOD(n, 2) <> 0;"""
        + "".join(
            f"SELECT n FROM t WHERE {test} ORDER BY n; SELECT n FROM t WHERE ({test}) IS TRUE ORDER BY n;"
            for test in conditions
        ),
    )
    assert any(found)
    for test, direct, plain in zip(conditions, found[::2], found[1::2], strict=True):
        assert direct == plain, test


JOINS = [
    "SELECT a.id, b.id FROM a JOIN b ON {}",
    "SELECT a.id, b.id FROM a LEFT JOIN b ON {}",
    "SELECT a.id, b.id FROM a RIGHT JOIN b ON {}",
    "SELECT a.id, b.id FROM a FULL JOIN b ON {}",
    "SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE {})",
    "SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE {})",
    "SELECT id, CASE WHEN EXISTS (SELECT 1 FROM b WHERE {}) THEN 1 ELSE 0 END FROM a",
    "SELECT id, (SELECT COUNT(*) FROM b WHERE {}) FROM a",
    "SELECT a.id, c.id FROM a JOIN b ON {} LEFT JOIN a AS c ON c.id = b.k",
]
CONDITIONS = [
    "a.id = b.id",
    "a.k = b.id AND b.lo > 20",
    "a.id = b.k AND a.lo <> b.lo",
    "a.k = b.k AND a.id < 3",
    "a.k = b.k AND b.lo <= a.lo AND a.lo < b.hi",
    "a.k = b.k AND a.lo < b.hi AND b.lo < a.hi",
    "b.lo BETWEEN a.lo AND a.hi AND a.id = b.k",
]


@pytest.mark.parametrize("sizes", [(0, 30), (1, 700), (700, 4), (150, 200), (200, 150), (40, 20000)])
def test_joins_agree_with_sqlite(silt, sizes):
    rng = random.Random(sum(sizes))
    script = ""
    for name, size in zip("ab", sizes, strict=True):
        starts = [rng.randrange(5 * max(sizes)) for _ in range(size)]
        table = [
            (i, rng.choice([None, 0, 1, 2, 3]), lo, rng.choice([None, lo + 5, lo + 60])) for i, lo in enumerate(starts)
        ]
        script += (
            f"CREATE TABLE {name} (id INT PRIMARY KEY, k INT, lo INT, hi INT); CREATE INDEX {name}_k ON {name} (k);"
        )
        script += f"INSERT INTO {name} VALUES {values(table)};" if table else ""
    peer = sqlite3.connect(":memory:")
    peer.executescript(script)
    queries = [join.format(condition) for join in JOINS for condition in CONDITIONS]
    if max(sizes) > 1000:
        queries = rng.sample(queries, 20)
    check_all(silt, script, [(query, peer.execute(query).fetchall()) for query in queries], "--threads", "3")


@pytest.mark.parametrize("sizes", [(1, 50), (50, 3)])
def test_a_second_row_for_a_value_is_an_error_whichever_side_is_kept(silt, sizes):
    tables = "".join(
        f"CREATE TABLE {name} AS SELECT 1 AS k, n FROM {numbers(size)};" for name, size in zip("ab", sizes, strict=True)
    )
    assert "more than one row" in silt.run(tables + "SELECT (SELECT n FROM b WHERE b.k = a.k) FROM a").stderr


LARGE = f"""CREATE TABLE big (id INT PRIMARY KEY, k INT, v INT, INDEX by_k (k)) WITH SYSTEM VERSIONING;
    INSERT INTO big SELECT MOD(n * 7919, 50000), MOD(n, 1000), n FROM {numbers(50000)};
    UPDATE big SET v = -v WHERE MOD(id, 3) = 0;"""


def test_order_depends_on_neither_threads_nor_compaction(silt):
    queries = """SELECT id FROM big LIMIT 5; SELECT k, FIRST_VALUE(v) FROM big GROUP BY k ORDER BY k;
        SELECT a.id, b.id FROM big AS a LEFT JOIN (SELECT * FROM big WHERE v > 40000) AS b ON a.v = b.id + 45000;"""
    expected = results(silt, LARGE + queries, "--threads", "1")
    assert expected[0] == [(i,) for i in range(5)]
    assert results(silt, LARGE + "COMPACT;" + queries, "--threads", "3") == expected


@pytest.mark.parametrize(
    ("query", "sign"),
    [
        ("SELECT * FROM big FOR SYSTEM_TIME ALL WHERE id IN (1, 2)", "by=key"),
        ("SELECT * FROM big WHERE k = 5", "by=by_k"),
        ("SELECT * FROM big AS a JOIN big AS b ON b.id = a.v WHERE a.id = 7", "StoredProbe"),
        ("SELECT * FROM big AS a JOIN big FOR SYSTEM_TIME AS OF a.ROW_START AS b ON b.k = a.k", "by range"),
    ],
)
def test_explain_shows_the_path(silt, query, sign):
    assert any(sign in line for (line,) in rows(silt, f"{LARGE} EXPLAIN {query}"))


MANY_STEPS = [
    "SELECT COUNT(*), COUNT(b.id) FROM t AS a LEFT JOIN t AS b ON b.id = a.v * 2",
    "SELECT COUNT(*), COUNT(a.id) FROM (SELECT v FROM t GROUP BY v) AS b LEFT JOIN t AS a ON a.id = b.v * 3",
    "WITH w AS (SELECT * FROM t WHERE k < 900) "
    "SELECT COUNT(*) FROM w AS a JOIN w AS b ON a.v = b.id JOIN t ON t.id = b.v",
    "SELECT COUNT(*) FROM t WHERE id NOT IN (SELECT a.v FROM t AS a JOIN t AS b ON a.id = b.v + 7)",
    "SELECT COUNT(*) FROM t WHERE v > (SELECT MAX(k) FROM t)",
    "SELECT COUNT(*) FROM t JOIN (SELECT id FROM t ORDER BY id LIMIT 70000) AS s ON s.id = t.v",
    "SELECT COUNT(*) FROM (SELECT id FROM t LIMIT 10) AS s, (SELECT k FROM t UNION SELECT 5000) AS u",
    "SELECT k, COUNT(*) FROM t GROUP BY k",
]


@pytest.mark.parametrize(("threads", "setting"), [("1", ""), ("4", "SET 'silt.memory-limit' = '16 mb';")])
def test_joins_of_many_steps_agree_with_sqlite(silt, threads, setting):
    script = f"""CREATE TABLE t (id INT PRIMARY KEY, k INT, v INT);
        INSERT INTO t SELECT n, n % 1000, n * 7919 % 110000 FROM {numbers(150000)};"""
    peer = sqlite3.connect(":memory:")
    peer.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, k INT, v INT)")
    peer.executemany("INSERT INTO t VALUES (?, ?, ?)", ((n, n % 1000, n * 7919 % 110000) for n in range(150000)))
    queries = [(query, peer.execute(query).fetchall()) for query in MANY_STEPS]
    check_all(silt, setting + script, queries, "--threads", threads)


def test_a_stream_finds_its_period_among_many(silt):
    (silt.folder / "asks.csv").write_text("".join(f"{i % 2},{i * 37 % 1100}\n" for i in range(300)))
    found = rows(
        silt,
        f"""CREATE TABLE periods AS SELECT n % 2 AS k, n AS lo, n + 2 AS hi FROM {numbers(1000)};
        CREATE TEMPORARY TABLE asks (k INT, x INT)
        WITH ('connector' = 'filesystem', 'path' = 'asks.csv', 'format' = 'csv');
        SELECT x, lo FROM asks AS a LEFT JOIN periods AS p ON p.k = a.k AND x >= lo AND x < hi""",
    )
    assert found == [(x, x if x < 1000 else None) for x in (i * 37 % 1100 for i in range(300))]
