"""The four forms of results."""

import csv
import io
import json

import pytest

COUNTS = "SELECT w, COUNT(*) AS n FROM (VALUES 'a', 'a') AS t(w) GROUP BY w"
SEQUENCE = """CREATE TABLE s (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '100000000',
    'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '20000');"""


@pytest.mark.parametrize(
    ("form", "expected"),
    [("changelog", "+I[a, 1]\n-U[a, 1]\n+U[a, 2]\n"), ("csv", "op,w,n\n+I,a,1\n-U,a,1\n+U,a,2\n")],
)
def test_line_forms(silt, form, expected):
    assert silt.output(COUNTS, "--output", form) == expected


def test_jsonl_starts_each_result_with_its_columns(silt):
    lines = silt.output("SELECT 1 AS a; SELECT 2 AS b WHERE FALSE", "--output", "jsonl").splitlines()
    assert [json.loads(line) for line in lines] == [
        {"columns": [{"name": "a", "type": "INT"}]},
        {"op": "+I", "row": {"a": 1}},
        {"columns": [{"name": "b", "type": "INT"}]},
    ]


def test_table_aligns_by_display_width_and_escapes_controls(silt):
    sql = r"""SELECT * FROM (VALUES (1, CAST('東京' AS STRING)), (200, CAST(E'a\n\x1b' AS STRING)),
        (NULL, CAST(U&'e\0301' AS STRING))) AS t(n, city)"""
    assert silt.output(sql).splitlines() == [
        "+--------+---------+",
        "|      n | city    |",
        "+--------+---------+",
        "|      1 | 東京    |",
        r"|    200 | a\n\x1b |",
        "| <NULL> | e\u0301       |",
        "+--------+---------+",
        "3 rows",
    ]


def test_table_of_an_updating_result_has_an_op_column(silt):
    lines = silt.output(COUNTS).splitlines()
    assert (lines[1], lines[4], lines[-1]) == ("| op | w | n |", "| -U | a | 1 |", "3 changes")


def test_empty_table(silt):
    assert silt.output("SELECT 1 AS a WHERE FALSE") == "+---+\n| a |\n+---+\n0 rows\n"


def test_table_widens_and_never_cuts(silt):
    lines = silt.output(SEQUENCE + "SELECT n FROM s").splitlines()
    assert [line.strip("| ") for line in lines if line.startswith("|")] == ["n", *map(str, range(1, 20001))]
    assert "x" * 500 in silt.output(f"SELECT '{'x' * 500}'")


def test_explain_is_plain_text_in_a_table_and_rows_elsewhere(silt):
    plain = silt.output("EXPLAIN " + COUNTS).splitlines()
    rows = silt.output("EXPLAIN " + COUNTS, "--output", "jsonl").splitlines()[1:]
    assert plain
    assert plain == [json.loads(row)["row"]["plan"] for row in rows]


def test_full_disk_is_an_error(silt):
    with open("/dev/full", "wb") as full:
        process = silt.start("SELECT 1", stdout=full)
    assert b"No space left" in process.stderr.read()
    assert process.wait() == 1


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", '=HYPERLINK("a","b")'])
def test_csv_keeps_formulas_as_text_unless_told_not_to(silt, text):
    (silt.folder / "t.json").write_text(json.dumps({"s": text}))
    sql = """CREATE TABLE t (s STRING) WITH ('connector' = 'filesystem', 'path' = 't.json', 'format' = 'json');
        SELECT s AS `=s`, -1 AS n, 'a' || s AS inside, NULLIF(s, s) AS absent FROM t"""
    for setting, mark in (("", "'"), ("SET silt.csv.guard-formulas = false;", "")):
        printed = silt.start(setting + sql, "--output", "csv").stdout.read().decode()
        assert list(csv.reader(io.StringIO(printed, newline=""))) == [
            [mark + "=s", "n", "inside", "absent"],
            [mark + text, "-1", "a" + text, ""],
        ]


def test_csv_header_has_no_name_twice(silt):
    sql = "SELECT COUNT(*) AS op, MAX(n) AS op FROM (VALUES 5) AS t(n)"
    assert silt.output(sql, "--output", "csv") == "op1,op,op0\n+I,1,5\n"
