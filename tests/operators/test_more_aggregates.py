"""Variance, percentiles, the collecting aggregates, large DISTINCT sets and split aggregates, against models."""

import json
import math
import random
import statistics
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import pytest
from streams import (
    BATCH_MODE,
    COLUMNS,
    EXACT,
    MINI_BATCH,
    Shape,
    change_table,
    every_shape,
    fold,
    random_events,
    random_row,
    run,
    steps,
    table,
)

SPLIT = "SET 'table.optimizer.distinct-agg.split.enabled' = 'true';"


def known(values):
    return [value for value in values if value is not None]


def percentile(values, share):
    values = sorted(values)
    rank = (len(values) - 1) * share
    below, above = values[math.floor(rank)], values[math.ceil(rank)]
    return below + (above - below) * (rank - math.floor(rank))


def exact_variance(values, scale):
    variance = statistics.pvariance(map(Fraction, values))
    return EXACT.quantize(EXACT.divide(*variance.as_integer_ratio()), Decimal(10) ** -scale)


def integer_variance(values):
    return (sum(n * n for n in values) - sum(values) ** 2 // len(values)) // len(values)


def or_null(model, least=1):
    return lambda values: model(known(values)) if len(known(values)) >= least else None


def weighted_median(pairs):
    values = [value for value, frequency in pairs if value is not None for _ in range(frequency or 0)]
    return percentile(values, 0.5) if values else None


# Each call, the columns that it reads, and its result from their values in the order of arrival.
MODELS = {
    "LISTAGG(s, ' and so on to ')": ("s", or_null(" and so on to ".join)),
    "ARRAY_AGG(i)": ("i", list),
    "ARRAY_AGG(s)": ("s", list),
    "ARRAY_AGG(w IGNORE NULLS)": ("w", or_null(list)),
    "CARDINALITY(ARRAY_AGG(DISTINCT i))": ("i", lambda values: len(set(values))),
    "COLLECT(s)": ("s", lambda values: dict(Counter(known(values)))),
    "JSON_ARRAYAGG(i NULL ON NULL)": ("i", lambda values: json.dumps(values, separators=(",", ":"))),
    "JSON_ARRAYAGG(p)": ("p", lambda values: json.dumps(known(values), separators=(",", ":"))),
    "APPROX_COUNT_DISTINCT(b)": ("b", lambda values: len(set(known(values)))),
    "PERCENTILE(f, 0.25)": ("f", or_null(lambda values: percentile(values, 0.25))),
    "PERCENTILE(i, ARRAY[0, 0.5, 1])": ("i", or_null(lambda values: [percentile(values, p) for p in (0, 0.5, 1)])),
    "PERCENTILE(f, 0.5, i)": ("fi", weighted_median),
    "VAR_POP(i)": ("i", or_null(integer_variance)),
    "STDDEV_POP(i)": ("i", or_null(lambda values: math.isqrt(integer_variance(values)))),
    "VAR_POP(d)": ("d", or_null(lambda values: pytest.approx(exact_variance(values, 6), abs=Decimal("1.1e-6")))),
    "STDDEV(f)": ("f", or_null(lambda values: pytest.approx(Decimal(statistics.stdev(values))), least=2)),
}


def results(events):
    """Each group's results after all the events. Of equal values, the oldest is the one taken back."""
    groups = {}
    for adds, row in steps(events):
        group = groups.setdefault(row["k"], {columns: [] for columns, _ in MODELS.values()})
        for columns, values in group.items():
            value = row[columns] if len(columns) == 1 else tuple(row[name] for name in columns)
            (values.append if adds else values.remove)(value)
    return {
        key: [model(group[columns]) for columns, model in MODELS.values()]
        for key, group in groups.items()
        if group["i"]
    }


def latest(changes):
    rows = {}
    for op, (key, *values) in changes:
        if op[0] == "+":
            assert key not in rows
            rows[key] = values
        else:
            assert rows.pop(key) == values
    return rows


@every_shape
@pytest.mark.parametrize("retracts", [False, True], ids=["inserts", "changes"])
def test_random_input(tmp_path, shape, retracts):
    rng = random.Random(shape.seed)
    if retracts:
        events = random_events(rng, random_row, 250)
        source = change_table(tmp_path, COLUMNS, events)
    else:
        events = [(None, random_row(rng)) for _ in range(120)]
        source = table(tmp_path, COLUMNS, [row for _, row in events])
    for settings in ("", MINI_BATCH, BATCH_MODE):
        changes = run(f"{settings}{source} SELECT k, {', '.join(MODELS)} FROM t GROUP BY k", shape).changes
        assert latest(changes) == results(events)


@pytest.mark.parametrize(
    ("sql_type", "base"), [("BIGINT", 2**63 - 9), ("BIGINT", -(2**63)), ("DECIMAL(38, 0)", 10**37), ("DOUBLE", 10**12)]
)
def test_a_variance_is_not_lost_in_a_large_mean(tmp_path, sql_type, base):
    source = table(tmp_path, f"n {sql_type}", [{"n": base + n} for n in (0, 4, 0, 4)])
    assert run(f"{BATCH_MODE}{source} SELECT VAR_POP(n), STDDEV_POP(n) FROM t").changes == [("+I", (4, 2))]


@pytest.mark.parametrize("visitor", ["NaN", "Infinity", 1e300, 1e7 + 0.1])
def test_a_variance_recovers_from_what_is_taken_back(tmp_path, visitor):
    events = [(None, {"f": f}) for f in (1.5, visitor, 2.5)] + [({"f": visitor}, None)]
    assert run(change_table(tmp_path, "f DOUBLE", events) + "SELECT VAR_POP(f) FROM t").changes[-1] == ("+U", (0.25,))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("PERCENTILE(n, 1.5)", "between 0.0 and 1.0"),
        ("PERCENTILE(n, 0.5, 9223372036854775807)", "frequencies add up"),
        ("PERCENTILE(s, 0.5)", "PERCENTILE takes a number, not STRING"),
        ("LISTAGG(n)", "LISTAGG takes text, not INT"),
        ("LISTAGG(s, s)", "must be a constant"),
        ("JSON_OBJECTAGG(s VALUE n)", 'the key "a" is there twice'),
        ("JSON_OBJECTAGG(NULLIF(s, 'a') VALUE n)", "NULL"),
        ("VAR_POP(n * 1000000)", "out of range for INT"),
        ("SINGLE_VALUE(n)", "more than one row"),
    ],
)
def test_faults_are_named(tmp_path, call, message):
    source = table(tmp_path, "s STRING, n INT", [{"s": "a", "n": 1}, {"s": "a", "n": 2}])
    assert message in run(f"{source} SELECT {call} FROM t", status=1).stderr


@pytest.mark.parametrize("settings", [MINI_BATCH, BATCH_MODE], ids=["mini-batch", "batch"])
def test_percentiles_of_a_large_group(tmp_path, settings):
    rng = random.Random(2)
    rows = [{"f": rng.uniform(-1e6, 1e6)} for _ in range(70000)]
    events = [(None, row) for row in rows] + [(row, None) for row in rows[-500:]]
    source = settings + change_table(tmp_path, "f DOUBLE", events)
    _, (found,) = run(f"{source} SELECT PERCENTILE(f, ARRAY[0, 0.3, 1]) FROM t").changes[-1]
    left = [row["f"] for row in rows[:-500]]
    assert list(map(float, found)) == pytest.approx([percentile(left, share) for share in (0, 0.3, 1)], rel=1e-12)


@pytest.mark.parametrize("lanes", [1, 4, 28, 29])
def test_distinct_sets_that_grow(tmp_path, lanes):
    rng = random.Random(lanes)
    draws = [lambda: rng.randint(-3000, 3000), lambda: rng.randint(-(2**63), 2**63 - 1), lambda: rng.choice([0, None])]
    rows = [{"k": rng.randrange(3), "n": rng.choice(draws)(), "lane": rng.randrange(lanes)} for _ in range(40000)]
    calls = ", ".join(f"COUNT(DISTINCT n) FILTER (WHERE lane <= {lane})" for lane in range(lanes))
    source = table(tmp_path, "k INT, n BIGINT, lane INT", rows)
    assert latest(run(f"{BATCH_MODE}{source} SELECT k, {calls} FROM t GROUP BY k").changes) == {
        k: [len({row["n"] for row in rows if row["k"] == k and row["lane"] <= lane} - {None}) for lane in range(lanes)]
        for k in range(3)
    }


@pytest.mark.parametrize("settings", [MINI_BATCH, BATCH_MODE], ids=["mini-batch", "batch"])
@pytest.mark.parametrize("batch_rows", [7, None])
@pytest.mark.parametrize("key", ["", "GROUP BY p", "GROUP BY k, name"])
@pytest.mark.parametrize(
    "calls",
    [
        "COUNT(DISTINCT i), COUNT(DISTINCT s) FILTER (WHERE q), SUM(DISTINCT i), AVG(DISTINCT d), MIN(f), AVG(b)",
        "COUNT(DISTINCT i, s), COUNT(*), SUM0(i) FILTER (WHERE i > 9), SUM(d), MAX(s), SUM(i) FILTER (WHERE i > 9)",
        "COUNT(DISTINCT q)",
    ],
)
def test_a_split_changes_nothing(tmp_path, settings, batch_rows, key, calls):
    rng = random.Random(calls)
    source = SPLIT + settings + table(tmp_path, COLUMNS, [random_row(rng) for _ in range(400)])
    query = f"SELECT {calls}{key.replace('GROUP BY', ',')} FROM t {key}"
    assert "partial" in str(run(f"{source} EXPLAIN {query}", Shape(4)).changes)
    assert "partial" not in str(run(f"{source} EXPLAIN {query}", Shape(1)).changes)
    split, whole = (run(source + query, Shape(threads, batch_rows)).changes for threads in (4, 1))
    assert fold(split) == fold(whole)
    # Under mini-batch, which changes are folded depends on where steps end.
    assert settings == MINI_BATCH or split == whole


def test_a_split_sum_overflows_only_if_its_result_does(tmp_path):
    source = BATCH_MODE + table(tmp_path, "n TINYINT", [{"n": n} for n in [127] * 50 + [-127] * 49])
    assert run(f"{source} SELECT SUM(n), AVG(n) FROM t", Shape(4, 7)).changes == [("+I", (127, 1))]
    assert run(f"{source} SELECT SUM(n), COUNT(*) FROM t WHERE n = 0", Shape(4)).changes == [("+I", (None, 0))]
    assert "out of range for TINYINT" in run(f"{source} SELECT SUM(n) FROM t WHERE n > 0", Shape(4), status=1).stderr
