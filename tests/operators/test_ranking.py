"""Top-N, ORDER BY, LIMIT and set operations, against models that sort and count from scratch."""

import random
from collections import Counter
from functools import cmp_to_key

import pytest
from streams import (
    BATCH_MODE,
    COLUMNS,
    MINI_BATCH,
    change_table,
    every_shape,
    fold,
    random_events,
    random_row,
    run,
    steps,
    table,
    time_text,
)

SHOWN = ("k", "i", "b", "s", "p")
TIMED = "k INT, i INT, n INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND"


def shown(row):
    return tuple(row[name] for name in SHOWN)


def random_order(rng):
    return [
        (column, rng.choice(["", "DESC"]), rng.choice(["", "NULLS FIRST", "NULLS LAST"]))
        for column in rng.sample("ibdwfsp", rng.randint(1, 2))
    ]


def order_text(order):
    return ", ".join(" ".join(key) for key in order)


def compare(order, a, b):
    for column, direction, nulls in order:
        left, right = a[column], b[column]
        if left == right:
            continue
        if left is None or right is None:
            nulls_first = nulls == "NULLS FIRST" if nulls else not direction
            return -1 if (left is None) == nulls_first else 1
        return -1 if (left < right) != bool(direction) else 1
    return 0


def in_order(order, rows):
    return sorted(rows, key=cmp_to_key(lambda a, b: compare(order, a, b)))


def ranked(function, order, rows):
    rank, previous = 0, None
    for position, row in enumerate(in_order(order, rows), 1):
        if function == "ROW_NUMBER" or previous is None or compare(order, previous, row):
            rank = rank + 1 if function == "DENSE_RANK" else position
        previous = row
        yield rank, row


def rows_left(events, columns):
    """In the order of arrival. A retraction takes the oldest row that is equal in those columns."""
    live = []
    for adds, row in steps(events):
        seen = {name: row[name] for name in columns}
        (live.append if adds else live.remove)(seen)
    return live


def random_input(folder, rng, updates, count=250):
    if updates:
        events = random_events(rng, lambda rng: random_row(rng, keys=3), count)
        return change_table(folder, COLUMNS, events), events
    rows = [random_row(rng, keys=3) for _ in range(count)]
    return table(folder, COLUMNS, rows), [(None, row) for row in rows]


@every_shape
@pytest.mark.parametrize("updates", [False, True])
@pytest.mark.parametrize("function", ["ROW_NUMBER", "RANK", "DENSE_RANK"])
def test_top_n(tmp_path, shape, function, updates):
    rng = random.Random(f"{shape.seed} {function} {updates}")
    source, events = random_input(tmp_path, rng, updates)
    for mode, has_rank in [(mode, has_rank) for mode in ("", MINI_BATCH, BATCH_MODE) for has_rank in (False, True)]:
        order = random_order(rng)
        first = rng.choice([1, 1, 2, 4])
        last = first + rng.choice([0, 1, 3, 30])
        rows = rows_left(events, {*SHOWN, *(key[0] for key in order)})
        expected = Counter(
            shown(row) + (rank,) * has_rank
            for key in {row["k"] for row in rows}
            for rank, row in ranked(function, order, [row for row in rows if row["k"] == key])
            if first <= rank <= last
        )
        query = f"""SELECT {", ".join(SHOWN + ("n",) * has_rank)}
            FROM (SELECT *, {function}() OVER (PARTITION BY k ORDER BY {order_text(order)}) AS n FROM t)
            WHERE n BETWEEN {first} AND {last}"""
        changes = run(mode + source + query, shape).changes
        assert fold(changes) == expected, mode + query
        if not mode:
            assert changes == run(source + query).changes, query


@every_shape
@pytest.mark.parametrize("updates", [False, True])
def test_order_by_and_limit(tmp_path, shape, updates):
    rng = random.Random(f"{shape.seed} {updates}")
    source, events = random_input(tmp_path, rng, updates, count=700)
    for mode in ("", BATCH_MODE):
        for clause, kept in [("", slice(None)), ("OFFSET 9", slice(9, None)), ("LIMIT 150 OFFSET 3", slice(3, 153))]:
            order = random_order(rng)
            rows = rows_left(events, {*SHOWN, *(key[0] for key in order)})
            expected = [shown(row) for row in in_order(order, rows)][kept]
            query = f"SELECT {', '.join(SHOWN)} FROM t ORDER BY {order_text(order)} {clause}"
            changes = run(mode + source + query, shape).changes
            if "LIMIT" in clause and not mode:
                assert fold(changes) == Counter(expected), query
            else:
                assert changes == [("+I", row) for row in expected], mode + query


def timed_rows(rng):
    """Each with the watermark just before it."""
    rows, watermark = [], float("-inf")
    for n in range(500):
        time = (n // 4 - rng.randrange(7)) * 1000
        row = {"k": rng.randrange(3), "i": rng.randrange(5), "n": n, "ms": time, "ts": time_text(time)}
        rows.append((watermark, row))
        watermark = max(watermark, time - 3000)
    return rows


@every_shape
def test_order_by_event_time(tmp_path, shape):
    rows = timed_rows(random.Random(shape.seed))
    order = [("ms", "", ""), ("i", "DESC", "")]
    emitted, waiting, previous = [], [], None
    for watermark, row in [*rows, (float("inf"), None)]:
        if watermark != previous:
            emitted += in_order(order, [held for held in waiting if held["ms"] <= watermark])
            waiting = [held for held in waiting if held["ms"] > watermark]
        previous = watermark
        if row and (not emitted or row["ms"] > emitted[-1]["ms"]):
            waiting.append(row)
    result = run(table(tmp_path, TIMED, [row for _, row in rows]) + "SELECT n FROM t ORDER BY ts, i DESC", shape)
    assert result.changes == [("+I", (row["n"],)) for row in emitted]
    assert "late" in result.stderr


@every_shape
@pytest.mark.parametrize("function", ["ROW_NUMBER", "RANK"])
def test_window_top_n(tmp_path, shape, function):
    rows = timed_rows(random.Random(shape.seed))
    partitions = {}
    for watermark, row in rows:
        end = row["ms"] // 5000 * 5000 + 5000
        if watermark < end - 1:
            partitions.setdefault((end, row["k"]), []).append(row)
    expected = [
        ("+I", (row["n"], rank))
        for _, partition in sorted(partitions.items(), key=lambda item: item[0][0])
        for rank, row in ranked(function, [("i", "DESC", "")], partition)
        if rank <= 3
    ]
    query = f"""SELECT n, {function}() OVER (PARTITION BY window_start, window_end, k ORDER BY i DESC) AS place
        FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '5' SECOND) QUALIFY place <= 3"""
    assert run(table(tmp_path, TIMED, [row for _, row in rows]) + query, shape).changes == expected


SET_OPERATIONS = {
    "UNION ALL": lambda left, right: left + right,
    "UNION": lambda left, right: Counter(set(left) | set(right)),
    "INTERSECT ALL": lambda left, right: left & right,
    "INTERSECT": lambda left, right: Counter(set(left) & set(right)),
    "EXCEPT ALL": lambda left, right: left - right,
    "EXCEPT": lambda left, right: Counter(set(left) - set(right)),
}


@every_shape
@pytest.mark.parametrize("updates", [False, True])
def test_set_operations(tmp_path, shape, updates):
    source, events = random_input(tmp_path, random.Random(shape.seed), updates, count=400)
    rows = rows_left(events, SHOWN)
    left = Counter((row["k"], row["s"]) for row in rows if row["p"])
    right = Counter((row["i"], row["s"]) for row in rows)
    for operation, model in SET_OPERATIONS.items():
        query = f"SELECT k, s FROM t WHERE p {operation} SELECT i, s FROM t"
        changes = run(source + query, shape).changes
        assert fold(changes) == model(left, right), operation
        assert changes == run(source + query).changes, operation
        assert fold(run(BATCH_MODE + source + query, shape).changes) == model(left, right), operation
