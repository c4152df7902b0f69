"""UNNEST, table functions and the processing-time temporal join, against models."""

import json
import random
import socket
import subprocess
from collections import Counter

import pytest
from binary import SILT
from streams import TEXTS, change_table, event, every_shape, fold, random_events, run, steps, table


def random_basket(rng):
    items = [rng.choice([None, *TEXTS]) for _ in range(rng.choice([0, 1, 3, 20]))]
    return {"id": rng.randrange(5), "items": None if rng.random() < 0.1 else items}


@every_shape
@pytest.mark.parametrize(("join", "least"), [("INNER", 0), ("LEFT", 0), ("INNER", 2), ("LEFT", 2)])
def test_unnest_keeps_the_order_and_the_kinds(tmp_path, shape, join, least):
    events = random_events(random.Random(shape.seed), random_basket, 80)
    condition = f"place > {least}" if least else "TRUE"
    query = f"SELECT id, item, place FROM t {join} JOIN UNNEST(items) WITH ORDINALITY u (item, place) ON {condition}"
    expected = []
    for adds, row in steps(events):
        found = [(item, place) for place, item in enumerate(row["items"] or [], 1) if place > least]
        expected += [(adds, (row["id"], *pair)) for pair in found or [(None, None)] * (join == "LEFT")]
    changes = run(change_table(tmp_path, "id INT, items ARRAY<STRING>", events) + query, shape).changes
    assert [(op[0] == "+", row) for op, row in changes] == expected


@every_shape
def test_series(tmp_path, shape):
    calls = [(1, 30, 1), (5, 1, 1), (5, -9, -3), (None, 3, 1), (2**63 - 3, 2**63 - 1, 2)]
    sql = table(tmp_path, "a BIGINT, b BIGINT, c INT", [dict(zip("abc", call, strict=True)) for call in calls])
    changes = run(sql + "SELECT a, n FROM t, LATERAL TABLE(generate_series(a, b, c)) AS n", shape).changes
    assert [row for _, row in changes] == [
        (a, n) for a, b, c in calls if a is not None for n in range(a, b + (1 if c > 0 else -1), c)
    ]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM UNNEST(5)", "UNNEST needs an ARRAY, a MAP or a MULTISET, not INT"),
        ("SELECT * FROM UNNEST(ARRAY[1]) AS u (a, b)", '"u" has 1 columns, but 2 names are given'),
        ("SELECT * FROM (VALUES 1) v FULL JOIN UNNEST(ARRAY[1]) ON TRUE", "needs a cross, inner or left join"),
        ("SELECT * FROM generate_series(1, 2, 0)", "cannot be 0"),
    ],
)
def test_wrong_table_functions(query, message):
    assert message in run(query, status=1).stderr


def random_entry(rng):
    return {"k": rng.choice([None, 1, 2, 3]), "s": rng.choice(TEXTS)}


@every_shape
@pytest.mark.parametrize("join", ["INNER", "LEFT"])
@pytest.mark.parametrize("condition", ["l.k = r.k", "l.k = r.k AND l.s < r.s", "l.s > r.s"])
def test_latest_join_sees_the_loaded_table(tmp_path, shape, join, condition):
    rng = random.Random(f"{shape.seed} {join} {condition}")
    sql, tables = "", {}
    for name in "lr":
        events = random_events(rng, random_entry, 60)
        (tmp_path / name).mkdir()
        sql += change_table(tmp_path / name, "k INT, s STRING", events).replace("TABLE t", f"TABLE {name}")
        tables[name] = fold(("+I" if adds else "-D", (row["k"], row["s"])) for adds, row in steps(events))

    def matches(a, b):
        has_key = a[0] is not None and a[0] == b[0]
        return {"l.k = r.k": has_key, "l.s > r.s": a[1] > b[1]}.get(condition, has_key and a[1] < b[1])

    expected = Counter()
    for a in tables["l"].elements():
        found = [b for b in tables["r"].elements() if matches(a, b)]
        expected.update(a + b for b in found or [(None, None)] * (join == "LEFT"))
    query = f"SELECT * FROM l {join} JOIN r FOR SYSTEM_TIME AS OF PROCTIME() ON {condition}"
    assert fold(run(sql + query, shape).changes) == expected


@every_shape
def test_probe_rows_that_waited_are_not_late(tmp_path, shape):
    rows = [{"k": i % 3, "ts": f"2026-01-01 00:{i // 60:02}:{i % 60:02}"} for i in range(300)]
    columns = "k INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts"
    sql = table(tmp_path, columns, rows)
    sql += table(tmp_path, columns + ", PRIMARY KEY (k) NOT ENFORCED", rows).replace("TABLE t", "TABLE r")
    sql += """CREATE VIEW v AS SELECT t.ts, SECOND(r.ts) AS latest
        FROM t, LATERAL TABLE(r(PROCTIME())) r WHERE t.k = r.k;
        SELECT COUNT(*), SUM(latest) FROM TABLE(TUMBLE(TABLE v, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
        GROUP BY window_start, window_end"""
    outcome = run(sql, shape)
    assert outcome.changes == [("+I", (60, 20 * (57 + 58 + 59)))] * 5
    assert outcome.stderr == ""


@every_shape
def test_a_watched_folder_is_loaded_first_and_the_job_ends_with_its_probe(tmp_path, shape):
    (tmp_path / "watched").mkdir()
    for k in range(20):
        (tmp_path / "watched" / f"{k}.csv").write_text(f"{k},{k * k}\n")
    sql = table(tmp_path, "k INT", [{"k": k} for k in range(20)])
    sql += f"""CREATE TABLE w (k INT, v INT) WITH ('connector' = 'filesystem', 'path' = '{tmp_path / "watched"}',
            'format' = 'csv', 'source.monitor-interval' = '1 s');
        SELECT k, v FROM t LEFT JOIN w FOR SYSTEM_TIME AS OF PROCTIME() USING (k)"""
    assert run(sql, shape).changes == [("+I", (k, k * k)) for k in range(20)]


def test_a_retraction_takes_back_what_the_live_table_gave():
    """One socket feeds both sides, so each of the table's changes is also printed, once it has been applied."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        sql = f"""CREATE TABLE t (side STRING, k INT, s STRING) WITH ('connector' = 'socket', 'hostname' = '127.0.0.1',
                'port' = '{server.getsockname()[1]}', 'format' = 'debezium-json');
            SELECT l.s, r.s FROM t l LEFT JOIN (SELECT * FROM t WHERE side = 'r') FOR SYSTEM_TIME AS OF PROCTIME() r
                ON l.k = r.k AND l.side = 'l'"""
        command = [SILT, "run", "--output", "changelog", "-c", sql]
        with subprocess.Popen(["timeout", "20", *command], stdout=subprocess.PIPE, text=True) as job:
            with server.accept()[0] as feed:

                def change(adds, side, text, lines):
                    row = {"side": side, "k": 1, "s": text}
                    feed.sendall(json.dumps(event(None, row) if adds else event(row, None)).encode() + b"\n")
                    return sorted(job.stdout.readline().strip() for _ in range(lines))

                assert change(True, "l", "early", 1) == ["+I[early, null]"]
                change(True, "r", "x", 1)
                change(True, "r", "y", 1)
                assert change(True, "l", "later", 2) == ["+I[later, x]", "+I[later, y]"]
                change(False, "r", "x", 1)
                assert change(True, "l", "last", 1) == ["+I[last, y]"]
                assert change(False, "l", "later", 2) == ["-D[later, x]", "-D[later, y]"]
                assert change(False, "l", "early", 1) == ["-D[early, null]"]
            assert job.stdout.read() == ""
        assert job.returncode == 0
