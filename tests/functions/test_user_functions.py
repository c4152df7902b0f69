"""CREATE FUNCTION, in SQL and from libraries that the tests compile."""

import json
import os
import random
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples" / "c-functions"
BATCH = "SET 'execution.runtime-mode' = 'batch';"
SHAPES = [("--threads", "1"), ("--threads", "4", "--batch-size", "7"), ("--batch-size", "1")]


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    for source in (EXAMPLE / "functions.c", Path(__file__).with_name("library.c")):
        flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-I", ROOT / "include"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", folder / f"lib{source.stem}.so"], check=True)
    return folder


@pytest.fixture
def silt(silt, libraries):
    shutil.copytree(libraries, silt.folder, dirs_exist_ok=True)
    return silt


def load(symbol, library="library", signature="", name=None):
    return f"CREATE FUNCTION {name or symbol}{signature} AS '{symbol}' LANGUAGE C USING LIBRARY 'lib{library}.so';"


def lines(silt, sql, *options):
    return silt.output(sql, "--output", "changelog", *options).splitlines()


def final_rows(silt, sql, *options):
    rows = Counter()
    for change in map(json.loads, silt.output(sql, "--output", "jsonl", *options).splitlines()):
        if "op" in change:
            row = tuple(change["row"].values())
            rows[row] += 1 if change["op"][0] == "+" else -1
            assert rows[row] >= 0
    return +rows


def json_table(silt, columns, records, file_format="json"):
    (silt.folder / "t.json").write_text("".join(json.dumps(record) + "\n" for record in records))
    return (
        f"CREATE TABLE t ({columns}) WITH ('connector' = 'filesystem', 'path' = 't.json', 'format' = '{file_format}');"
    )


def test_the_example(silt):
    script = shutil.copy(EXAMPLE / "job.sql", silt.folder)
    done = silt.command("run", "--output", "changelog", script)
    assert done.stdout.splitlines() == [
        "+I[example.com, fast, 5.0]",
        "+I[example.com, small, 4.0]",
        "+I[example.org, fast, 4.0]",
    ]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "CREATE FUNCTION f(x BIGINT) RETURNS ROW<a INT, b STRING> AS 'ROW(x + 1, ''n'')'; SELECT F(1).a, f(2)",
            "2, +I[3, n]",
        ),
        ("CREATE FUNCTION f(a INT, b INT) AS 'a - b' LANGUAGE SQL; SELECT f(b => 1, a => 5), f(NULL, 1)", "4, null"),
        ("CREATE FUNCTION f(r ROW<a INT>) AS 'r.a'; SELECT f(ROW(7))", "7"),
        ("CREATE FUNCTION f() RETURNS DOUBLE AS '1.5'; SELECT public.f(), default_catalog.public.f()", "1.5, 1.5"),
        ("CREATE FUNCTION f(x DOUBLE) AS 'x - x'; SELECT f(RAND())", "0.0"),
        ("CREATE FUNCTION f(x INT) AS 'IF(x = 0, 0, 6 / x)'; SELECT f(n) FROM (VALUES 0) AS t (n)", "0"),
        (
            "CREATE FUNCTION f(x INT) AS 'x % 2'; SELECT f(n), f(COUNT(*)) FROM (VALUES 3) AS t (n) GROUP BY f(n)",
            "1, 1",
        ),
        ("CREATE FUNCTION upper(s STRING) AS 'UPPER(s) || ''!'''; SELECT UPPER('a')", "A!"),
        (
            "CREATE FUNCTION f() AS '1'; CREATE FUNCTION g() AS 'f()'; CREATE OR REPLACE FUNCTION f() AS '2';"
            "CREATE FUNCTION IF NOT EXISTS f() AS '3'; SELECT g()",
            "2",
        ),
        (
            "CREATE FUNCTION f() AS '1'; CREATE TEMPORARY FUNCTION f() AS '2';"
            "CREATE TEMPORARY SYSTEM FUNCTION f() AS '3'; SELECT f(), public.f()",
            "3, 2",
        ),
        (
            "CREATE FUNCTION f() AS '1'; CREATE TEMPORARY FUNCTION f() AS '2'; DROP TEMPORARY FUNCTION f;"
            "DROP TEMPORARY SYSTEM FUNCTION IF EXISTS f; SELECT f()",
            "1",
        ),
        (
            "CREATE FUNCTION f() AS '1'; CREATE FUNCTION g() AS 'f()'; CREATE SCHEMA s; USE s;"
            "CREATE FUNCTION f() AS '2'; SELECT f(), public.g()",
            "2, 1",
        ),
    ],
)
def test_functions_in_sql(silt, sql, expected):
    assert lines(silt, sql) == [f"+I[{expected}]"]


DOUBLING = "CREATE FUNCTION f0(x INT) AS 'x + x';"
SQL_FAULTS = [
    ("CREATE FUNCTION f AS 'com.example.Upper'", "LANGUAGE C"),
    ("CREATE TEMPORARY SYSTEM FUNCTION f AS 'Upper' USING JAR 'a.jar'", "no Java"),
    ("CREATE FUNCTION f AS 'module.upper' LANGUAGE PYTHON", "no Python"),
    ("CREATE FUNCTION f(x INT) AS 'y'", 'column "y" does not exist'),
    ("CREATE FUNCTION f(x INT) AS 'SUM(x)'", "not allowed in the body of a function"),
    ("CREATE FUNCTION f(x INT) AS '(SELECT 1)'", "subquery"),
    ("CREATE FUNCTION f(x INT, x INT) AS '1'", "appears twice"),
    ("CREATE FUNCTION f(x INT) RETURNS DATE AS 'x'", "returns DATE, but its body is INT"),
    ("CREATE FUNCTION f(x INT) AS 'f(x)'", "cannot call itself"),
    ("CREATE FUNCTION f() AS '1'; CREATE FUNCTION g() AS 'f()'; CREATE OR REPLACE FUNCTION f() AS 'g()'", "itself"),
    ("CREATE FUNCTION f() AS '1'; CREATE FUNCTION F() AS '1'", "already exists"),
    ("CREATE FUNCTION f() AS '1'; DROP FUNCTION f; SELECT f()", "does not exist"),
    ("CREATE SCHEMA s; CREATE FUNCTION s.f() AS '1'; DROP SCHEMA s", 'still holds "f"'),
    ("CREATE FUNCTION item(x INT) AS '1'", "reserved"),
    ("CREATE FUNCTION f(x INT) AS 'x'; SELECT f(1.5)", "It takes (x INT)"),
    ("CREATE FUNCTION f(x INT) AS 'x'; SELECT f(y => 1)", 'no parameter "y"'),
    ("CREATE FUNCTION discount(x INT) AS 'x'; SELECT discont(1)", "discount"),
    (DOUBLING + "".join(f"CREATE FUNCTION f{n + 1}(x INT) AS 'f{n}(f{n}(x))';" for n in range(40)), "too large"),
    (DOUBLING + "".join(f"CREATE FUNCTION f{n + 1}(x INT) AS 'f{n}(1) + f{n}(2)';" for n in range(40)), "calls"),
]
C_FAULTS = [
    (load("identity", "absent"), "cannot load the library"),
    (load("absent"), 'does not export "absent"'),
    (load("identity"), "has no signature"),
    (load("ticket", signature="() RETURNS INT"), "the library declares"),
    (load("identity", signature="() RETURNS TABLE(i INT)"), "not a table function"),
    (load("unversioned"), "version 1"),
    (load("empty"), "must have scalar"),
    (load("stateless"), "state_size"),
    (load("misspelt"), 'the signature of "misspelt"'),
    (load("silent") + "SELECT silent()", "function silent failed"),
    (load("stuck") + "SELECT * FROM (VALUES 1), LATERAL TABLE(stuck())", "must move its row"),
    (load("series") + "SELECT series(1)", "is a table function"),
    (load("split_address", "functions") + "SELECT split_address('nobody')", "an address has no @"),
    (load("census") + "SELECT census(n) FROM (SELECT COUNT(*) AS n FROM (VALUES 1))", "cannot take rows back"),
]
BAD_RESULTS = [
    ("INT", "TINYINT", "128", "out of range"),
    ("INT", "DECIMAL(2, 0)", "100", "out of range"),
    ("INT", "DATE", "3000000", "out of range"),
    ("INT", "TIME", "-1", "out of range"),
    ("BYTES", "STRING", "x'ff'", "not UTF-8"),
    ("STRING", "VARCHAR(2)", "'abc'", "too long"),
    ("ARRAY<INT>", "ROW<a INT>", "ARRAY[1, 2]", "wrong number of items"),
    ("ARRAY<INT>", "MAP<INT, INT>", "ARRAY[1]", "wrong number of items"),
]
C_FAULTS += [
    (load("identity", signature=f"(x {given}) RETURNS {claimed}") + f"SELECT identity({value})", message)
    for given, claimed, value, message in BAD_RESULTS
]


@pytest.mark.parametrize(("sql", "message"), SQL_FAULTS + C_FAULTS, ids=lambda text: text[:40])
def test_faults_are_named(silt, sql, message):
    done = silt.run(sql)
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.parametrize(
    ("sql_type", "value"),
    [
        ("BOOLEAN", "TRUE"),
        ("SMALLINT", "-32768"),
        ("FLOAT", "0.1"),
        ("DECIMAL(10, 2)", "-1.25"),
        ("DECIMAL(38, 2)", "-123456789012345678901234567890.25"),
        ("STRING", "'short é'"),
        ("STRING", "'longer than twelve bytes'"),
        ("BYTES", "x'00ff'"),
        ("DATE", "DATE '0001-01-01'"),
        ("TIME(3)", "TIME '23:59:59.999'"),
        ("TIMESTAMP(3)", "TIMESTAMP '1969-12-31 23:59:59.001'"),
        ("TIMESTAMP(9)", "TIMESTAMP '9999-12-31 23:59:59.999999999'"),
        ("ARRAY<STRING>", "ARRAY['a', NULL, 'longer than twelve bytes']"),
        ("MAP<STRING, ARRAY<ROW<a INT, b BOOLEAN>>>", "MAP['k', ARRAY[ROW(-1, TRUE), NULL]]"),
    ],
)
def test_every_type_goes_there_and_back(silt, sql_type, value):
    rows = f"FROM (VALUES CAST({value} AS {sql_type}), CAST(NULL AS {sql_type})) AS t (x)"
    function = load("identity", signature=f"(x {sql_type}) RETURNS {sql_type}")
    assert lines(silt, f"{function} SELECT identity(x) {rows}") == lines(silt, f"SELECT x {rows}")


def test_a_volatile_function_runs_for_each_row_and_call(silt):
    rows = final_rows(silt, load("ticket") + "SELECT ticket(), ticket() FROM (VALUES 1, 2)")
    assert len({number for row in rows for number in row}) == 4


@pytest.mark.parametrize("options", SHAPES)
def test_a_table_function_resumes(silt, options):
    sizes = [0, 5000, None, 1, 3, 0] + [2] * 20
    source = load("series") + json_table(silt, "n INT", [{"n": n} for n in sizes])
    found = lines(silt, f"{source} SELECT n, i FROM t LEFT JOIN LATERAL TABLE(series(n => n)) ON TRUE", *options)
    expected = [f"+I[{n}, {i}]" for n in sizes for i in range(n or 0) or [None]]
    assert found == [line.replace("None", "null") for line in expected]


@pytest.mark.parametrize("options", SHAPES)
@pytest.mark.parametrize("settings", ["", BATCH])
def test_an_aggregate_follows_changes(silt, settings, options):
    rng = random.Random(3)
    live, events = [], []
    for _ in range(300):
        if live and rng.random() < 0.45:
            events.append({"op": "d", "before": live.pop(rng.randrange(len(live)))})
        else:
            live.append({"k": rng.randrange(4), "x": rng.choice([None, *range(9)]), "w": rng.randint(1, 3)})
            events.append({"op": "c", "after": live[-1]})
    source = (
        settings + load("weighted_avg", "functions") + json_table(silt, "k INT, x INT, w INT", events, "debezium-json")
    )
    query = "SELECT k, {}, {} FILTER (WHERE w > 1) FROM t GROUP BY k"
    mean = "CAST(SUM(x * w) {0} AS DOUBLE) / SUM(x * 0 + w) {0}"
    built_in = f"SELECT k, {mean.format('')}, {mean.format('FILTER (WHERE w > 1)')} FROM t GROUP BY k"
    own = query.format("weighted_avg(x, w)", "weighted_avg(x, w)")
    assert final_rows(silt, source + own, *options) == final_rows(silt, source + built_in)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT window_end, {} FROM HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '6' SECOND) "
        "GROUP BY window_start, window_end",
        "SELECT window_end, {} FROM SESSION(TABLE t, DESCRIPTOR(ts), INTERVAL '1' SECOND) "
        "GROUP BY window_start, window_end",
        "SELECT ts, {} OVER (ORDER BY ts ROWS BETWEEN 3 PRECEDING AND CURRENT ROW) FROM t",
        "SELECT ts, {} OVER (ORDER BY ts) FROM t",
    ],
)
def test_aggregates_in_windows(silt, query):
    rows = [{"x": n % 7, "ts": f"2026-10-03 10:00:{n:02}"} for n in range(40) if n % 9 > 1]
    source = load("weighted_avg", "functions")
    source += json_table(silt, "x INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts", rows)
    assert lines(silt, source + query.format("weighted_avg(x, 1)")) == lines(
        silt, source + query.format("AVG(CAST(x AS DOUBLE))")
    )


def test_the_largest_state(silt):
    source = (
        BATCH + load("census") + json_table(silt, "k INT, x INT", [{"k": n % 200, "x": n or None} for n in range(600)])
    )
    found = lines(silt, source + "SELECT k, census(x) FROM t GROUP BY k")
    assert found == ["+I[0, [2, 1]]"] + [f"+I[{k}, [3, 0]]" for k in range(1, 200)]
