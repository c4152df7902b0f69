"""Joins that search by two ranges at once, against a plain reading of their conditions."""

import random

import pytest

FILE = "WITH ('connector' = 'filesystem', 'path' = '{}.csv', 'format' = 'csv', 'csv.null-literal' = 'None')"
HISTORY = """WITH ('history.business-key' = 'k', 'history.valid-time' = 'v', 'history.recorded-time' = 'r',
    'history.kind' = '{}')"""


def write(silt, name, rows):
    (silt.folder / f"{name}.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def pairs(silt, script):
    done = silt.run(script, "-o", "csv")
    assert done.returncode == 0, done.stderr
    return sorted(tuple(map(int, line.split(","))) for line in done.stdout.splitlines() if line[:1].isdigit())


@pytest.mark.parametrize("kind", ["events", "timeline"])
@pytest.mark.parametrize(("probes", "count"), [("orders", 40), ("orders", 2000), ("order_file", 500)])
def test_both_times_from_columns(silt, kind, probes, count):
    chance = random.Random(count)

    def moment():
        return f"2026-01-01 00:{chance.randrange(5):02}:{chance.randrange(60):02}"

    versions = [(x % 2, x, moment(), f"2026-01-01 00:{x // 60:02}:{x % 60:02}") for x in range(300)]
    orders = [(n, n % 3, moment(), moment()) for n in range(count)]
    write(silt, "versions", chance.sample(versions, len(versions)))
    write(silt, "orders", orders)
    expected = []
    for n, key, valid, recorded in orders:
        known = [row for row in versions if row[0] == key and row[3] <= recorded]
        holding = [(v, x) for _, x, v, _ in (known[-1:] if kind == "events" else known) if v <= valid]
        expected += [(n, max(holding)[1])] if holding else []
    columns = "(k INT, x INT, v TIMESTAMP(0), r TIMESTAMP(0))"
    script = f"""CREATE TABLE version_file {columns} {FILE.format("versions")};
        CREATE TABLE h {columns} {HISTORY.format(kind)}; INSERT INTO h SELECT * FROM version_file;
        CREATE TABLE order_file (n INT, k INT, a TIMESTAMP(0), b TIMESTAMP(0)) {FILE.format("orders")};
        CREATE TABLE orders AS SELECT * FROM order_file;
        SELECT n, x FROM {probes} o JOIN h FOR VALID_TIME AS OF o.a FOR SYSTEM_TIME AS OF o.b ON h.k = o.k"""
    assert pairs(silt, script) == expected


@pytest.mark.parametrize("spread", [1, 4, 100])
@pytest.mark.parametrize("left", ["f", "t"])
def test_boxes_that_overlap_or_have_nulls(silt, spread, left):
    chance = random.Random(spread)
    boxes = [(n, *(chance.choice([None, *range(spread)] + [0] * 5) for _ in range(4))) for n in range(200)]
    write(silt, "boxes", boxes)
    whole = [box for box in boxes if None not in box]
    expected = [
        (p[0], q[0]) for p in whole for q in whole if p[1] <= q[2] and p[2] >= q[1] and p[3] <= q[4] and p[4] >= q[3]
    ]
    script = f"""CREATE TABLE f (n INT, a BIGINT, b BIGINT, c BIGINT, d BIGINT) {FILE.format("boxes")};
        CREATE TABLE t AS SELECT * FROM f;
        SELECT p.n, q.n FROM {left} p JOIN t q ON p.a <= q.b AND p.b >= q.a AND p.c < q.d + 1 AND p.d >= q.c
          AND p.a <= q.b"""
    assert pairs(silt, script) == expected
    assert pairs(silt, script.replace("p.c < q.d + 1", "p.c <= q.d")) == expected
