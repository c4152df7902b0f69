"""Random histories, read in every way, against a list of versions."""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest
from reading_support import check_all, results, values

NEVER = 10**6


@dataclass
class Version:
    key: int
    value: int | None
    start: int
    is_update: bool
    end: int = NEVER
    was_updated: bool = False


def text(hour):
    return str(datetime(2024, 3, 30) + timedelta(hours=hour))


def stamp(hour):
    return f"TIMESTAMP '{text(hour)}'"


def make_history(rng, is_keyed):
    script = f"CREATE TABLE t (k INT {'PRIMARY KEY' * is_keyed}, v INT) WITH SYSTEM VERSIONING;\n"
    versions = []
    for hour in range(2, 60, 2):
        script += f"SET silt.commit_time = '{text(hour)}';\n"
        low, value, action = rng.randrange(8), rng.choice([None, 1, 2]), rng.choice("iiuud")
        hit = [v for v in versions if v.end == NEVER and low <= v.key <= low + 2]
        if action == "i":
            keys = [k for k in range(low, low + 3) if not is_keyed or all(v.key != k for v in hit)]
            versions += [Version(k, value, hour, False) for k in keys]
            script += f"INSERT INTO t VALUES {values((k, value) for k in keys)};\n" if keys else ""
            continue
        change = "DELETE FROM t" if action == "d" else f"UPDATE t SET v = {value or 'NULL'}"
        script += f"{change} WHERE k BETWEEN {low} AND {low + 2};\n" + "COMPACT;\n" * (rng.random() < 0.15)
        for version in hit:
            version.end, version.was_updated = hour, action == "u"
            versions += [Version(version.key, value, hour, True)] * (action == "u")
    return script, versions


def held(versions, hour):
    return [(v.key, v.value) for v in versions if v.start <= hour < v.end]


def difference(before, after, is_keyed):
    lost, gained = Counter(before) - Counter(after), Counter(after) - Counter(before)
    in_both = {k for k, _ in lost} & {k for k, _ in gained} if is_keyed else set()
    return [("-U" if k in in_both else "-D", k, v) for k, v in lost.elements()] + [
        ("+U" if k in in_both else "+I", k, v) for k, v in gained.elements()
    ]


def changes(versions, a, b):
    made = [("+U" if v.is_update else "+I", text(v.start), v.key, v.value) for v in versions if a < v.start <= b]
    return made + [("-U" if v.was_updated else "-D", text(v.end), v.key, v.value) for v in versions if a < v.end <= b]


def reads(versions, a, b, key, is_keyed):
    def where(test):
        return [(v.key, v.value) for v in versions if test(v)]

    read = "SELECT * FROM t FOR SYSTEM_TIME"
    times = f"(TABLE t, {stamp(a)}, {stamp(b)})"
    return [
        (f"{read} AS OF {stamp(a)}", held(versions, a)),
        (f"{read} AS OF {stamp(a)} WHERE k = {key}", [row for row in held(versions, a) if row[0] == key]),
        (f"{read} FROM {stamp(a)} TO {stamp(b)}", where(lambda v: a < b and v.start < b and v.end > a)),
        (f"{read} BETWEEN {stamp(a)} AND {stamp(b)}", where(lambda v: a <= b and v.start <= b and v.end > a)),
        (
            f"{read} ALL WHERE ROW_START > {stamp(a)} AND ROW_END <= {stamp(b)}",
            where(lambda v: a < v.start and v.end <= b),
        ),
        (
            f"{read} ALL WHERE ROW_START < {stamp(a)} AND ROW_END_TXN IS NULL",
            where(lambda v: v.start < a and v.end == NEVER),
        ),
        (f"SELECT op, committed_at, k, v FROM CHANGES{times}", changes(versions, a, b)),
        (f"SELECT * FROM DIFF{times}", difference(held(versions, a), held(versions, b), is_keyed)),
    ]


@pytest.mark.parametrize("is_keyed", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_every_form_reads_what_the_model_holds(silt, seed, is_keyed):
    rng = random.Random(seed)
    script, versions = make_history(rng, is_keyed)
    cases = [
        c for _ in range(25) for c in reads(versions, rng.randrange(62), rng.randrange(62), rng.randrange(9), is_keyed)
    ]
    check_all(silt, script, cases)


@pytest.mark.parametrize("seed", range(4))
def test_each_row_reads_at_its_own_time(silt, seed):
    rng = random.Random(seed)
    script, versions = make_history(rng, True)
    asks = [(i, rng.randrange(10), rng.randrange(62)) for i in range(80)]
    script += f"""CREATE TABLE asks (i INT, k INT, ts TIMESTAMP(0)); CREATE VIEW w AS SELECT * FROM t WHERE k >= 0;
        INSERT INTO asks VALUES {values((i, k, text(hour)) for i, k, hour in asks)};"""
    found = [(i, dict(held(versions, hour)).get(k)) for i, k, hour in asks]
    at = "FOR SYSTEM_TIME AS OF a.ts"
    cases = [
        *(
            (f"SELECT i, v FROM asks a LEFT JOIN {r} {at} AS r ON r.k = a.k", found)
            for r in ["t", "w", "(SELECT * FROM t)"]
        ),
        (f"SELECT i, (SELECT v FROM t {at} WHERE k = a.k) FROM asks a", found),
        (
            f"SELECT i, r.k, v FROM asks a, t {at} AS r",
            [(i, *row) for i, _, hour in asks for row in held(versions, hour)],
        ),
    ]
    check_all(silt, script, cases)


def test_changes_are_printed_in_the_order_of_commits(silt):
    script, versions = make_history(random.Random(1), True)
    [printed] = results(silt, script + "SELECT op, committed_at, k, v FROM CHANGES(TABLE t, 0, 1000000)")
    assert printed == sorted(changes(versions, 0, 100), key=lambda row: (row[1], row[2], row[0][0] == "+"))
