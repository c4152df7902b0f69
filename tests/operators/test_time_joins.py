"""Interval and window joins against models that look at every pair of rows."""

import json
import random
import re
from collections import Counter

import pytest
from streams import BATCH_MODE, Shape, every_shape, run, time_text

SECOND = 1000
DELAY = 2 * SECOND
KEYS = [None, "a", "b", "a key that is too long to be inline"]
SAME_WINDOW = "l.window_start = r.window_start AND l.window_end = r.window_end"


def stream(rng, count, disorder):
    """Rows that cross the epoch, each with the watermark just before it."""
    clock, watermark, rows = -15 * SECOND, float("-inf"), []
    for number in range(count):
        clock += 60 * SECOND if rng.random() < 0.01 else rng.choice([0, 0, 1, 249, 500])
        time = clock - rng.randrange(disorder // 250 + 1) * 250
        rows.append({"id": number, "k": rng.choice(KEYS), "v": rng.randrange(4), "ms": time, "seen": watermark})
        watermark = max(watermark, time - DELAY)
    return rows


def declare(folder, left, right):
    sql = ""
    for name, rows in (("a", left), ("b", right)):
        records = [{"id": row["id"], "k": row["k"], "v": row["v"], "ts": time_text(row["ms"])} for row in rows]
        (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        sql += f"""CREATE TABLE {name} (id INT, k STRING, v INT, ts TIMESTAMP(3),
            WATERMARK FOR ts AS ts - INTERVAL '2' SECOND)
            WITH ('connector' = 'filesystem', 'path' = '{folder / name}', 'format' = 'json');"""
    return sql


CONDITIONS = {
    "l.k = r.k": lambda a, b: a["k"] is not None and a["k"] == b["k"],
    "l.k IS NOT DISTINCT FROM r.k AND l.v < r.v": lambda a, b: a["k"] == b["k"] and a["v"] < b["v"],
    "l.v + r.v = 3": lambda a, b: a["v"] + b["v"] == 3,
    "l.v = r.v AND l.k = r.k": lambda a, b: a["k"] is not None and (a["k"], a["v"]) == (b["k"], b["v"]),
}


def joined(kind, left, right, matches):
    pairs = [(a, b) for a in left for b in right if matches(a, b)]
    matched = {id(row) for pair in pairs for row in pair}
    if kind in ("LEFT", "FULL"):
        pairs += [(a, {}) for a in left if id(a) not in matched]
    if kind in ("RIGHT", "FULL"):
        pairs += [({}, b) for b in right if id(b) not in matched]
    return pairs


def inserts(pairs):
    return Counter(("+I", (a.get("id"), a.get("k"), b.get("id"), b.get("k"))) for a, b in pairs)


def late_count(stderr):
    return sum(map(int, re.findall(r"(\d+) in total", stderr)))


def between(lower, upper):
    return (
        f"r.ts BETWEEN l.ts + INTERVAL '{lower / SECOND:.3f}' SECOND AND l.ts + INTERVAL '{upper / SECOND:.3f}' SECOND"
    )


def interval_model(kind, left, right, lower, upper, condition):
    def expiry(row, reach):
        return row["ms"] + max(reach, 0)

    def survivors(rows, reach, other_reach):
        return [r for r in rows if r["ms"] >= r["seen"] or r["ms"] + reach + max(other_reach, 0) >= r["seen"]]

    def matches(a, b):
        are_alive = expiry(a, upper) >= b["seen"] and expiry(b, -lower) >= a["seen"]
        return lower <= b["ms"] - a["ms"] <= upper and are_alive and CONDITIONS[condition](a, b)

    return joined(kind, survivors(left, upper, -lower), survivors(right, -lower, upper), matches)


@every_shape
@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL"])
def test_interval_join_with_late_rows(tmp_path, shape, kind):
    rng = random.Random(f"{shape.seed} {kind}")
    left, right = stream(rng, 200, 3 * DELAY), stream(rng, 200, 3 * DELAY)
    tables = declare(tmp_path, left, right)
    for condition in CONDITIONS:
        lower = rng.choice([-5000, -1500, 0, 0, 750])
        upper = lower + rng.choice([0, 1, 1000, 1049, 9000])
        query = f"SELECT l.id, l.k, r.id, r.k FROM a l {kind} JOIN b r ON {condition} AND {between(lower, upper)}"
        outcome = run(tables + query, shape)
        assert Counter(outcome.changes) == inserts(interval_model(kind, left, right, lower, upper, condition)), query
        assert late_count(outcome.stderr) == sum(row["ms"] < row["seen"] for row in left + right)


@pytest.mark.parametrize(
    ("bounds", "lower", "upper"),
    [
        ("r.ts > l.ts AND r.ts < l.ts + INTERVAL '1' SECOND", 1, 999),
        ("l.ts - INTERVAL '1' SECOND <= r.ts AND NOT (r.ts - INTERVAL '2' SECOND > l.ts)", -1000, 2000),
        ("l.ts = r.ts - INTERVAL '0.5' SECOND", 500, 500),
        ("TIMESTAMPADD(SECOND, -3, r.ts) <= l.ts AND INTERVAL '1' SECOND + l.ts <= r.ts", 1000, 3000),
        ("r.ts BETWEEN l.ts AND l.ts + INTERVAL '1' DAY AND l.ts >= r.ts - INTERVAL '2' SECOND", 0, 2000),
    ],
)
def test_spellings_of_bounds(tmp_path, bounds, lower, upper):
    rng = random.Random(bounds)
    left, right = stream(rng, 150, DELAY), stream(rng, 150, DELAY)
    expected = inserts(interval_model("FULL", left, right, lower, upper, "l.k = r.k"))
    query = f"SELECT l.id, l.k, r.id, r.k FROM a l FULL JOIN b r ON l.k = r.k AND {bounds}"
    assert Counter(run(declare(tmp_path, left, right) + query).changes) == expected


@pytest.mark.parametrize(
    ("setting", "rows"), [(BATCH_MODE, "a"), ("", "(SELECT id, k, CAST(ts AS TIMESTAMP(3)) AS ts FROM a)")]
)
def test_nothing_is_late_in_a_batch_or_after_a_cast(tmp_path, setting, rows):
    rng = random.Random(1)
    left, right = stream(rng, 150, 5 * DELAY), stream(rng, 150, 5 * DELAY)
    query = f"SELECT l.id, l.k, r.id, r.k FROM {rows} l, b r WHERE {between(0, 1000)}"
    outcome = run(setting + declare(tmp_path, left, right) + query, Shape(4, 7))
    assert Counter(outcome.changes) == inserts(
        joined("INNER", left, right, lambda a, b: 0 <= b["ms"] - a["ms"] <= 1000)
    )
    assert outcome.stderr == ""


@every_shape
@pytest.mark.parametrize("column", ["x", "y", "z"])
def test_no_time_falls_behind_the_watermark(tmp_path, shape, column):
    rng = random.Random(shape.seed)
    tables = declare(tmp_path, stream(rng, 150, DELAY), stream(rng, 150, DELAY))
    tables += f"""CREATE VIEW v AS SELECT l.ts AS x, r.ts AS y, n.ts AS z
        FROM a l LEFT JOIN b r ON l.k = r.k AND {between(-3000, 5000)}
        LEFT JOIN a n ON n.v = r.v AND n.ts BETWEEN r.ts AND r.ts + INTERVAL '4' SECOND;"""
    windows = f"TABLE(TUMBLE(TABLE v, DESCRIPTOR({column}), INTERVAL '1' SECOND))"
    query = f"SELECT window_end, COUNT(*) FROM {windows} GROUP BY window_start, window_end"
    outcome = run(tables + query, shape)
    ends = run(tables + f"SELECT FLOOR({column} TO SECOND) + INTERVAL '1' SECOND FROM v WHERE {column} IS NOT NULL")
    assert Counter(dict(row for _, row in outcome.changes)) == Counter(row[0] for _, row in ends.changes)
    assert "late" not in outcome.stderr


def test_order_does_not_depend_on_the_shape(tmp_path):
    rng = random.Random(2)
    tables = declare(tmp_path, stream(rng, 300, 2 * DELAY), stream(rng, 300, 2 * DELAY))
    tumbled = "TABLE(TUMBLE(TABLE {}, DESCRIPTOR(ts), INTERVAL '3' SECOND))".format
    for join in (
        f"a l FULL JOIN b r ON l.k = r.k AND {between(-500, 1500)}",
        f"{tumbled('a')} l FULL JOIN {tumbled('b')} r ON l.k = r.k AND {SAME_WINDOW}",
    ):
        first, *others = [
            run(f"{tables} SELECT l.id, r.id FROM {join}", shape).changes
            for shape in (Shape(1), Shape(4, 1), Shape(4, 7), Shape(3))
        ]
        assert others == [first] * len(others)


@every_shape
def test_join_to_a_window_end_loses_no_late_row(tmp_path, shape):
    rows = stream(random.Random(shape.seed), 300, 5 * DELAY)
    query = """SELECT l.id, w.n FROM a l JOIN (
            SELECT window_end, COUNT(*) AS n FROM TABLE(TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '2' SECOND))
            GROUP BY window_start, window_end) w
        ON l.ts BETWEEN w.window_end - INTERVAL '2' SECOND AND w.window_end"""
    counts = Counter(row["end"] for row in windowed(rows, 2000, 2000))
    expected = [(row["id"], n) for row in rows for end, n in counts.items() if end - 2000 <= row["ms"] <= end]
    assert sorted(row for _, row in run(declare(tmp_path, rows, []) + query, shape).changes) == sorted(expected)


def windowed(rows, slide, size):
    """Each row in each of its windows that is still open."""
    return [
        row | {"end": end}
        for row in rows
        for end in range((row["ms"] // slide + 1) * slide, row["ms"] + size + 1, slide)
        if end - 1 > row["seen"]
    ]


@every_shape
@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL", "EXISTS", "NOT EXISTS"])
def test_window_join_with_late_rows(tmp_path, shape, kind):
    rng = random.Random(f"{shape.seed} {kind}")
    left, right = stream(rng, 120, 3 * DELAY), stream(rng, 120, 3 * DELAY)
    tables = declare(tmp_path, left, right)
    for condition, holds in CONDITIONS.items():
        slide, size = rng.choice([(250, 250), (4000, 4000), (1000, 3000)])
        lengths = f"INTERVAL '{slide / SECOND}' SECOND, INTERVAL '{size / SECOND}' SECOND"
        source = f"(SELECT * FROM TABLE(HOP(TABLE {{}}, DESCRIPTOR(ts), {lengths})))".format
        sides = windowed(left, slide, size), windowed(right, slide, size)

        def matches(a, b, holds=holds):
            return a["end"] == b["end"] and holds(a, b)

        if "EXISTS" in kind:
            query = f"""SELECT l.id, l.k, CAST(NULL AS INT), CAST(NULL AS INT) FROM {source("a")} l
                WHERE {kind} (SELECT * FROM {source("b")} r WHERE {condition} AND {SAME_WINDOW})"""
            pairs = [(a, {}) for a in sides[0] if any(matches(a, b) for b in sides[1]) == (kind == "EXISTS")]
        else:
            query = f"""SELECT l.id, l.k, r.id, r.k FROM {source("a")} l {kind} JOIN {source("b")} r
                ON {condition} AND {SAME_WINDOW}"""
            pairs = joined(kind, *sides, matches)
        assert Counter(run(tables + query, shape).changes) == inserts(pairs), query


def test_processing_time_interval_join(tmp_path):
    rows = stream(random.Random(3), 40, 0)
    views = "CREATE VIEW l AS SELECT *, PROCTIME() AS pt FROM a; CREATE VIEW r AS SELECT *, PROCTIME() AS pt FROM b;"
    query = (
        "SELECT l.id, l.k, r.id, r.k FROM l FULL JOIN r ON l.k = r.k AND r.pt BETWEEN {} AND l.pt + INTERVAL '2' HOUR"
    )
    others = [dict(row) for row in rows]
    for start, matches in (("-", CONDITIONS["l.k = r.k"]), ("+", lambda a, b: False)):
        sql = declare(tmp_path, rows, others) + views + query.format(f"l.pt {start} INTERVAL '1' HOUR")
        assert Counter(run(sql, Shape(4, 7)).changes) == inserts(joined("FULL", rows, others, matches))
