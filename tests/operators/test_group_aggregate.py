"""GROUP BY against a model that recomputes each group after every change."""

import random
from collections import Counter
from decimal import Decimal

import pytest
from streams import (
    BATCH_MODE,
    CALL_SETS,
    COLUMNS,
    MINI_BATCH,
    Call,
    Group,
    change_table,
    difference,
    every_shape,
    fold,
    random_events,
    random_row,
    run,
    steps,
    table,
)


def changelog(events, key, calls):
    groups, shown, changes = {}, {}, []
    for adds, row in steps(events):
        values = tuple(row[name] for name in key)
        group = groups.setdefault(values, Group(calls))
        group.change(adds, row)
        result = values + group.results() if group.rows else None
        changes += difference(shown.get(values), result)
        shown[values] = result
    return changes


def query(key, calls):
    return f"SELECT {', '.join(map(str, key + calls))} FROM t" + (f" GROUP BY {', '.join(key)}" if key else "")


@every_shape
@pytest.mark.parametrize("retracts", [False, True], ids=["inserts", "changes"])
@pytest.mark.parametrize("name", CALL_SETS)
def test_random_input(tmp_path, shape, retracts, name):
    rng = random.Random(f"{shape.seed} {name}")
    calls = CALL_SETS[name]
    if retracts:
        events = random_events(rng, random_row, 250, removes=0.3)
        source = change_table(tmp_path, COLUMNS, events)
    else:
        events = [(None, random_row(rng)) for _ in range(150)]
        source = table(tmp_path, COLUMNS, [row for _, row in events])
    for key in ([], ["k"], ["name", "k"]):
        expected = changelog(events, key, calls)
        assert run(source + query(key, calls), shape).changes == expected
        assert fold(run(MINI_BATCH + source + query(key, calls), shape).changes) == fold(expected)
    final = run(BATCH_MODE + source + query(key, calls), shape).changes
    assert Counter(final) == Counter(("+I", row) for row in fold(expected))


@pytest.mark.parametrize("settings", ["", MINI_BATCH], ids=["plain", "mini-batch"])
def test_a_large_group_grows_and_drains(tmp_path, settings):
    rng = random.Random(1)
    rows = [{"n": n, "s": f"a long text, number {n:06}"} for n in rng.sample(range(10**6), 4000)]
    events = [(None, row) for row in rows] + [(row, None) for row in rng.sample(rows[:-3], len(rows) - 3)]
    calls = [Call("MIN", "n"), Call("MAX", "s"), Call("FIRST_VALUE", "s"), Call("COUNT", "s", True)]
    result = run(settings + change_table(tmp_path, "n INT, s STRING", events) + query([], calls))
    assert fold(result.changes) == fold(changelog([(None, row) for row in rows[-3:]], [], calls))


@every_shape
def test_counts_of_counts(tmp_path, shape):
    events = random_events(random.Random(shape.seed), lambda rng: {"k": rng.randrange(40)}, 600)
    sql = "SELECT n, COUNT(*), MAX(k) FROM (SELECT k, COUNT(*) AS n FROM t GROUP BY k) GROUP BY n"
    counts = [(None, {"k": k, "n": n}) for k, n in fold(changelog(events, ["k"], [Call("COUNT")]))]
    expected = fold(changelog(counts, ["n"], [Call("COUNT"), Call("MAX", "k")]))
    for settings in ("", MINI_BATCH):
        assert fold(run(settings + change_table(tmp_path, "k INT", events) + sql, shape).changes) == expected


@every_shape
def test_cube_is_the_union_of_its_groupings(tmp_path, shape):
    events = random_events(random.Random(shape.seed), random_row, 300, removes=0.15)
    calls = [Call("COUNT"), Call("SUM", "i"), Call("MAX", "s")]
    expected = Counter()
    for hidden in ({}, {"k": None}, {"name": None}, {"k": None, "name": None}):
        masked = [tuple(row and row | hidden for row in pair) for pair in events]
        expected += fold(changelog(masked, ["k", "name"], calls))
    sql = "SELECT k, name, COUNT(*), SUM(i), MAX(s) FROM t GROUP BY CUBE (k, name)"
    assert fold(run(change_table(tmp_path, COLUMNS, events) + sql, shape).changes) == expected


def test_more_filters_than_one_distinct_set_holds(tmp_path):
    source = table(tmp_path, "n INT", [{"n": n % 100} for n in range(300)])
    calls = ", ".join(f"COUNT(DISTINCT n) FILTER (WHERE n < {limit})" for limit in range(70))
    assert run(f"{BATCH_MODE}{source} SELECT {calls} FROM t").changes == [("+I", tuple(range(70)))]


LARGEST = [("TINYINT", 127), ("SMALLINT", 2**15 - 1), ("INT", 2**31 - 1), ("BIGINT", 2**63 - 1)]
LARGEST += [("DECIMAL(38, 0)", 10**38 - 1)]


@pytest.mark.parametrize(("sql_type", "largest"), LARGEST)
def test_a_sum_overflows_only_if_its_result_does(tmp_path, sql_type, largest):
    values = [largest] * 5 + [-largest] * 4
    source = table(tmp_path, f"n {sql_type}", [{"n": n} for n in values])
    assert run(f"{BATCH_MODE}{source} SELECT SUM(n) FROM t").changes == [("+I", (largest,))]
    assert f"out of range for {sql_type}" in run(f"{source} SELECT SUM(n) FROM t", status=1).stderr


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("sql_type", "value"), [("BIGINT", 2**63 - 1), ("DECIMAL(38, 10)", Decimal("9" * 28 + "." + "9" * 10))]
)
def test_a_mean_needs_no_room_for_its_sum(tmp_path, sql_type, value, sign):
    value = Decimal(value).copy_sign(sign)
    source = table(tmp_path, f"n {sql_type}", [{"n": value}] * 9)
    assert run(f"{source} SELECT AVG(n) FROM t").changes == [("+I", (value,))]


@pytest.mark.parametrize(
    "visitors", [["NaN"], ["Infinity"], ["Infinity", "-Infinity"], [1.5e308, 1.5e308], [1e20], [0.1, 0.7]]
)
def test_a_floating_sum_recovers_from_what_is_taken_back(tmp_path, visitors):
    events = [(None, {"f": f}) for f in [1.5, *visitors]] + [({"f": f}, None) for f in visitors]
    result = run(change_table(tmp_path, "f DOUBLE", events) + "SELECT SUM(f), AVG(f), MIN(f), MAX(f) FROM t")
    assert fold(result.changes) == {(1.5,) * 4: 1}


@pytest.mark.parametrize("settings", ["", MINI_BATCH], ids=["plain", "mini-batch"])
def test_a_retraction_for_an_unknown_group_is_reported(tmp_path, settings):
    events = [({"k": 1, "n": 5}, None), (None, {"k": 1, "n": 2}), ({"k": 2, "n": 5}, None)]
    source = change_table(tmp_path, "k INT, n INT", events)
    result = run(f"{settings}{source} SELECT k, COUNT(*), SUM(n), COUNT(DISTINCT n) FROM t GROUP BY k")
    assert result.changes == [("+I", (1, 1, 2, 1))]
    assert "group has no rows" in result.stderr


@every_shape
def test_an_emptied_group_starts_afresh_whatever_was_taken_back(tmp_path, shape):
    events = [(None, {"k": 1, "n": 5}), ({"k": 1, "n": None}, None), (None, {"k": 1, "n": 2}), (None, {"k": 1, "n": 5})]
    source = change_table(tmp_path, "k INT, n INT", events)
    sql = "SELECT k, SUM(n), FIRST_VALUE(n), SUM(DISTINCT n) FROM t GROUP BY k"
    for settings in ("", MINI_BATCH):
        assert fold(run(settings + source + sql, shape).changes) == {(1, 7, 2, 7): 1}


def test_a_retraction_of_an_unknown_value_is_reported(tmp_path):
    source = change_table(tmp_path, "n INT", [(None, {"n": 1}), (None, {"n": 2}), ({"n": 9}, None)])
    result = run(f"{source} SELECT MAX(n) FROM t")
    assert fold(result.changes) == {(2,): 1}
    assert "not in the group" in result.stderr


@pytest.mark.parametrize(
    ("call", "message"), [("SUM(s)", "SUM takes a number, not STRING"), ("MAX(s, s)", "MAX cannot take 2 arguments")]
)
def test_wrong_arguments_are_named(tmp_path, call, message):
    assert message in run(table(tmp_path, "s STRING", []) + f"SELECT {call} FROM t", status=1).stderr
