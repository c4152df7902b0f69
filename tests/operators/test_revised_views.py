"""Windows, rankings, OVER and patterns in materialized views equal their queries, whatever changes."""

import json
import random
import subprocess
from collections import Counter

import pytest
from binary import PATIENCE, SILT
from revisions import COLUMNS, QUERIES, SESSION, TUMBLE, over, random_row, top, totals
from streams import change_table, table
from test_late_rows import WATERMARKED, batch_answer, delayed_rows

IN_ORDER = "FIRST_VALUE(v) AS f, LAST_VALUE(s) AS l, LISTAGG(s, '|') AS a, CAST(ARRAY_AGG(v) AS STRING) AS b"
TIES = {
    "in-order": f"SELECT k, {IN_ORDER} FROM t WHERE v IS NULL OR v <> 2 GROUP BY k",
    "in-order-by-window": totals(TUMBLE, calls=IN_ORDER),
    "in-order-by-session": totals(SESSION, calls=IN_ORDER),
    "tied-top": top("t", "k", "v DESC", 2),
    "tied-rows": over("SUM(v) OVER w", "ROWS 1 PRECEDING", "v"),
    "any-rows": "SELECT * FROM t LIMIT 3",
}
TOTALS = {
    "total": "SELECT COUNT(*) AS n, SUM(v) AS total, MAX(s) AS most FROM t WHERE v > 3",
    "total-having": "SELECT COUNT(*) AS n FROM t HAVING COUNT(*) % 3 = 0",
    "total-of-rollup": "SELECT k, COUNT(*) AS n, MIN(v) AS least FROM t WHERE v > 3 GROUP BY ROLLUP (k)",
    "scalar-subquery": "SELECT id, (SELECT COUNT(*) FROM t WHERE v = 5) AS n FROM t WHERE v = 4",
}
STORED = {**QUERIES, **TIES, **TOTALS}
COMPARE = "SELECT * FROM v; {};"


def results(script, *options):
    """The rows of each result of a script."""
    command = [SILT, "run", "--output", "jsonl", *options, "-"]
    done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    found = []
    for line in map(json.loads, done.stdout.splitlines()):
        if "columns" in line:
            found.append(Counter())
        else:
            found[-1][tuple(line["row"].values())] += 1
    return found


def literal(value):
    return "NULL" if value is None else repr(value)


def random_statement(rng, unused_ids):
    draw = rng.random()
    row = random_row(rng, 0, 10**6 + rng.randrange(60_000))
    some = rng.choice([f"id % 97 = {rng.randrange(97)}", f"id % 7 = {rng.randrange(7)}"])
    if draw < 0.4:
        count = rng.choice([1, 1, 3, 40])
        rows = [random_row(rng, unused_ids.pop(), 10**6 + rng.randrange(60_000)) for _ in range(count)]
        return "INSERT INTO t VALUES " + ", ".join(f"({', '.join(map(literal, row.values()))})" for row in rows) + ";"
    if draw < 0.55:
        return f"UPDATE t SET ts = ts + INTERVAL '{rng.randint(-5, 5)}' SECOND WHERE {some};"
    if draw < 0.8:
        column = rng.choice("kvs")
        return f"UPDATE t SET {column} = {literal(row[column])} WHERE {some};"
    return f"DELETE FROM t WHERE {some};"


@pytest.mark.parametrize("name", STORED)
def test_a_view_equals_its_query_after_each_commit_and_restart(tmp_path, name):
    rng = random.Random(name)
    unused_ids = rng.sample(range(3000), 3000)
    compare = COMPARE.format(STORED[name])
    script = f"CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id)); CREATE MATERIALIZED VIEW v AS {STORED[name]}; {compare}"
    found = []
    for batch_rows in (2048, 5):
        script += "".join(random_statement(rng, unused_ids) + compare for _ in range(30))
        found += results(f"SET 'silt.batch-size' = '{batch_rows}';" + script, "--data", tmp_path / "data")
        script = ""
    found += results("DELETE FROM t;" + compare, "--data", tmp_path / "data")
    assert any(found)
    for commit, (view, query) in enumerate(zip(found[::2], found[1::2], strict=True)):
        assert view == query, f"after commit {commit}"


@pytest.mark.parametrize("name", [*QUERIES, *TOTALS])
def test_a_view_of_a_file_takes_its_late_rows(tmp_path, name):
    rows = delayed_rows(random.Random(name), 300, 60_000)
    expected = batch_answer(tmp_path, rows, STORED[name])
    script = table(tmp_path, WATERMARKED, rows) + f"CREATE MATERIALIZED VIEW v AS {STORED[name]}; SELECT * FROM v;"
    for settings in ("", "SET 'silt.batch-size' = '7'; SET 'silt.late-rows.horizon' = '2 min';"):
        assert results(settings + script) == [expected]


def test_a_view_of_an_empty_file_holds_its_total(tmp_path):
    script = table(tmp_path, WATERMARKED, []) + "CREATE MATERIALIZED VIEW v AS SELECT COUNT(*), SUM(v) FROM t;"
    assert results(script + "SELECT * FROM v;") == [{(0, None): 1}]


def test_a_delete_of_an_unknown_row_does_not_cancel_a_later_insert(tmp_path):
    script = change_table(tmp_path, "id INT", [({"id": 1}, None), (None, {"id": 1})])
    assert results(script + "CREATE MATERIALIZED VIEW v AS SELECT id FROM t; SELECT * FROM v;") == [{(1,): 1}]
