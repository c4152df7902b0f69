"""Deduplication, and change streams with a primary key, against models that read one row at a time."""

import random

import pytest
from streams import MINI_BATCH, TEXTS, change_table, every_shape, fold, run, table, time_text

COLUMNS = "k STRING, s STRING, ts TIMESTAMP(3), pt AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND"


def random_rows(rng):
    rows = []
    for n in range(600):
        time = (n // 10 - rng.randrange(6)) * 1000
        key = rng.choice([None, f"k{n // 30}", f"a key that is not inline {n // 4}"])
        rows.append({"k": key, "s": rng.choice([None, *TEXTS[3:6]]), "ms": time, "ts": time_text(time)})
    return rows


def query(order, outputs="k, s, ts"):
    return (
        f"SELECT {outputs} FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY {order}) AS n FROM t) WHERE n = 1"
    )


def shown(row):
    return row["k"], row["s"], row["ts"]


def keep_one(rows, replaces):
    kept, changes = {}, []
    for row in rows:
        old = kept.get(row["k"])
        if old is None or replaces(old, row):
            changes += [("-U", shown(old)), ("+U", shown(row))] if old else [("+I", shown(row))]
            kept[row["k"]] = row
    return changes


RULES = {
    "pt ASC": lambda old, new: False,
    "pt DESC": lambda old, new: old != new,
    "ts DESC": lambda old, new: new["ms"] >= old["ms"],
}


@every_shape
@pytest.mark.parametrize("order", RULES)
def test_deduplication(tmp_path, shape, order):
    rows = random_rows(random.Random(shape.seed))
    sql = table(tmp_path, COLUMNS, rows) + query(order)
    expected = keep_one(rows, RULES[order])
    assert run(sql, shape).changes == expected
    assert fold(run(MINI_BATCH + sql, shape).changes) == fold(expected)


@every_shape
def test_the_earliest_row_waits_for_the_watermark(tmp_path, shape):
    rows = random_rows(random.Random(shape.seed))
    timely = [row for n, row in enumerate(rows) if all(row["ms"] >= other["ms"] - 3000 for other in rows[:n])]
    result = run(table(tmp_path, COLUMNS, rows) + query("ts ASC"), shape)
    assert {op for op, _ in result.changes} == {"+I"}
    assert fold(result.changes) == fold(keep_one(timely, lambda old, new: new["ms"] < old["ms"]))
    assert result.changes == run(table(tmp_path, COLUMNS, rows) + query("ts ASC")).changes
    assert "late" in result.stderr


def normalized(events):
    kept, changes = {}, []
    for before, after in events:
        moves = before and after and before["id"] != after["id"]
        if before and (moves or not after) and before["id"] in kept:
            changes.append(("-D", kept.pop(before["id"])))
        if after:
            old, new = kept.get(after["id"]), (after["id"], after["s"])
            is_insert = moves or not before
            if old is None:
                changes.append(("+I", new))
            elif old != new or not is_insert:
                changes += [("-U", old), ("+U", new)]
            kept[after["id"]] = new
    return changes


@every_shape
def test_a_keyed_change_stream_is_trusted_for_its_key_alone(tmp_path, shape):
    rng = random.Random(shape.seed)
    events = []
    for _ in range(800):
        before = {"id": rng.choice(TEXTS), "s": None}
        after = {"id": before["id"] if rng.random() < 0.8 else rng.choice(TEXTS), "s": rng.choice(TEXTS[3:6])}
        events.append(rng.choice([(None, after), (before, after), (before, None)]))
    source = change_table(tmp_path, "id STRING, s STRING, PRIMARY KEY (id) NOT ENFORCED", events)
    assert run(source + "SELECT id, s FROM t", shape).changes == normalized(events)
