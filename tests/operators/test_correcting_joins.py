"""Joins with time under silt.late-rows = 'correct': whatever comes late, the result ends as the batch answer."""

import json
import random
from collections import Counter

import pytest
from streams import BATCH_MODE, Shape, event, every_shape, fold, run, time_text

CORRECT = "SET 'silt.late-rows' = 'correct';"
SECOND = 1000
KEYS = ["a", "b", "a key that is too long to be inline", None]
VALUES = ["x", "y", "a value that is too long to be inline", None]


def declare(folder, name, records, extra="", file_format="json"):
    path = folder / f"{name}.json"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return f"""CREATE TABLE {name} (k STRING, v STRING, n INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts {extra})
        WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = '{file_format}');"""


def row(seconds, k="a", v="x", n=0):
    return {"k": k, "v": v, "n": n, "ts": time_text(seconds * SECOND)}


def random_rows(rng, count, late=0.2):
    """Two rows a second, of which some are far behind."""
    times = [100 + i // 2 - (rng.randrange(60) if rng.random() < late else 0) for i in range(count)]
    return [row(time, rng.choice(KEYS), rng.choice(VALUES), rng.randrange(4)) for time in times]


def windows(name):
    return f"(SELECT * FROM TABLE(TUMBLE(TABLE {name}, DESCRIPTOR(ts), INTERVAL '5' SECOND)))"


def totals(name):
    return f"""(SELECT window_start, window_end, window_time AS ts, k, MAX(v) AS v, SUM(n) % 4 AS n
        FROM TABLE(HOP(TABLE {name}, DESCRIPTOR(ts), INTERVAL '3' SECOND, INTERVAL '6' SECOND))
        GROUP BY window_start, window_end, window_time, k)"""


NEAR = "b.ts BETWEEN a.ts - INTERVAL '2' SECOND AND a.ts + INTERVAL '1' SECOND"
SAME_WINDOW = "a.window_start = b.window_start AND a.window_end = b.window_end"
INPUTS = {
    "interval": ("l", "r", NEAR),
    "interval ahead": ("l", "r", "b.ts > a.ts + INTERVAL '1' SECOND AND b.ts < a.ts + INTERVAL '5' SECOND"),
    "interval of totals": (totals("l"), "r", NEAR),
    "window": (windows("l"), windows("r"), SAME_WINDOW),
    "window of totals": (totals("l"), totals("r"), SAME_WINDOW),
    "up to a window's end": ("l", totals("r"), "a.ts >= b.window_end - INTERVAL '6' SECOND AND a.ts <= b.window_end"),
}


def queries(left, right, bounds):
    for condition in (f"a.k = b.k AND {bounds}", f"{bounds} AND a.n < b.n"):
        for kind in ("INNER", "LEFT", "RIGHT", "FULL"):
            yield f"SELECT a.k, a.v, a.ts, b.k, b.v, b.n FROM {left} a {kind} JOIN {right} b ON {condition};"
        for test in ("EXISTS", "NOT EXISTS"):
            yield f"SELECT a.k, a.v, a.ts FROM {left} a WHERE {test} (SELECT * FROM {right} b WHERE {condition});"


@pytest.mark.parametrize("shape", [Shape(1, 1), Shape(4, 7), Shape(2)], ids=str)
@pytest.mark.parametrize("inputs", INPUTS)
def test_interval_and_window_joins_end_as_the_batch_answer(tmp_path, shape, inputs):
    rng = random.Random(shape.seed)
    tables = declare(tmp_path, "l", random_rows(rng, 150)) + declare(tmp_path, "r", random_rows(rng, 150))
    for query in queries(*INPUTS[inputs]):
        outcome = run(CORRECT + tables + query, shape)
        assert fold(outcome.changes) == fold(run(BATCH_MODE + tables + query).changes), query
        assert not outcome.stderr


def test_a_window_over_an_outer_interval_join_is_revised(tmp_path):
    rng = random.Random(1)
    tables = declare(tmp_path, "l", random_rows(rng, 300)) + declare(tmp_path, "r", random_rows(rng, 300))
    query = f"""WITH joined AS (SELECT a.ts, b.n FROM l a LEFT JOIN r b ON a.k = b.k AND {NEAR})
        SELECT window_start, COUNT(*), COUNT(n) FROM TABLE(TUMBLE(TABLE joined, DESCRIPTOR(ts), INTERVAL '5' SECOND))
        GROUP BY window_start, window_end;"""
    assert fold(run(CORRECT + tables + query, Shape(4, 7)).changes) == fold(run(BATCH_MODE + tables + query).changes)


@every_shape
def test_a_late_partner_takes_back_the_padded_row(tmp_path, shape):
    tables = declare(tmp_path, "l", [row(10, n=1), row(20, n=2), row(30, n=3)])
    tables += declare(tmp_path, "r", [row(20, n=7), row(10, n=8), row(30, n=9)])
    changes = run(CORRECT + tables + f"SELECT a.n, b.n FROM l a LEFT JOIN r b ON a.k = b.k AND {NEAR};", shape).changes
    assert [change for change in changes if change[1][0] == 1] == [("+I", (1, None)), ("-D", (1, None)), ("+I", (1, 8))]
    assert len(changes) == 5


def test_an_interval_join_leaves_out_rows_beyond_the_horizon(tmp_path):
    tables = declare(tmp_path, "l", [row(time, n=time) for time in range(0, 100, 10)])
    tables += declare(tmp_path, "r", [row(90), row(70), row(20)])
    query = f"SET 'silt.late-rows.horizon' = '30 s'; SELECT a.n FROM l a JOIN r b ON a.k = b.k AND {NEAR};"
    outcome = run(CORRECT + tables + query, Shape(1, 1))
    assert fold(outcome.changes) == Counter([(90,), (70,)])
    assert "horizon" in outcome.stderr


def versions_table(folder, records, file_format="json"):
    return declare(folder, "r", records, ", PRIMARY KEY (k) NOT ENFORCED", file_format)


def temporal(kind="", condition=""):
    return f"SELECT a.k, a.n, a.v, b.v FROM l a {kind} JOIN r FOR SYSTEM_TIME AS OF a.ts b ON a.k = b.k {condition};"


def random_versions(rng, count):
    """Each with the time from which it holds. A delete, which has no value, acts at the watermark if it is late."""
    versions, watermark = [], 0
    for version in random_rows(rng, count):
        if version["k"]:
            deletes = rng.random() < 0.15
            start = max(version["ts"], watermark or version["ts"]) if deletes else version["ts"]
            versions.append((start, deletes, version))
            watermark = max(watermark or "", version["ts"])
    return versions


@every_shape
@pytest.mark.parametrize("probes_update", [False, True])
def test_a_temporal_join_ends_with_the_version_of_each_time(tmp_path, shape, probes_update):
    rng = random.Random(shape.seed)
    probes, versions = random_rows(rng, 400), random_versions(rng, 400)
    tables = versions_table(
        tmp_path, [event(one, None) if deletes else event(None, one) for _, deletes, one in versions], "debezium-json"
    )
    if probes_update:
        events, live = [], []
        for probe in probes:
            events.append(event(live.pop(rng.randrange(len(live))) if live and rng.random() < 0.3 else None, probe))
            live.append(probe)
        probes = live
        tables += declare(tmp_path, "l", events, file_format="debezium-json")
    else:
        tables += declare(tmp_path, "l", probes)

    in_order = sorted(versions, key=lambda version: version[0])
    for kind, condition in (("INNER", ""), ("LEFT", ""), ("INNER", "AND a.n <= b.n"), ("LEFT", "AND a.n <= b.n")):
        expected = Counter()
        for probe in probes:
            earlier = [version for version in in_order if version[2]["k"] == probe["k"] and version[0] <= probe["ts"]]
            _, is_gone, version = earlier[-1] if earlier else (None, True, None)
            matches = not is_gone and (not condition or probe["n"] <= version["n"])
            if matches or kind == "LEFT":
                expected[probe["k"], probe["n"], probe["v"], version["v"] if matches else None] += 1
        outcome = run(CORRECT + tables + temporal(kind, condition), shape)
        assert fold(outcome.changes) == expected
        assert not outcome.stderr


@every_shape
def test_a_late_version_revises_just_the_rows_of_its_time(tmp_path, shape):
    tables = declare(tmp_path, "l", [row(time, n=time) for time in (10, 20, 30, 40)])
    tables += versions_table(tmp_path, [row(5, v="old"), row(25, v="next"), row(50, v="last"), row(15, v="late")])
    assert [(op, n, v) for op, (_, n, _, v) in run(CORRECT + tables + temporal(), shape).changes] == [
        ("+I", 10, "old"),
        ("+I", 20, "old"),
        ("+I", 30, "next"),
        ("+I", 40, "next"),
        ("-U", 20, "old"),
        ("+U", 20, "late"),
    ]


@every_shape
def test_a_late_version_revises_no_row_beyond_the_horizon(tmp_path, shape):
    tables = declare(tmp_path, "l", [row(time, n=time) for time in (10, 20, 80, 95)])
    tables += versions_table(tmp_path, [row(5, v="old"), row(100, v="last"), row(15, v="late")])
    outcome = run(CORRECT + "SET 'silt.late-rows.horizon' = '30 s';" + tables + temporal(), shape)
    assert {n: v for _, n, _, v in fold(outcome.changes)} == {10: "old", 20: "old", 80: "late", 95: "late"}
    assert "horizon" in outcome.stderr
