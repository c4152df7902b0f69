"""Seeded scripts of writes, against SQLite for upserts and against a calendar for periods."""

import itertools
import random
import sqlite3

import pytest
from written_rows import failure, results

SCHEMAS = [
    "id INT NOT NULL PRIMARY KEY, a VARCHAR(30) UNIQUE, b INT, v INT NOT NULL CHECK (v < 500), UNIQUE (b, v)",
    "id INT NOT NULL PRIMARY KEY, a VARCHAR(30), b INT, v INT NOT NULL",
    "id INT UNIQUE, a VARCHAR(30) UNIQUE, b INT, v INT NOT NULL",
]
READS = [
    "SELECT * FROM t ORDER BY id, a, b, v",
    "SELECT * FROM t WHERE b = 1 ORDER BY id, a, b, v",
    "SELECT * FROM t WHERE a = 'a rather long name 3' ORDER BY id, a, b, v",
]


def random_row(generator):
    name = generator.choice(["NULL", *[f"'a rather long name {generator.randrange(40)}'"] * 3])
    return f"({generator.randrange(30)}, {name}, {generator.choice(['NULL', 0, 1, 2])}, {generator.randrange(60)})"


def random_write(generator):
    """A statement, and the same for SQLite."""
    listed = [random_row(generator) for _ in range(generator.choice([1, 2, 5, 30]))]
    values = f"INTO t VALUES {', '.join(listed)}"
    change = generator.choice(["v = t.v + excluded.v", "a = excluded.a, b = t.v % 3", "id = t.id + 30, b = NULL"])
    where = f"WHERE (id + v) % 5 = {generator.randrange(5)}"
    same = [
        f"INSERT INTO t VALUES {listed[0]}",
        f"REPLACE {values}",
        f"INSERT {values} ON CONFLICT DO NOTHING",
        f"INSERT {values} ON CONFLICT (id) DO NOTHING",
        f"INSERT INTO t VALUES {listed[0]} ON CONFLICT (id) DO UPDATE SET {change} WHERE t.v <> excluded.v % 7",
        f"UPDATE t SET b = NULL, v = v + 1 {where}",
        f"UPDATE t SET a = 'a rather long name 3' WHERE id = {generator.randrange(30)}",
        f"DELETE FROM t {where}",
    ]
    in_turn = (
        f"INSERT {values} ON DUPLICATE KEY UPDATE {change}",
        f"INSERT {values} ON CONFLICT (id) DO UPDATE SET {change} ON CONFLICT DO UPDATE SET {change}",
    )
    return generator.choice([*[(sql, sql) for sql in same], in_turn, in_turn])


@pytest.mark.parametrize("seed", range(12))
def test_writes_agree_with_sqlite(silt, seed):
    generator = random.Random(seed)
    oracle = sqlite3.connect(":memory:", isolation_level=None)
    # With one further unique key at most, it is certain which row an upsert meets.
    schema = SCHEMAS[seed % len(SCHEMAS)]
    script = [f"CREATE TABLE t ({schema}) {'WITH SYSTEM VERSIONING' * (seed % 2)}", "CREATE INDEX by_b ON t (b)"]
    oracle.execute(f"CREATE TABLE t ({schema})")
    script += ["BEGIN"] * (seed % 4 == 3)
    expected, refused = [], []
    for _ in range(150):
        own, theirs = random_write(generator)
        if own != theirs and "UNIQUE (b, v)" in schema:
            continue
        try:
            oracle.execute(theirs)
        except sqlite3.IntegrityError:
            # SQLite checks row by row, so it also refuses a clash that a later row of an upsert ends.
            refused += [(len(script), own)] * (own == theirs)
            continue
        script += [own, *READS]
        expected += [oracle.execute(read).fetchall() for read in READS]
    assert results(silt, ";\n".join(script + ["COMMIT"] * ("BEGIN" in script))) == expected
    for length, statement in refused[:4]:
        writes = [sql for sql in script[:length] if sql not in READS]
        assert "ERROR:  23" in failure(silt, ";\n".join([*writes, statement]))


def day(number):
    return f"'2024-01-{number:02}'"


@pytest.mark.parametrize("key", ["PRIMARY KEY", "UNIQUE"])
@pytest.mark.parametrize("seed", range(4))
def test_periods_agree_with_a_calendar(silt, seed, key):
    generator = random.Random(seed)
    script = [f"CREATE TABLE t (k INT, v INT, s DATE, e DATE, PERIOD FOR p (s, e), {key} (k, p WITHOUT OVERLAPS))"]
    calendar, expected, refused = {}, [], []
    for value in range(120):
        k, (start, end) = generator.randrange(3), sorted(generator.sample(range(1, 30), 2))
        days = [(k, number) for number in range(start, end)]
        portion = f"t FOR PORTION OF p FROM {day(start)} TO {day(end)}"
        insert = f"INSERT INTO t VALUES ({k}, {value}, {day(start)}, {day(end)})"
        choice = generator.randrange(4)
        if choice == 0:
            script.append(f"DELETE FROM {portion} WHERE k = {k}")
            calendar = {at: held for at, held in calendar.items() if at not in days}
        elif choice == 1:
            script.append(f"UPDATE {portion} SET v = v + 1")
            calendar = {at: held + (start <= at[1] < end) for at, held in calendar.items()}
        elif any(at in calendar for at in days):
            refused.append([*script, insert])
            script.append(f"{insert} ON CONFLICT DO NOTHING")
        else:
            script.append(insert)
            calendar |= dict.fromkeys(days, value)
        expected.append(sorted(calendar.items()))
    read = "SELECT k, v, DAYOFMONTH(s), DAYOFMONTH(e) FROM t"
    found = results(silt, ";\n".join([script[0], *itertools.chain(*[(sql, read) for sql in script[1:]])]))
    assert [sorted(((k, n), v) for k, v, s, e in table for n in range(s, e)) for table in found] == expected
    for statements in refused[:: len(refused) // 3]:
        assert "23P01" in failure(silt, ";\n".join(statements))
