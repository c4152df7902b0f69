"""TUMBLE against a model that reads one row at a time."""

import random
import re
from collections import Counter
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from streams import CALL_SETS, COLUMNS, Group, change_table, every_shape, random_row, run, table, time_text

SECOND, MINUTE, HOUR = 1000, 60_000, 3_600_000
TIMED = "ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '2' SECOND"


def timed_rows(rng, count):
    """Roughly in order, across the epoch, with gaps and with times on the edges of windows."""
    clock, rows = -20 * SECOND, []
    for _ in range(count):
        clock += 10 * HOUR if rng.random() < 0.01 else rng.choice([0, 1, 499, 500])
        time = clock - rng.randrange(4 * SECOND)
        if rng.random() < 0.3:
            time = time // SECOND * SECOND - rng.randrange(3)
        rows.append(random_row(rng) | {"ms": time, "ts": time_text(time)})
    return rows


def tumble(changes, key, calls, size, offset):
    """The rows of all windows in the order in which they close, and the number of late rows."""
    groups, watermark, late = {}, None, 0
    for adds, row in changes:
        end = ((row["ms"] - offset) // size + 1) * size + offset
        if watermark is not None and watermark >= end - 1:
            late += 1
        else:
            groups.setdefault((end, *(row[name] for name in key)), Group(calls)).change(adds, row)
        watermark = row["ms"] - 2 * SECOND if watermark is None else max(watermark, row["ms"] - 2 * SECOND)
    closed = sorted(groups.items(), key=lambda item: item[0][0])
    return [
        ("+I", (time_text(end - size), time_text(end - 1), *values, *group.results()))
        for (end, *values), group in closed
        if group.rows
    ], late


def query(key, calls, size, offset):
    window = (
        f"TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '{size // SECOND}' SECOND, INTERVAL '{offset // SECOND}' SECOND)"
    )
    outputs = ", ".join(["window_start", "window_time", *key, *map(str, calls)])
    return (
        f"SELECT {outputs} FROM TABLE({window}) GROUP BY {', '.join(['window_start, window_end, window_time', *key])}"
    )


@every_shape
@pytest.mark.parametrize("name", CALL_SETS)
def test_random_input(tmp_path, shape, name):
    rng = random.Random(f"{shape.seed} {name}")
    rows = timed_rows(rng, 500)
    source = table(tmp_path, f"{COLUMNS}, {TIMED}", rows)
    for key, size, offset in ([], 3 * SECOND, 0), (["k", "name"], 7 * SECOND, -2 * SECOND):
        expected, late = tumble([(True, row) for row in rows], key, CALL_SETS[name], size, offset)
        result = run(source + query(key, CALL_SETS[name], size, offset), shape)
        assert result.changes == expected
        assert late and re.search(rf"\b{late} late rows|late rows.*\b{late}\b", result.stderr)


@every_shape
@pytest.mark.parametrize("name", CALL_SETS)
def test_random_changes(tmp_path, shape, name):
    rng = random.Random(f"{shape.seed} {name}")
    changes, live = [], []
    for row in timed_rows(rng, 400):
        changes.append((True, row))
        live.append(row)
        if rng.random() < 0.5:
            changes.append((False, live.pop(rng.randrange(max(len(live) - 4, 0), len(live)))))
    source = change_table(tmp_path, f"{COLUMNS}, {TIMED}", [(None, r) if adds else (r, None) for adds, r in changes])
    expected, _ = tumble(changes, ["k"], CALL_SETS[name], 5 * SECOND, 0)
    assert run(source + query(["k"], CALL_SETS[name], 5 * SECOND, 0), shape).changes == expected


@every_shape
def test_assigning_windows_drops_nothing(tmp_path, shape):
    rows = timed_rows(random.Random(shape.seed), 500)
    sql = "SELECT window_start, window_end FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '3' SECOND))"
    starts = [row["ms"] // 3000 * 3000 for row in rows]
    expected = [("+I", (time_text(start), time_text(start + 3000))) for start in starts]
    assert run(table(tmp_path, TIMED, rows) + sql, shape).changes == expected


@pytest.mark.parametrize("minutes", [20, 60, 90, 1440])
@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("America/New_York", "2026-03-07"),
        ("America/New_York", "2026-10-31"),
        ("Australia/Lord_Howe", "2026-04-04"),
        ("Australia/Lord_Howe", "2026-10-03"),
        ("Asia/Kathmandu", "2026-01-01"),
    ],
)
def test_windows_follow_the_wall_clock(tmp_path, zone, day, minutes):
    first = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
    instants = [int(first) + 7 * 60 * n for n in range(500)]
    expected = Counter()
    for instant in instants:
        local = datetime.fromtimestamp(instant, ZoneInfo(zone)).replace(tzinfo=UTC).timestamp()
        expected[time_text(local * SECOND // (minutes * MINUTE) * minutes * MINUTE)] += 1
    columns = "ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR ts AS ts"
    source = table(tmp_path, columns, [{"ms": instant * SECOND} for instant in instants])
    result = run(
        f"""SET 'table.local-time-zone' = '{zone}'; {source}
        SELECT window_start, COUNT(*) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '{minutes}' MINUTE(4)))
        GROUP BY window_start, window_end"""
    )
    assert Counter(result.changes) == Counter(("+I", row) for row in expected.items())
    assert "late" not in result.stderr


@every_shape
def test_processing_time_windows_lose_no_row(tmp_path, shape):
    source = table(tmp_path, "k INT, pt AS PROCTIME()", [{"k": n % 5} for n in range(2000)])
    sql = """SELECT window_end, k, COUNT(*) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(pt), INTERVAL '0.002' SECOND))
        GROUP BY window_start, window_end, k"""
    rows = [row for _, row in run(source + sql, shape).changes]
    assert sum(count for _, _, count in rows) == 2000
    assert len({(end, k) for end, k, _ in rows}) == len(rows)
