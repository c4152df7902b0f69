"""Holds every form of read on both axes to a model that tries each pair of days."""

import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby, product

import pytest

LAST_DAY = 40
OPEN = 365  # DAYOFYEAR of the open end.
DAYS = range(1, LAST_DAY + 2)  # The last stands for no limit.
KEYS = range(4)
OPTIONS = "'history.business-key' = 'k', 'history.valid-time' = 'valid', 'history.recorded-time' = 'recorded'"
PERIODS = "DAYOFYEAR(VALID_FROM), DAYOFYEAR(VALID_TO), DAYOFYEAR(ROW_START), DAYOFYEAR(ROW_END)"


@dataclass(frozen=True)
class Version:
    value: int | None  # None for a tombstone.
    valid: int
    recorded: int


def day(number):
    return f"'{date(2025, 12, 31) + timedelta(days=number)} 00:00:00'"


def answer(kind, versions, valid, recorded):
    known = sorted((v for v in versions if v.recorded <= recorded), key=lambda v: v.recorded)
    if kind == "events":
        return known[-1].value if known and known[-1].valid <= valid else None
    steps = {}
    for i, version in enumerate(known):
        if version.value is None:
            if any(later.value is not None and later.valid < version.valid for later in known[i + 1 :]):
                continue
            steps = {start: value for start, value in steps.items() if start < version.valid}
        steps[version.valid] = version.value
    return steps.get(max((start for start in steps if start <= valid), default=None))


def runs(values):
    """Each value, with the half-open days for which it is given."""
    first = DAYS[0]
    for value, group in groupby(values):
        end = first + len(list(group))
        if value is not None:
            yield value, first, end if end <= DAYS[-1] else OPEN
        first = end


class Source:
    """A stored table under random commits, and the versions that they make."""

    def __init__(self, seed, rows_of_a_key):
        self.random = random.Random(seed)
        self.rows_of_a_key = rows_of_a_key
        self.held = defaultdict(set)
        self.versions = defaultdict(list)
        self.serial = 0

    def change(self, key, today):
        slot = self.random.randrange(self.rows_of_a_key)
        held, versions = self.held[key], self.versions[key]
        latest = max((version.recorded for version in versions), default=0)
        if slot in held and self.random.random() < 0.4:
            held.remove(slot)
            if not held:
                versions.append(Version(None, max(today, latest), max(today, latest)))
            return f"DELETE FROM t WHERE k = {key} AND slot = {slot};"
        self.serial += 1
        valid, recorded = self.random.randrange(1, LAST_DAY, 3), self.random.randint(max(today - 9, 1), today + 1)
        is_bound_by_commit = slot in held or (versions and versions[-1].value is None)
        counts_from = max(today, latest) if is_bound_by_commit and recorded <= latest else recorded
        versions.append(Version(self.serial, valid, counts_from))
        held.add(slot)
        return f"REPLACE INTO t VALUES ({key}, {slot}, {self.serial}, {day(valid)}, {day(recorded)});"

    def commits(self, days):
        for today in days:
            changes = [self.change(key, today) for key in self.random.sample(KEYS, 2)]
            yield f"SET silt.commit_time = {day(today)}; BEGIN; {' '.join(changes)} COMMIT;"


class Model:
    def __init__(self, kind, versions):
        self.grid = {(k, v, r): answer(kind, versions[k], v, r) for k, v, r in product(KEYS, DAYS, DAYS)}

    def at(self, valid, recorded):
        return [(k, self.grid[k, valid, recorded]) for k in KEYS if self.grid[k, valid, recorded] is not None]

    def over_valid(self, recorded):
        return [(k, *run) for k in KEYS for run in runs(self.grid[k, v, recorded] for v in DAYS)]

    def over_recorded(self, valid):
        return [(k, *run) for k in KEYS for run in runs(self.grid[k, valid, r] for r in DAYS)]

    def rectangles(self):
        steps = [set(self.over_valid(recorded)) for recorded in DAYS]
        return [(*step, *run[1:]) for step in set().union(*steps) for run in runs(step in s or None for s in steps)]


def clause(axis, number):
    return f"FOR {axis} AS OF TIMESTAMP {day(number)}" if number < DAYS[-1] else ""


def questions(model, chance):
    """Pairs of a query, after its SELECT, and the rows that it must give."""
    valid_period, recorded_period = PERIODS.split(", DAYOFYEAR(ROW_START)")[0], PERIODS.split("VALID_TO), ")[1]
    points = [(chance.choice(DAYS), chance.choice(DAYS)) for _ in range(12)]
    for valid, recorded in [*points, (DAYS[-1], DAYS[-1]), (DAYS[-1], 20), (20, DAYS[-1])]:
        v, r = clause("VALID_TIME", valid), clause("SYSTEM_TIME", recorded)
        low, high = sorted(chance.sample(DAYS[:-1], 2))
        yield f"k, v FROM h {v} {r}", model.at(valid, recorded)
        yield (
            f"k, v FROM h {v} {r} WHERE k IN (1, 3) AND v % 2 = 0",
            [(k, value) for k, value in model.at(valid, recorded) if k % 2 and not value % 2],
        )
        yield (
            f"k, v, {recorded_period} FROM h {v} {r}",
            [row for row in model.over_recorded(valid) if row[2] <= recorded < row[3]],
        )
        for axis, other, period, rows in (
            ("VALID_TIME", r, valid_period, model.over_valid(recorded)),
            ("SYSTEM_TIME", v, recorded_period, model.over_recorded(valid)),
        ):
            start = f"k, v, {period} FROM h {other} FOR {axis}"
            yield f"{start} ALL", rows
            yield f"{start} FROM {day(low)} TO {day(high)}", [x for x in rows if x[2] < high and x[3] > low]
            yield f"{start} BETWEEN {day(low)} AND {day(high)}", [x for x in rows if x[2] <= high and x[3] > low]
    yield f"k, v, {PERIODS} FROM h FOR VALID_TIME ALL FOR SYSTEM_TIME ALL", model.rectangles()
    yield "* FROM present", model.at(DAYS[-1], DAYS[-1])
    yield "* FROM stretches", model.rectangles()
    probes = [(p, p // 3 + 9) for p in range(1, LAST_DAY, 4)]
    yield "* FROM joined", [(v, r, *row) for v, r in probes for row in model.at(v, r)]
    yield JOIN, [(v, r, *row) for v, r in probes for row in model.at(v, r)]


JOIN = """DAYOFYEAR(p.valid) AS a, DAYOFYEAR(p.recorded) AS b, h.k, h.v FROM probes p
    JOIN h FOR VALID_TIME AS OF p.valid FOR SYSTEM_TIME AS OF p.recorded ON TRUE"""


def check(silt, model, chance):
    asked = list(questions(model, chance))
    script = "".join(f"SELECT {number}, {query};" for number, (query, _) in enumerate(asked))
    given = defaultdict(list)
    for line in silt.output(script, "--data", "data", "--output", "changelog").splitlines():
        if line.startswith("+I["):
            number, *row = map(int, line[3:-1].split(", "))
            given[number].append(tuple(row))
    for number, (query, rows) in enumerate(asked):
        assert sorted(given[number]) == sorted(rows), query


@pytest.mark.parametrize("kind", ["events", "timeline"])
@pytest.mark.parametrize("seed", range(6))
def test_reads_agree_with_the_model(silt, kind, seed):
    source = Source(seed, rows_of_a_key=1 + seed % 2)
    key = "k, slot" if seed % 2 else "k"
    probes = ", ".join(f"({day(p)}, {day(p // 3 + 9)})" for p in range(1, LAST_DAY, 4))
    script = f"""SET silt.commit_time = {day(0)};
        CREATE TABLE t (k INT, slot INT, v INT, valid TIMESTAMP(0), recorded TIMESTAMP(3), PRIMARY KEY ({key}));
        CREATE TABLE probes (valid TIMESTAMP(0), recorded TIMESTAMP(0)); INSERT INTO probes VALUES {probes};
        CREATE MATERIALIZED VIEW h WITH ({OPTIONS}, 'history.kind' = '{kind}') AS SELECT * FROM t;
        CREATE MATERIALIZED VIEW present AS SELECT k, v FROM h;
        CREATE MATERIALIZED VIEW stretches AS SELECT k, v, {PERIODS} FROM h FOR VALID_TIME ALL FOR SYSTEM_TIME ALL;
        CREATE MATERIALIZED VIEW joined AS SELECT {JOIN};"""
    for days in (range(2, 14), range(14, LAST_DAY - 2)):
        silt.output(script + "\n".join(source.commits(days)), "--data", "data")
        check(silt, Model(kind, source.versions), source.random)
        script = "COMPACT;"
