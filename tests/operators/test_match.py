"""MATCH_RECOGNIZE against a model that searches the whole of each partition from one row after another."""

import random
from collections import Counter
from dataclasses import dataclass

import pytest
from streams import BATCH_MODE, TEXTS, change_table, every_shape, run, table, time_text

COLUMNS = "id INT, k INT, v INT, s STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND"
MANY = 10**9
QUANTIFIERS = {
    "": (1, 1),
    "{2}": (2, 2),
    "?": (0, 1),
    "+": (1, MANY),
    "*": (0, MANY),
    "{2,3}": (2, 3),
    "+?": (1, MANY),
    "*?": (0, MANY),
    "{1,3}?": (1, 3),
}
# Each sees the rows of its own variable, of the match, and of the partition, all of which end in the row being tested.
ROW_CONDITIONS = {
    "TRUE": lambda own, match, rows: True,
    "@.v > 2": lambda own, match, rows: own[-1]["v"] > 2,
    "v < 6": lambda own, match, rows: own[-1]["v"] < 6,
}
CONDITIONS = ROW_CONDITIONS | {
    "@.v + 1 > FIRST(v)": lambda own, match, rows: own[-1]["v"] + 1 > match[0]["v"],
    "SUM(@.v) < 12 AND @.v > 0": lambda own, match, rows: sum(row["v"] for row in own) < 12 and own[-1]["v"] > 0,
    "COUNT(DISTINCT s) < 4": lambda own, match, rows: len({row["s"] for row in match}) < 4,
    "LAST(@.v, 1) IS NULL OR @.v > LAST(@.v, 1)": lambda own, match, rows: len(own) < 2 or own[-1]["v"] > own[-2]["v"],
    "@.v >= PREV(@.v, 2)": lambda own, match, rows: len(rows) > 2 and own[-1]["v"] >= rows[-3]["v"],
}


@dataclass
class Variable:
    name: str
    quantifier: str
    condition: str

    def __post_init__(self):
        self.least, self.most = QUANTIFIERS[self.quantifier]
        self.is_greedy = self.quantifier in ("+", "*", "{2,3}")


def matches_from(pattern, rows, start, taken):
    """Every way to complete the pattern, best first. `taken` counts the rows of each variable so far."""
    variable, count, end = pattern[len(taken) - 1], taken[-1], start + sum(taken)
    if count and count >= variable.least and not any(later.least for later in pattern[len(taken) :]):
        yield taken + [0] * (len(pattern) - len(taken))
        return
    if end == len(rows):
        return
    fits = CONDITIONS[variable.condition](rows[end - count : end + 1], rows[start : end + 1], rows[: end + 1])
    ways = [[*taken[:-1], count + 1]] if fits and count < variable.most else []
    if count >= variable.least and len(taken) < len(pattern) and not (fits and variable.is_greedy):
        ways.append([*taken, 0])
    for way in ways:
        yield from matches_from(pattern, rows, start, way)


def model(pattern, rows, skip, within):
    start = 0
    while start < len(rows):
        in_time = [row for row in rows if row["time"] < rows[start]["time"] + within]
        counts = min(matches_from(pattern, in_time, start, [0]), key=sum, default=None)
        if counts:
            match = rows[start : start + sum(counts)]
            yield (match[0]["k"], match[0]["id"], max(row["s"] for row in match), *counts)
        start += sum(counts) if counts and skip == "PAST LAST ROW" else 1


def random_pattern(rng):
    conditions = list(rng.choice([ROW_CONDITIONS, CONDITIONS]))
    while True:
        names = "ABCD"[: rng.randint(1, 4)]
        pattern = [Variable(name, rng.choice(list(QUANTIFIERS)), rng.choice(conditions)) for name in names]
        required = [i for i, variable in enumerate(pattern) if variable.least]
        if required and not any(variable.is_greedy for variable in pattern[required[-1] :]):
            return pattern


def query(pattern, skip, within):
    return f"""SELECT * FROM t MATCH_RECOGNIZE (
        PARTITION BY k ORDER BY ts, id
        MEASURES FIRST(id) AS began, MAX(s) AS top, {", ".join(f"COUNT({v.name}.id) AS n{v.name}" for v in pattern)}
        AFTER MATCH SKIP {skip}
        PATTERN ({" ".join(v.name + v.quantifier for v in pattern)})
        {f"WITHIN INTERVAL '{within}' SECOND" if within < MANY else ""}
        DEFINE {", ".join(f"{v.name} AS {v.condition.replace('@', v.name)}" for v in pattern)})"""


def random_rows(rng, count):
    rows = []
    for i in range(count):
        time = i // 2 + rng.randrange(4)
        row = {"id": i, "k": rng.randrange(3), "v": rng.randrange(9), "s": rng.choice(TEXTS), "time": time}
        rows.append(row | {"ts": time_text(time * 1000)})
    return rows


def expected_matches(pattern, rows, skip, within):
    rows = sorted(rows, key=lambda row: (row["time"], row["id"]))
    partitions = [[row for row in rows if row["k"] == k] for k in range(3)]
    return Counter(("+I", match) for partition in partitions for match in model(pattern, partition, skip, within))


@every_shape
def test_random_patterns(tmp_path, shape):
    rng = random.Random(shape.seed)
    for _ in range(12):
        pattern, rows = random_pattern(rng), random_rows(rng, 60)
        skip, within = rng.choice(["PAST LAST ROW", "TO NEXT ROW"]), rng.choice([MANY, 8])
        sql = table(tmp_path, COLUMNS, rows) + query(pattern, skip, within)
        expected = expected_matches(pattern, rows, skip, within)
        assert Counter(run(BATCH_MODE + sql, shape).changes) == expected, sql
        changes = run(sql, shape).changes
        assert changes == run(sql).changes, sql
        # On a stream, only WITHIN ends an attempt that is still open after the last row.
        assert Counter(changes) == expected if within < MANY else Counter(changes) <= expected, sql


@every_shape
def test_a_row_can_be_taken_back_before_its_turn(tmp_path, shape):
    rng = random.Random(shape.seed)
    pattern, rows = [Variable("A", "+", "v < 6"), Variable("B", "", "TRUE")], random_rows(rng, 80)
    events = [event for row in rows for event in [(None, row), (row, None)][: 1 + (row["id"] % 3 == 0)]]
    changes = run(change_table(tmp_path, COLUMNS, events) + query(pattern, "TO NEXT ROW", 8), shape).changes
    assert Counter(changes) == expected_matches(pattern, [row for row in rows if row["id"] % 3], "TO NEXT ROW", 8)


def test_partial_matches_are_limited(tmp_path):
    rows = [{"id": i, "k": 0, "v": 0, "s": "", "ts": time_text(i)} for i in range(10100)]
    source = table(tmp_path, COLUMNS, [*rows, rows[-1] | {"id": 10100, "v": 7}])
    pattern = [Variable("A", "+", "v < 6"), Variable("B", "", "TRUE")]
    assert "more than 10000 partial matches" in run(source + query(pattern, "TO NEXT ROW", MANY), status=1).stderr
    assert run(source + query(pattern, "PAST LAST ROW", MANY)).changes == [("+I", (0, 0, "", 10100, 1))]


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("ORDER BY id MEASURES A.v AS x PATTERN (A)", "must start with a time attribute"),
        ("ORDER BY ts MEASURES A.v AS x PATTERN (A B+)", "cannot end in a greedy quantifier"),
        ("ORDER BY ts MEASURES A.v AS x PATTERN (A?)", "cannot be empty"),
        ("ORDER BY ts MEASURES A.v AS x PATTERN (A B A)", '"A" twice'),
        ("ORDER BY ts MEASURES A.v AS x PATTERN (A) DEFINE Z AS TRUE", 'no variable "Z"'),
        ("ORDER BY ts MEASURES SUM(A.v + B.v) AS x PATTERN (A B)", "only one pattern variable"),
        ("ORDER BY ts MEASURES A.v AS x AFTER MATCH SKIP TO FIRST A PATTERN (A B)", "is the first row of a match"),
        ("ORDER BY ts MEASURES A.v AS x AFTER MATCH SKIP TO B PATTERN (A B? C) DEFINE B AS FALSE", "has no row"),
    ],
)
def test_mistakes_are_named(tmp_path, clauses, message):
    source = table(tmp_path, COLUMNS, random_rows(random.Random(1), 5))
    assert message in run(f"{source} SELECT * FROM t MATCH_RECOGNIZE ({clauses})", status=1).stderr
