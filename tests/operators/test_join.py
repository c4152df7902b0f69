"""Regular joins and subqueries against SQLite, on random tables and changelogs."""

import json
import random
import sqlite3
from collections import Counter

import pytest
from streams import BATCH_MODE, MINI_BATCH, Shape, event, every_shape, fold, random_events, run, steps

TEXTS = ["a", "b", "a text that is too long to be inline", "", "z" * 254]
CONDITIONS = [
    "a.k = b.k",
    "a.k = b.k AND a.v < b.v",
    "a.s = b.s AND a.k + 1 = b.v",
    "a.k IS NOT DISTINCT FROM b.k",
    "a.k = b.k AND a.v > 1 AND b.v > 0",
    "a.k = b.k AND a.s <> b.s",
    "a.v > b.v + 2",
    "(a.k = b.k AND a.v = 1) OR (a.k = b.k AND b.v = 2)",
    "a.s = b.s OR (a.s IS NULL AND b.s IS NULL)",
]
FILTERS = ["TRUE", "a.k = 1", "b.k IS NULL", "b.v > 1", "a.v < b.k OR a.s = 'a'", "a.v + b.v > 2"]
OUTPUTS = ["a.k, a.v, a.s, b.k, b.v, b.s", "a.k, b.k", "b.s", "1"]
TESTS = [
    "EXISTS (SELECT * FROM b WHERE {on})",
    "EXISTS (SELECT * FROM b WHERE b.v > 3)",
    "EXISTS (SELECT 1 FROM b WHERE {on} GROUP BY b.s HAVING COUNT(*) > 1)",
    "EXISTS (SELECT 1 FROM b JOIN c ON b.v = c.v AND c.s = a.s WHERE {on})",
    "EXISTS (SELECT 1 FROM b WHERE {on} AND NOT EXISTS (SELECT 1 FROM c WHERE c.k = a.v AND c.v = b.v))",
    "EXISTS (SELECT 1 FROM (SELECT DISTINCT b.v FROM b WHERE {on}) d WHERE d.v > 1)",
    "a.v IN (SELECT k FROM b)",
    "a.v IN (SELECT k FROM b WHERE k > 2)",
    "a.s IN (SELECT s FROM b WHERE {on})",
    "a.v IN (SELECT COUNT(*) FROM b WHERE {on})",
    "a.v IN (SELECT b.v + a.k FROM b WHERE b.v > 2)",
    "(a.k, a.v) IN (SELECT k, v FROM b WHERE s = 'a')",
    "(SELECT MAX(k) FROM b WHERE {on}) IN (SELECT v FROM c)",
    "a.v = (SELECT MAX(v) FROM b WHERE {on})",
    "a.v < (SELECT COUNT(*) + 1 FROM b WHERE {on})",
    "a.v < (SELECT COUNT(*) + a.k FROM b WHERE {on})",
    "a.v > (SELECT SUM(b.v - a.k) FROM b WHERE {on})",
    "a.v = (SELECT b.v FROM b WHERE {on} ORDER BY b.v DESC LIMIT 1)",
    "a.v IN (SELECT b.v FROM b WHERE {on} ORDER BY b.v DESC LIMIT 2 OFFSET 1)",
]
PLACES = [
    "SELECT * FROM a WHERE {test}",
    "SELECT * FROM a WHERE NOT ({test})",
    "SELECT * FROM a WHERE a.k = 0 OR {test}",
    "SELECT k, v, {test} FROM a",
    "SELECT k, SUM(CASE WHEN {test} THEN 1 ELSE 0 END) FROM a GROUP BY k",
    "SELECT k, COUNT(*) FROM a GROUP BY k, v, s HAVING NOT ({test})",
    "SELECT a.k, x.v FROM a LEFT JOIN c x ON a.k = x.k AND {test}",
]


def random_row(rng):
    row = {"k": rng.randrange(4), "v": rng.randrange(5), "s": rng.choice(TEXTS)}
    return {name: None if rng.random() < 0.12 else value for name, value in row.items()}


class Tables:
    """Tables a, b and c in files, each with or without retractions, and what is left of them in SQLite."""

    def __init__(self, folder, rng):
        self.sqlite = sqlite3.connect(":memory:")
        self.definitions = ""
        for name in "abc":
            share = rng.choice([0, 0.25])
            events = random_events(rng, random_row, rng.choice([0, 6, 30, 30]), share, share)
            records = [event(*pair) if share else pair[1] for pair in events]
            self.definitions += define(folder, name, records, "debezium-json" if share else "json")
            rows = fold(("+" if adds else "-", tuple(row.values())) for adds, row in steps(events))
            self.sqlite.execute(f"CREATE TABLE {name} (k, v, s)")
            self.sqlite.executemany(f"INSERT INTO {name} VALUES (?, ?, ?)", rows.elements())

    def check(self, query, shape, mode="", same_as=None):
        expected = Counter(self.sqlite.execute(same_as or query))
        assert fold(run(mode + self.definitions + query, shape).changes) == expected, mode + query


def define(folder, name, records, file_format="json", columns="k INT, v INT, s STRING"):
    path = folder / f"{name}.json"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    options = f"'connector' = 'filesystem', 'path' = '{path}', 'format' = '{file_format}'"
    return f"CREATE TABLE {name} ({columns}) WITH ({options});"


def random_mode(rng):
    return rng.choice(["", "", MINI_BATCH, BATCH_MODE])


@every_shape
@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL"])
def test_joins(tmp_path, shape, kind):
    rng = random.Random(f"{shape.seed} {kind}")
    for condition in CONDITIONS:
        third = rng.choice(["", "", "LEFT JOIN c ON c.k = b.v", "JOIN c ON c.s = a.s AND c.v = b.k"])
        query = f"SELECT {rng.choice(OUTPUTS)} FROM a {kind} JOIN b ON {condition} {third} WHERE {rng.choice(FILTERS)}"
        Tables(tmp_path, rng).check(query, shape, random_mode(rng))


@every_shape
def test_subqueries(tmp_path, shape):
    rng = random.Random(shape.seed)
    for test in TESTS:
        query = rng.choice(PLACES).format(test=test.format(on=f"({rng.choice(CONDITIONS)})"))
        Tables(tmp_path, rng).check(query, shape, random_mode(rng))


@pytest.mark.parametrize("quantifier", ["SOME", "ALL"])
@pytest.mark.parametrize("operator", ["=", "<>", "<", "<=", ">", ">="])
def test_some_and_all(tmp_path, quantifier, operator):
    rng = random.Random(quantifier + operator)
    decisive = int(quantifier == "SOME")
    for place in PLACES[:4]:
        rows = f"FROM b WHERE ({rng.choice([*CONDITIONS, 'TRUE', 'b.v > 2'])})"
        comparison = f"(a.v {operator} b.v)"
        spelt_out = f"""CASE WHEN EXISTS (SELECT 1 {rows} AND {comparison} = {decisive}) THEN {decisive}
            WHEN NOT EXISTS (SELECT 1 {rows} AND {comparison} IS NULL) THEN {1 - decisive} END"""
        query = place.format(test=f"a.v {operator} {quantifier} (SELECT b.v {rows})")
        Tables(tmp_path, rng).check(query, Shape(4, 7), random_mode(rng), place.format(test=spelt_out))


@pytest.mark.parametrize("condition", CONDITIONS)
def test_lateral(tmp_path, condition):
    tables = Tables(tmp_path, random.Random(condition))
    rows = f"FROM b WHERE {condition}"
    tables.check(
        f"SELECT a.k, x.w FROM a LEFT JOIN LATERAL (SELECT b.v + a.v AS w {rows}) x ON TRUE",
        Shape(4),
        same_as=f"SELECT a.k, b.v + a.v FROM a LEFT JOIN b ON {condition}",
    )
    tables.check(
        f"SELECT * FROM a, LATERAL (SELECT COUNT(*), MIN(b.s) {rows}) x",
        Shape(1, 7),
        same_as=f"SELECT *, (SELECT COUNT(*) {rows}), (SELECT MIN(b.s) {rows}) FROM a",
    )


def test_comma_joins_wait_for_a_condition(tmp_path):
    tables = Tables(tmp_path, random.Random(3))
    query = "SELECT * FROM a, b, c WHERE a.k = c.k AND b.v = c.v"
    tables.check(query, Shape())


@every_shape
@pytest.mark.parametrize("kind", ["INNER", "FULL"])
def test_one_key_with_many_rows(tmp_path, shape, kind):
    rng = random.Random(shape.seed)
    events = random_events(rng, lambda rng: {"k": 1, "v": rng.randrange(900), "s": rng.choice(TEXTS)}, 3000, 0.1)
    script = define(tmp_path, "a", [event(*pair) for pair in events], "debezium-json")
    early, late = {"k": 1, "v": 300}, {"k": 1, "v": 600}
    script += define(tmp_path, "b", [event(None, early), event(early, late)], "debezium-json")
    changes = run(f"{script} SELECT a.v, b.v FROM a {kind} JOIN b ON a.k = b.k AND a.v > b.v", shape).changes
    values = fold(("+" if adds else "-", row["v"]) for adds, row in steps(events)).elements()
    assert fold(changes) == Counter((v, 600 if v > 600 else None) for v in values if v > 600 or kind == "FULL")


def test_the_delete_of_a_row_that_never_came_is_ignored(tmp_path):
    script = define(tmp_path, "a", [event(None, {"k": 1, "v": 1}), event({"k": 1, "v": 2}, None)], "debezium-json")
    changes = run(script + "SELECT a.v FROM a LEFT JOIN (VALUES (1)) b (k) ON a.k = b.k").changes
    assert fold(changes) == {(1,): 1}


def test_doubles_match_by_value():
    side = "(VALUES (0e0), (-0e0), (SQRT(-1e0)))"
    assert fold(run(f"SELECT 1 FROM {side} a (x) JOIN {side} b (x) ON a.x = b.x").changes) == {(1,): 4}


@pytest.mark.parametrize("condition", ["b.k = a.k", "b.k = a.k AND b.v >= a.k", "b.k <= a.k"])
def test_a_scalar_subquery_may_not_have_two_rows(condition):
    query = (
        f"SELECT (SELECT v FROM (VALUES (1, 5), (2, 6), (2, 7)) b (k, v) WHERE {condition}) FROM (VALUES {{}}) a (k)"
    )
    assert fold(run(query.format("(0), (1)")).changes) == {(None,): 1, (5,): 1}
    assert "more than one row" in run(query.format("(2)"), status=1).stderr
