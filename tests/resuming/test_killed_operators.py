"""Each kind of stateful operator, killed at random and resumed, ends as an unbroken run does."""

import csv
import json
import random

import pytest
from killing import reset, run, same_when_killed, written

ROWS = 6000
TIME = "ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR ts AS ts - INTERVAL '0.020' SECOND"
TABLES = f"""
    CREATE TABLE a (k INT, note STRING, {TIME}) WITH ('connector' = 'filesystem', 'path' = 'a', 'format' = 'csv');
    CREATE TABLE b (k INT, note STRING, {TIME}) WITH ('connector' = 'filesystem', 'path' = 'b', 'format' = 'csv');
    CREATE TABLE rates (k INT PRIMARY KEY NOT ENFORCED, note STRING, {TIME})
    WITH ('connector' = 'filesystem', 'path' = 'rates', 'format' = 'debezium-json');
"""
WINDOW = "TABLE({kind}(TABLE {table}, DESCRIPTOR(ts), {sizes}))"
TUMBLE = WINDOW.format(kind="TUMBLE", table="{}", sizes="INTERVAL '0.050' SECOND")
HOP = WINDOW.format(kind="HOP", table="a", sizes="INTERVAL '0.050' SECOND, INTERVAL '0.200' SECOND")
SESSION = WINDOW.format(kind="SESSION", table="a PARTITION BY k", sizes="INTERVAL '0.030' SECOND")
NEAR = "a.k = b.k AND a.ts BETWEEN b.ts - INTERVAL '0.050' SECOND AND b.ts + INTERVAL '0.100' SECOND"
RANKED = "SELECT k, note FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY {}) AS n FROM a) WHERE n {}"

QUERIES = {
    "aggregates": """SELECT n % 5 AS band, COUNT(*) AS c, MAX(note) AS note, SUM(d) AS d FROM
        (SELECT k, COUNT(*) AS n, LAST_VALUE(note) AS note, COUNT(DISTINCT ms / 40) AS d FROM a GROUP BY k)
        GROUP BY n % 5""",
    "tumble": f"""SELECT window_start, k % 9 AS k, COUNT(*) AS n, FIRST_VALUE(note) AS note
        FROM {TUMBLE.format("a")} GROUP BY window_start, window_end, k % 9""",
    "hop": f"SELECT window_end, k % 4 AS k, SUM(ms) AS total FROM {HOP} GROUP BY window_start, window_end, k % 4",
    "session": f"SELECT k, window_start, window_end, COUNT(*) AS n FROM {SESSION} GROUP BY k, window_start, window_end",
    "over": """SELECT note, SUM(ms) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 3 PRECEDING AND CURRENT ROW) AS total
        FROM a""",
    "top_n": RANKED.format("ms % 97 DESC", "<= 3"),
    "first_row": RANKED.format("ts", "= 1"),
    "last_row": RANKED.format("ts DESC", "= 1"),
    "join": "SELECT a.note, b.note AS other FROM a FULL JOIN b ON a.k = b.k AND a.ms = b.ms",
    "interval_join": f"SELECT a.note, b.note AS other FROM a LEFT JOIN b ON {NEAR}",
    "rows_that_wait_in_an_exchange": f"SELECT b.note, b.ts FROM a JOIN b ON {NEAR} UNION ALL SELECT note, ts FROM a",
    "window_join": f"""SELECT x.note, y.note AS other FROM (SELECT * FROM {TUMBLE.format("a")}) x
        JOIN (SELECT * FROM {TUMBLE.format("b")}) y
        ON x.k = y.k AND x.window_start = y.window_start AND x.window_end = y.window_end""",
    "temporal_join": "SELECT a.note, r.note AS rate FROM a LEFT JOIN rates FOR SYSTEM_TIME AS OF a.ts r ON a.k = r.k",
    "match": """SELECT * FROM a MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES x.note AS one, y.note AS two
        PATTERN (x y) DEFINE x AS x.ms % 2 = 0, y AS y.ms % 3 = 0)""",
    "sort": "SELECT note, ts FROM a ORDER BY ts",
    "except": "SELECT k, ms / 50 AS t FROM a EXCEPT SELECT k, ms / 50 FROM b",
    "limit": f"SELECT note FROM a LIMIT {ROWS * 9 // 10}",
    "values": "SELECT note, name FROM a JOIN (VALUES (1, 'one'), (2, 'two')) AS v(k, name) ON a.k = v.k",
}


def events(rng, name, count):
    """About a fifth are late."""
    for i in range(count):
        yield (
            rng.randrange(100),
            f"a note too long to be inline {name}-{i}",
            1000 + i * 3000 // count - rng.randrange(30),
        )


@pytest.fixture
def folder(tmp_path):
    rng = random.Random(1)
    for table, file_count in ("a", 3), ("b", 2):
        (tmp_path / table).mkdir()
        for number in range(file_count):
            rows = events(rng, f"{table}{number}", ROWS // file_count)
            (tmp_path / table / str(number)).write_text("".join(f"{k},{note},{ms}\n" for k, note, ms in rows))
    changes = ({"op": "c", "after": {"k": k, "note": note, "ms": ms}} for k, note, ms in events(rng, "r", 1000))
    (tmp_path / "rates").write_text("".join(json.dumps(change) + "\n" for change in changes))
    return tmp_path


@pytest.mark.parametrize("name", QUERIES)
def test_a_view_ends_with_the_same_rows(folder, name):
    script = f"{TABLES} CREATE MATERIALIZED VIEW v AS {QUERIES[name]}"
    rows = same_when_killed(folder, script, lambda: sorted(run(folder, "SELECT * FROM v").stdout.splitlines()))
    assert len(rows) > 2


@pytest.mark.parametrize("name", QUERIES)
def test_files_end_with_the_same_changes_in_the_same_order(folder, name):
    described = run(folder, f"{TABLES} CREATE VIEW shape AS {QUERIES[name]}; DESCRIBE shape").stdout.splitlines()
    columns = ", ".join(
        f"`{row['name']}` {row['type'].removesuffix(' *ROWTIME*')}" for row in csv.DictReader(described)
    )
    reset(folder)
    script = f"""{TABLES} CREATE TABLE sink ({columns})
        WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'debezium-json');
        INSERT INTO sink {QUERIES[name]}"""
    # Where an outer interval join's padded rows fall among its pairs depends on the steps, also without a kill.
    arrange = sorted if name == "interval_join" else list
    assert len(same_when_killed(folder, script, lambda: arrange(written(folder)["."]))) > 2
