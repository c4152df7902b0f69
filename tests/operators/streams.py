"""What the operator tests share: running a query over generated rows, and a model of each aggregate."""

import json
import math
import subprocess
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

import pytest
from binary import SILT

EXACT = Context(prec=100, rounding=ROUND_HALF_UP)
MINI_BATCH = """
SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.mini-batch.allow-latency' = '1 s';
SET 'table.exec.mini-batch.size' = '1000';
"""
BATCH_MODE = "SET 'execution.runtime-mode' = 'batch';"


@dataclass(frozen=True)
class Shape:
    """How a job is run. No result may depend on it."""

    threads: int = 1
    batch_rows: int | None = None

    @property
    def seed(self):
        return self.threads * 100 + (self.batch_rows or 0)


every_shape = pytest.mark.parametrize(
    "shape",
    [Shape(threads, batch_rows) for threads in (1, 4) for batch_rows in (1, 7, None)],
    ids=lambda shape: f"threads{shape.threads}-batch{shape.batch_rows or 'default'}",
)


@dataclass
class Outcome:
    changes: list
    stderr: str


def run(sql, shape=None, status=0):
    shape = shape or Shape()
    sql = "SET 'table.local-time-zone' = 'UTC';" + sql
    if shape.batch_rows:
        sql = f"SET 'silt.batch-size' = '{shape.batch_rows}';" + sql
    command = [SILT, "run", "--output", "jsonl", "--threads", str(shape.threads), "-"]
    done = subprocess.run(command, input=sql, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    lines = [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]
    changes = [(line["op"], tuple(line["row"].values())) for line in lines if "op" in line]
    return Outcome(changes, done.stderr)


def table(folder, columns, records, file_format="json"):
    """Writes the records, and gives the statement that declares them as table `t`."""
    path = folder / "t.json"
    path.write_text("".join(json.dumps(record, default=str) + "\n" for record in records))
    options = f"'connector' = 'filesystem', 'path' = '{path}', 'format' = '{file_format}'"
    return f"CREATE TABLE t ({columns}) WITH ({options});"


def event(before, after):
    op = "u" if before and after else "c" if after else "d"
    return {"op": op, "before": before, "after": after}


def change_table(folder, columns, events):
    return table(folder, columns, [event(*pair) for pair in events], "debezium-json")


def random_events(rng, make_row, count, removes=0.25, updates=0.25):
    """Pairs of a row that is taken back and one that is added. Either may be None."""
    live, events = [], []
    for _ in range(count):
        draw = rng.random()
        before = live.pop(rng.randrange(len(live))) if live and draw < removes + updates else None
        after = None if before and draw < removes else make_row(rng)
        if after:
            live.append(after)
        events.append((before, after))
    return events


def steps(events):
    """Each change in turn, as (whether it adds, row)."""
    return [(adds, row) for pair in events for adds, row in zip((False, True), pair, strict=True) if row]


def fold(changes):
    """The table that a changelog leaves. It must take back only rows that are there."""
    rows = Counter()
    for op, row in changes:
        rows[row] += 1 if op[0] == "+" else -1
        assert rows[row] >= 0, f"{op}{row} takes back a row that is not there"
    return +rows


def difference(before, after):
    """The changes from one row to another. Either may be None."""
    if before == after:
        return []
    if before is None:
        return [("+I", after)]
    return [("-D", before)] if after is None else [("-U", before), ("+U", after)]


def time_text(millis):
    """As JSON spells a TIMESTAMP(3)."""
    moment = datetime(1970, 1, 1) + timedelta(milliseconds=millis)
    return moment.isoformat(" ", "milliseconds").rstrip("0").rstrip(".")


def total(values):
    return sum(values) if isinstance(values[0], int) else EXACT.divide(*sum(map(Fraction, values)).as_integer_ratio())


def mean(values):
    exact = sum(map(Fraction, values)) / len(values)
    if isinstance(values[0], int):
        return math.trunc(exact)
    if isinstance(values[0], float):
        return Decimal(repr(float(exact)))
    scale = max(6, -values[0].as_tuple().exponent)
    return EXACT.quantize(EXACT.divide(*exact.as_integer_ratio()), Decimal(10) ** -scale)


MODELS = {
    "COUNT": len,
    "SUM": total,
    "SUM0": total,
    "AVG": mean,
    "MIN": min,
    "MAX": max,
    "FIRST_VALUE": lambda values: values[0],
    "LAST_VALUE": lambda values: values[-1],
}


@dataclass(frozen=True)
class Call:
    function: str
    column: str = "*"
    distinct: bool = False
    where: str | None = None  # A BOOLEAN column.

    def __str__(self):
        call = f"{self.function}({'DISTINCT ' if self.distinct else ''}{self.column})"
        return f"{call} FILTER (WHERE {self.where})" if self.where else call


class Group:
    """Keeps each call's values in the order of arrival, and computes its result from scratch."""

    def __init__(self, calls):
        self.rows = 0
        self.values = {call: [] for call in calls}

    def change(self, adds, row):
        self.rows += 1 if adds else -1
        for call, values in self.values.items():
            value = row.get(call.column, 1)
            if value is not None and (call.where is None or row[call.where]):
                (values.append if adds else values.remove)(value)

    def results(self):
        results = []
        for call, values in self.values.items():
            if values:
                results.append(MODELS[call.function](list(set(values)) if call.distinct else values))
            else:
                results.append(0 if call.function in ("COUNT", "SUM0") else None)
        return tuple(results)


COLUMNS = (
    "k INT, name STRING, i INT, b BIGINT, d DECIMAL(10, 2), w DECIMAL(30, 8), f DOUBLE, s STRING, p BOOLEAN, q BOOLEAN"
)
TEXTS = ["", "a", "ab", "twelve bytes", "twelve bytes!", "twelve bytes and more", "twelve bytez", "é", "z" * 40]


def random_row(rng, keys=6):
    row = {
        "k": rng.randrange(keys),
        "name": rng.choice(["short", "a key that is too long to be inline"]),
        "i": rng.randint(-5, 5),
        "b": rng.choice([1, 10**15]) * rng.randint(-9, 9),
        "d": Decimal(rng.randint(-999, 999)).scaleb(-2),
        "w": Decimal(f"{rng.randint(-9, 9) * 10**27 + rng.randint(-3, 3)}E-8"),
        "f": rng.randint(-40, 40) / 4,
        "s": rng.choice(TEXTS),
        "p": rng.random() < 0.5,
        "q": rng.random() < 0.2,
    }
    return {name: None if rng.random() < 0.15 else value for name, value in row.items()}


SUMS = [Call("COUNT"), Call("COUNT", "s"), Call("COUNT", where="p"), Call("SUM0", "i", where="q")]
SUMS += [Call(function, column) for function in ("SUM", "AVG") for column in "ibdwf"]
PICKS = [Call(function, column) for function in ("MIN", "MAX") for column in "ibdwfsp"] + [Call("MAX", "s", where="q")]
ORDERED = [Call(function, column) for function in ("FIRST_VALUE", "LAST_VALUE") for column in "iwfsp"]
DISTINCT = [Call("COUNT", column, True, where) for column in "is" for where in (None, "p", "q")]
DISTINCT += [Call("SUM", "i", True), Call("AVG", "d", True, "p"), Call("MIN", "i", True)]
CALL_SETS = {"sums": SUMS, "picks": PICKS, "ordered": ORDERED, "distinct": DISTINCT, "one": [Call("MAX", "i")]}
