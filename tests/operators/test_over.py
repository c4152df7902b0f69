"""OVER against SQLite: on event time, on any order as rows come and go, and in batch mode."""

import random
import sqlite3
from collections import Counter

import pytest
from streams import BATCH_MODE, TEXTS, change_table, every_shape, fold, random_events, run, table, time_text

COLUMNS = "id INT, k INT, o INT, v INT, s STRING"
TIMED = f"{COLUMNS}, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND"
AGGREGATES = ["SUM(v)", "COUNT(*)", "COUNT(s)", "MIN(v)", "MAX(s)", "SUM(v) FILTER (WHERE v > 0)"]
BACKWARD_BOUNDS = ["UNBOUNDED PRECEDING", "4 PRECEDING", "1 PRECEDING", "CURRENT ROW"]
BOUNDS = [*BACKWARD_BOUNDS, "1 FOLLOWING", "3 FOLLOWING", "UNBOUNDED FOLLOWING"]
BY_PEERS = ["RANK()", "DENSE_RANK()"]
BY_POSITION = ["ROW_NUMBER()", "LAG(s)", "LAG(v, 3, -id)", "LAG(v, 0)"]


def row_maker(keys=3):
    ids = iter(range(10**6))

    def make(rng):
        row = {"k": rng.randrange(keys), "o": rng.randrange(12), "v": rng.randint(-9, 9), "s": rng.choice(TEXTS)}
        return {"id": next(ids)} | {name: None if rng.random() < 0.1 else value for name, value in row.items()}

    return make


def random_frame(rng, bounds):
    while True:
        start, end = sorted(rng.choices(range(len(bounds)), k=2))
        if bounds[start] != "UNBOUNDED FOLLOWING" and bounds[end] != "UNBOUNDED PRECEDING":
            return f"BETWEEN {bounds[start]} AND {bounds[end]}"


def random_calls(rng):
    """Calls over one window. Its order has no ties wherever a result would depend on them."""
    partition = rng.choice(["", "PARTITION BY k"])
    order = "ORDER BY o" + rng.choice(["", " DESC", " NULLS LAST", " DESC NULLS FIRST"])
    if rng.random() < 0.15:
        return [f"{call} OVER ({partition})" for call in rng.sample(AGGREGATES, 2)]
    if rng.random() < 0.5:
        frames = [f"RANGE {random_frame(rng, BOUNDS)}" for _ in range(2)]
        others = [*BY_PEERS, "PERCENT_RANK()", "CUME_DIST()"]
        aggregates = AGGREGATES
    else:
        order += ", id"
        frames = [f"ROWS {random_frame(rng, BOUNDS)}" for _ in range(2)]
        others = [*BY_POSITION, "LEAD(s, 2, 'none')", "NTILE(4)"]
        aggregates = [*AGGREGATES, "FIRST_VALUE(id)", "LAST_VALUE(id)", "LISTAGG(CAST(id AS VARCHAR))"]
    calls = [f"{rng.choice(aggregates)} OVER ({partition} {order} {frame})" for frame in frames[: rng.randrange(3)]]
    calls += [f"{call} OVER ({partition} {order})" for call in rng.sample(others, rng.randrange(not calls, 2))]
    return [f"CAST({call} * 1000 + 0.3 AS INT)" if call.startswith(("PERCENT", "CUME")) else call for call in calls]


def select(calls):
    return f"SELECT id, {', '.join(calls)} FROM t"


def reference(rows, calls):
    with sqlite3.connect(":memory:") as database:
        database.execute("CREATE TABLE t (id, k, o, v, s)")
        database.executemany("INSERT INTO t VALUES (:id, :k, :o, :v, :s)", rows)
        return Counter(database.execute(select(calls).replace("LISTAGG", "GROUP_CONCAT")))


def remaining(events):
    gone = {before["id"] for before, _ in events if before}
    return [after for _, after in events if after and after["id"] not in gone]


@every_shape
@pytest.mark.parametrize("retracts", [False, True], ids=["inserts", "changes"])
def test_any_order_and_frame(tmp_path, shape, retracts):
    rng = random.Random(f"{shape.seed} {retracts}")
    for _ in range(6):
        calls = random_calls(rng)
        events = random_events(rng, row_maker(), 70, removes=0.2 * retracts, updates=0.2 * retracts)
        rows = remaining(events)
        source = change_table(tmp_path, COLUMNS, events) if retracts else table(tmp_path, COLUMNS, rows)
        expected = reference(rows, calls)
        changes = run(source + select(calls), shape).changes
        assert fold(changes) == expected, calls
        final = run(BATCH_MODE + source + select(calls), shape).changes
        assert Counter(final) == Counter(("+I", row) for row in expected), calls


@every_shape
def test_event_time(tmp_path, shape):
    rng = random.Random(shape.seed)
    for _ in range(5):
        make = row_maker(keys=rng.choice([2, 30]))
        rows = [make(rng) | {"o": i // 3 + rng.randrange(4)} for i in range(200)]
        source = table(tmp_path, TIMED, [row | {"ts": time_text(row["o"] * 1000)} for row in rows])
        window = rng.choice(["", "PARTITION BY k"]) + " ORDER BY o"
        unit, window, others = rng.choice([("RANGE", window, BY_PEERS), ("ROWS", window + ", id", BY_POSITION)])
        calls = [f"{call} OVER ({window} {unit} {random_frame(rng, BACKWARD_BOUNDS)})" for call in AGGREGATES[:5]]
        calls = rng.sample(calls, 2) + [f"{call} OVER ({window})" for call in rng.sample(others, rng.randrange(2))]
        query = select(calls).replace("ORDER BY o", "ORDER BY ts")
        for seconds in "14" if unit == "RANGE" else "":
            query = query.replace(f"{seconds} PRECEDING", f"INTERVAL '{seconds}' SECOND PRECEDING")
        changes = run(source + query, shape).changes
        assert Counter(changes) == Counter(("+I", row) for row in reference(rows, calls)), query
        assert changes == run(source + query).changes


@every_shape
def test_processing_time(tmp_path, shape):
    rng = random.Random(shape.seed)
    make = row_maker()
    rows = [make(rng) for _ in range(150)]
    calls = [f"{call} OVER (PARTITION BY k ORDER BY id ROWS 2 PRECEDING)" for call in AGGREGATES]
    calls += [f"{call} OVER (ORDER BY id)" for call in ["SUM(v)", *BY_PEERS, *BY_POSITION]]
    query = table(tmp_path, COLUMNS + ", pt AS PROCTIME()", rows) + select(calls).replace("BY id", "BY pt")
    assert run(query, shape).changes == [("+I", row) for row in sorted(reference(rows, calls))]


@every_shape
@pytest.mark.parametrize("frame", ["ROWS 2", "ROWS UNBOUNDED", "RANGE INTERVAL '6' SECOND"])
def test_late_rows_do_not_depend_on_steps(tmp_path, shape, frame):
    rng = random.Random(frame)
    make = row_maker(keys=12)
    source = table(tmp_path, TIMED, [make(rng) | {"ts": time_text((i - rng.randrange(14)) * 1000)} for i in range(300)])
    query = source + select([f"SUM(v) OVER (PARTITION BY k ORDER BY ts {frame} PRECEDING)"])
    outcome = run(query, shape)
    assert outcome.changes == run(query).changes
    assert f"left out: {300 - len(outcome.changes)} in total" in outcome.stderr


def test_only_rows_that_change_are_revised(tmp_path):
    source = table(tmp_path, COLUMNS, [{"id": 1, "o": 1, "v": 5}, {"id": 2, "o": 9, "v": 7}, {"id": 3, "o": 0, "v": 6}])
    assert run(source + select(["MAX(v) OVER (ORDER BY o)"])).changes == [
        ("+I", (1, 5)),
        ("+I", (2, 7)),
        ("+I", (3, 6)),
        ("-U", (1, 5)),
        ("+U", (1, 6)),
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("SUM(v) OVER (ORDER BY o, id RANGE 1 PRECEDING)", "exactly one key"),
        ("SUM(v) OVER (ORDER BY s RANGE 1 PRECEDING)", "cannot have an offset"),
        ("SUM(v) OVER (ORDER BY o ROWS v PRECEDING)", "constant whole number"),
        ("SUM(v) OVER (ORDER BY o ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW)", "ends before it starts"),
        ("NTILE(0) OVER (ORDER BY o)", "at least 1"),
        ("LAGG(v) OVER (ORDER BY o)", '"LAG"'),
        ("CUME_DIST()", "needs an OVER clause"),
    ],
)
def test_mistakes_are_named(tmp_path, call, message):
    assert message in run(table(tmp_path, COLUMNS, []) + select([call]), status=1).stderr
