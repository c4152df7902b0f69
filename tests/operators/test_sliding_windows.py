"""HOP, CUMULATE and SESSION against models that read one row at a time."""

import random
import re
from collections import Counter
from dataclasses import dataclass, field

import pytest
from streams import (
    BATCH_MODE,
    CALL_SETS,
    COLUMNS,
    MINI_BATCH,
    Group,
    Shape,
    change_table,
    fold,
    run,
    table,
    time_text,
)
from test_window_aggregate import SECOND, TIMED, timed_rows

some_shapes = pytest.mark.parametrize("shape", [Shape(1), Shape(4, 1), Shape(4, 7)], ids=str)

BOUNDS = "window_start, window_end"


def interval(millis):
    return f"INTERVAL '{millis / SECOND}' SECOND"


@dataclass(frozen=True)
class Sliding:
    kind: str
    step: int
    size: int
    offset: int = 0

    def __str__(self):
        lengths = ", ".join(map(interval, (self.step, self.size, self.offset)))
        return f"{self.kind}(TABLE t, DESCRIPTOR(ts), {lengths})"

    def windows(self, time):
        if self.kind == "HOP":
            latest = time - (time - self.offset) % self.step
            return [(start, start + self.size) for start in range(latest, time - self.size, -self.step)][::-1]
        start = time - (time - self.offset) % self.size
        return [(start, end) for end in range(start + self.step, start + self.size + 1, self.step) if end > time]


SLIDING = [
    Sliding("HOP", 250, 1000),
    Sliding("HOP", 400, 1500, -100),
    Sliding("HOP", 1000, 300),
    Sliding("CUMULATE", 300, 2400, 700),
]


def with_watermarks(changes, is_batch=False):
    watermark = float("-inf")
    for adds, row in changes:
        yield adds, row, watermark
        if not is_batch:
            watermark = max(watermark, row["ms"] - 2 * SECOND)


def results(windows):
    """From pairs of (start, end, key...) and a group, in the order of their first rows."""
    return [
        ("+I", (time_text(start), time_text(end), *key, *group.results()))
        for (start, end, *key), group in sorted(windows, key=lambda window: window[0][1])
        if group.rows
    ]


def slide(changes, window, key, calls, is_batch=False):
    groups, late = {}, 0
    for adds, row, watermark in with_watermarks(changes, is_batch):
        windows = window.windows(row["ms"])
        still_open = [(start, end) for start, end in windows if watermark < end - 1]
        late += bool(windows and not still_open)
        for bounds in still_open:
            groups.setdefault((*bounds, *(row[name] for name in key)), Group(calls)).change(adds, row)
    return results(groups.items()), late


@dataclass
class Session:
    key: tuple
    start: int
    end: int
    changes: list = field(default_factory=list)  # Of (turn, adds, row).

    def rows(self):
        rows = []
        for _, adds, row in self.changes:
            if adds:
                rows.append(row)
            elif row in rows:
                rows.remove(row)
        return rows


def find_sessions(changes, key, gap, is_batch=False):
    """In the order in which they close, and the number of late rows."""
    sessions, late = [], 0
    for turn, (adds, row, watermark) in enumerate(with_watermarks(changes, is_batch)):
        new = Session(tuple(row[name] for name in key), row["ms"], row["ms"] + gap, [(turn, adds, row)])
        touched = [
            old
            for old in sessions
            if old.key == new.key and watermark < old.end - 1 and old.start <= new.end and new.start <= old.end
        ]
        for old in touched:
            sessions.remove(old)
            new = Session(new.key, min(old.start, new.start), max(old.end, new.end), sorted(old.changes + new.changes))
        if watermark < new.end - 1:
            sessions.append(new)
        else:
            late += 1
    return sorted(sessions, key=lambda session: (session.end, session.changes[0][0])), late


def aggregate_sessions(sessions, calls):
    groups = [((session.start, session.end, *session.key), Group(calls)) for session in sessions]
    for session, (_, group) in zip(sessions, groups, strict=True):
        for row in session.rows():
            group.change(True, row)
    return results(groups)


def session_call(key, gap):
    partition = f" PARTITION BY ({', '.join(key)})" if key else ""
    return f"SESSION(TABLE t{partition}, DESCRIPTOR(ts), {interval(gap)})"


def query(window, key, calls):
    return f"SELECT {', '.join([BOUNDS, *key, *map(str, calls)])} FROM {window} GROUP BY {', '.join([BOUNDS, *key])}"


def inserts(folder, seed, count=300):
    rows = timed_rows(random.Random(seed), count)
    return [(True, row) for row in rows], table(folder, f"{COLUMNS}, {TIMED}", rows)


def updates(folder, seed):
    rng = random.Random(seed)
    changes, live = [], []
    for row in timed_rows(rng, 250):
        changes.append((True, row))
        live.append(row)
        if rng.random() < 0.4:
            changes.append((False, live.pop(rng.randrange(max(len(live) - 4, 0), len(live)))))
    events = [(None, row) if adds else (row, None) for adds, row in changes]
    return changes, change_table(folder, f"{COLUMNS}, {TIMED}", events)


def late_rows(result):
    counts = re.findall(r"left out: (\d+) in total", result.stderr)
    return int(counts[-1]) if counts else 0


@some_shapes
@pytest.mark.parametrize("name", CALL_SETS)
def test_sliding_windows(tmp_path, shape, name):
    changes, source = inserts(tmp_path, f"{shape.seed} {name}")
    for window, key in zip(SLIDING + SLIDING[:1], (["k"], ["k", "name"], ["name"], ["p"], []), strict=True):
        expected, late = slide(changes, window, key, CALL_SETS[name])
        result = run(source + query(window, key, CALL_SETS[name]), shape)
        assert result.changes == expected
        assert late_rows(result) == late


@some_shapes
@pytest.mark.parametrize("name", CALL_SETS)
def test_sessions(tmp_path, shape, name):
    changes, source = inserts(tmp_path, f"{shape.seed} {name}")
    for key, gap in ([], 300), (["name"], 1000), (["k", "p"], 3000):
        sessions, late = find_sessions(changes, key, gap)
        result = run(source + query(session_call(key, gap), key, CALL_SETS[name]), shape)
        assert result.changes == aggregate_sessions(sessions, CALL_SETS[name])
        assert late_rows(result) == late


@some_shapes
@pytest.mark.parametrize("name", ["sums", "picks", "distinct"])
def test_change_streams(tmp_path, shape, name):
    changes, source = updates(tmp_path, f"{shape.seed} {name}")
    calls = CALL_SETS[name]
    for window in SLIDING[1], SLIDING[3]:
        assert run(source + query(window, ["k"], calls), shape).changes == slide(changes, window, ["k"], calls)[0]
    sessions, _ = find_sessions(changes, ["name"], 1000)
    result = run(source + query(session_call(["name"], 1000), ["name"], calls), shape)
    assert result.changes == aggregate_sessions(sessions, calls)


@some_shapes
@pytest.mark.parametrize("make", [inserts, updates])
def test_rows_with_their_windows(tmp_path, shape, make):
    changes, source = make(tmp_path, shape.seed)
    for window in SLIDING:
        expected = [
            ("+I" if adds else "-D", (time_text(start), time_text(end), row["s"]))
            for adds, row in changes
            for start, end in window.windows(row["ms"])
        ]
        assert run(f"{source} SELECT {BOUNDS}, s FROM {window}", shape).changes == expected
    expected = [
        ("+I", (time_text(session.start), time_text(session.end), row["s"], row["i"]))
        for session in find_sessions(changes, ["name"], 1500)[0]
        for row in session.rows()
    ]
    assert run(f"{source} SELECT {BOUNDS}, s, i FROM {session_call(['name'], 1500)}", shape).changes == expected


@some_shapes
def test_results_whose_order_nothing_needs(tmp_path, shape):
    """Windows then wait on another kind of schedule."""
    changes, source = inserts(tmp_path, shape.seed, 600)
    calls = CALL_SETS["one"]
    cases = [(window, slide(changes, window, ["k"], calls)[0]) for window in SLIDING]
    cases.append((session_call(["k"], 2000), aggregate_sessions(find_sessions(changes, ["k"], 2000)[0], calls)))
    for window, expected in cases:
        sql = f"""SELECT {BOUNDS}, COUNT(*), SUM(most) FROM ({query(window, ["k"], ["MAX(i) AS most"])})
            GROUP BY {BOUNDS}"""
        counted = f"SELECT COUNT(*), SUM(most) FROM ({query(window, ['k'], ['MAX(i) AS most'])})"
        by_window = {}
        for _, (start, end, _, most) in expected:
            by_window.setdefault((start, end), []).append(most)
        totals = [(*bounds, len(values), total(values)) for bounds, values in by_window.items()]
        assert fold(run(source + sql, shape).changes) == Counter(totals)
        folded = run(MINI_BATCH + source + counted, shape).changes
        assert fold(folded) == Counter([(len(expected), total([row[3] for _, row in expected]))])


def total(values):
    present = [value for value in values if value is not None]
    return sum(present) if present else None


@some_shapes
def test_batch_mode_leaves_out_no_row(tmp_path, shape):
    calls = CALL_SETS["sums"]
    changes, source = inserts(tmp_path, shape.seed)
    for window in SLIDING:
        result = run(BATCH_MODE + source + query(window, ["k"], calls), shape)
        assert Counter(result.changes) == Counter(slide(changes, window, ["k"], calls, is_batch=True)[0])
    for make in inserts, updates:
        changes, source = make(tmp_path, shape.seed)
        final = Session((), 0, 0, [(0, *change) for change in changes]).rows()
        sessions, _ = find_sessions([(True, row) for row in final], ["k"], 2000, is_batch=True)
        result = run(BATCH_MODE + source + query(session_call(["k"], 2000), ["k"], calls), shape)
        assert Counter(result.changes) == Counter(aggregate_sessions(sessions, calls))


@some_shapes
@pytest.mark.parametrize("count", ["COUNT(*)", "COUNT(DISTINCT n)", "LAST_VALUE(0) + COUNT(*)"])
def test_processing_time_loses_no_row(tmp_path, shape, count):
    source = table(tmp_path, "k INT, n INT, pt AS PROCTIME()", [{"k": n % 5, "n": n} for n in range(2000)])
    for window, copies in (f"HOP(pt, {interval(2)}, {interval(6)})", 3), (f"SESSION(pt, {interval(1)})", 1):
        end = window.replace("(", "_END(", 1)
        rows = [row for _, row in run(f"{source} SELECT {end}, k, {count} FROM t GROUP BY k, {window}", shape).changes]
        assert sum(count for _, _, count in rows) == 2000 * copies
        assert len({(end, k) for end, k, _ in rows}) == len(rows)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '0.001' SECOND, INTERVAL '1' DAY)", "1000000 windows"),
        ("SELECT * FROM HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '0' SECOND, INTERVAL '1' DAY)", "slide must be positive"),
        ("SELECT * FROM HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '1' DAY)", "too few arguments"),
        ("SELECT * FROM CUMULATE(TABLE t, DESCRIPTOR(ts), INTERVAL '7' HOUR, INTERVAL '1' DAY)", "multiple"),
        ("SELECT * FROM SESSION(TABLE t PARTITION BY who, DESCRIPTOR(ts), INTERVAL '1' DAY)", '"who"'),
        ("SELECT * FROM SESSION(TABLE t, DESCRIPTOR(ts), SIZE => INTERVAL '1' DAY)", "DATA, TIMECOL and GAP"),
        ("SELECT TUMBLE_END(ts, INTERVAL '2' DAY) FROM t GROUP BY TUMBLE(ts, INTERVAL '1' DAY)", "no matching window"),
        ("SELECT TUMBLE_END(ts, INTERVAL '1' DAY) FROM t", "no matching window"),
        ("SELECT MAX(TUMBLE_END(ts, INTERVAL '1' DAY)) FROM t GROUP BY TUMBLE(ts, INTERVAL '1' DAY)", "not allowed"),
        ("SELECT ts FROM t GROUP BY TUMBLE(ts, INTERVAL '1' DAY)", "neither grouped nor aggregated"),
        ("SELECT 1 FROM t GROUP BY TUMBLE(ts, INTERVAL '1' DAY), SESSION(ts, INTERVAL '1' DAY)", "only one"),
        ("SELECT 1 FROM t GROUP BY TUMBLE(ts + INTERVAL '1' HOUR, INTERVAL '1' DAY)", "no time attribute"),
    ],
)
def test_mistakes_are_named(tmp_path, sql, message):
    assert message in run(table(tmp_path, TIMED, []) + sql, status=1).stderr
