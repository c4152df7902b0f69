"""A bad row stops a job after the rows before it, and exactly that row can be skipped."""

import csv
import gzip
import io
import json

import pytest
from killing import run, written

ROWS = 3000
BAD = [0, 1500, 1501, ROWS - 1]
COPY = "SELECT n FROM source WHERE 1 / d > 0"
SKIP = "RESUME JOB sink SKIP ROW"


def script(path, form, query):
    return f"""CREATE TABLE source (n INT, d INT)
        WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = '{form}');
        CREATE TABLE sink (n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv');
        INSERT INTO sink {query}"""


def write_rows(path, form, bad_line):
    lines = [json.dumps({"n": n, "d": 1}) if form == "json" else f"{n},1" for n in range(ROWS)]
    for n in BAD:
        lines[n] = bad_line
    content = "".join(line + "\n" for line in lines).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def good_rows(end):
    return [str(n) for n in range(end) if n not in BAD]


def rejected(folder):
    return list(csv.DictReader(io.StringIO(run(folder, "SELECT * FROM silt.rejected_rows").stdout)))


@pytest.mark.parametrize("path", ["in", "in.gz"])
@pytest.mark.parametrize(
    ("form", "bad_line"),
    [("csv", "7,1,2,3"), ("csv", "7,x"), ("csv", "7,0"), ("csv", '7,"1"x'), ("json", '{"n": '), ("json", '{"d": 0}')],
)
def test_each_bad_row_is_skipped_by_itself(tmp_path, path, form, bad_line):
    write_rows(tmp_path / path, form, bad_line)
    job = script(path, form, COPY)
    for n in BAD:
        assert f"{path}, line {n + 1}: " in run(tmp_path, job, status=1).stderr
        assert written(tmp_path).get(".", []) == good_rows(n)
        job = SKIP
    run(tmp_path, job)
    assert written(tmp_path) == {".": good_rows(ROWS)}
    assert [bad_line in row.values() for row in rejected(tmp_path)] == [True] * len(BAD)


def test_a_row_that_fails_after_a_keyed_operator_is_skipped(tmp_path):
    (tmp_path / "in").write_text("".join(f"{n},{int(n not in BAD)}\n" for n in range(ROWS)))
    query = """SELECT n / d FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY n ORDER BY t) AS r
        FROM (SELECT *, PROCTIME() AS t FROM source)) WHERE r = 1"""
    job = script("in", "csv", query)
    for _ in BAD:
        assert "division by zero" in run(tmp_path, job, status=1).stderr
        job = SKIP
    run(tmp_path, job)
    assert written(tmp_path) == {".": good_rows(ROWS)}


def test_a_file_may_be_repaired_from_the_bad_row_on(tmp_path):
    rows = [f"{n},1\n" for n in range(ROWS)]
    job = script("in", "csv", COPY)
    (tmp_path / "in").write_text("".join([*rows[:2000], "bad\n", *rows[2001:]]))
    run(tmp_path, job, status=1)
    (tmp_path / "in").write_text("".join(["9,1\n", *rows[1:]]))
    assert "the file changed" in run(tmp_path, job, status=1).stderr
    (tmp_path / "in").write_text("".join(rows))
    run(tmp_path, job)
    assert written(tmp_path) == {".": [str(n) for n in range(ROWS)]}
