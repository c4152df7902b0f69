"""Random materialized views equal SQLite's answer to their queries at every commit and every past time.

The commits are random transactions, with rollbacks, FLASHBACK and ERASE. The process ends or is killed
between some of them.
"""

import json
import os
import random
import sqlite3
from collections import Counter
from dataclasses import dataclass

import pytest
from random_queries import MAKERS, Query, both, random_query
from random_timed_queries import TIMED_MAKERS

FIRST_SEED = int(os.environ.get("SILT_FIRST_SEED", "0"))
SEEDS = int(os.environ.get("SILT_SEEDS", "48"))
STEPS = 20
NUMBERS = ["0", "1", "2", "3", "CAST(NULL AS INT)"]
TEXTS = ["'a'", "'b'", "'a text that is too long to be held inline'", "CAST(NULL AS VARCHAR)"]
TABLES = ["t0", "t1", "t2", "rates"]
DEFINITIONS = """
    CREATE TABLE t0 (id INT PRIMARY KEY, k INT, v INT, s STRING, t TIMESTAMP(3)) WITH SYSTEM VERSIONING;
    CREATE TABLE t1 (id INT PRIMARY KEY, k INT, v INT, s STRING, t TIMESTAMP(3)) WITH SYSTEM VERSIONING;
    CREATE TABLE t2 (id INT, k INT, v INT, s STRING, t TIMESTAMP(3)) WITH SYSTEM VERSIONING;
    CREATE TABLE rates (id INT, k INT, v INT, s STRING, valid_from TIMESTAMP(3), valid_to TIMESTAMP(3),
      PERIOD FOR valid (valid_from, valid_to), PRIMARY KEY (k, valid WITHOUT OVERLAPS)) WITH SYSTEM VERSIONING;
"""
WAIT = "CREATE TEMPORARY TABLE w (a INT) WITH ('connector' = 'datagen', 'rows-per-second' = '50'); SELECT a FROM w"


def time_at(seconds):
    return Query(f"TIMESTAMP '2021-01-01 00:{seconds // 60:02}:{seconds % 60:02}'", str(seconds))


def commit_seconds(step):
    return 2 * step + 1


@dataclass
class View:
    name: str
    query: Query
    created: int
    is_versioned: bool


class Story:
    """Writes a script for Silt. Keeps a SQLite database for each step, and the answers that the script should get."""

    def __init__(self, rng):
        self.rng = rng
        self.script, self.expected, self.views, self.next_id = ["SET 'table.local-time-zone' = 'UTC'"], [], [], 0
        self.past = [sqlite3.connect(":memory:", isolation_level=None)]
        for table in TABLES:
            times = "valid_from INT, valid_to INT" if table == "rates" else "t INT"
            self.now.execute(f"CREATE TABLE {table} (id INT, k INT, v INT, s TEXT, {times})")
        self.now.execute("CREATE TABLE t1_history (id, k, v, s, t, row_start, row_end)")
        self.script.append(f"SET silt.commit_time = '2020-12-31 00:00:00'; {DEFINITIONS.strip()[:-1]}")

    @property
    def now(self):
        return self.past[-1]

    def execute(self, statement):
        self.script.append(statement.silt)
        self.now.execute(statement.sqlite)

    def random_row(self, table, times):
        self.next_id += 1
        key = str(times[0]) if table == "rates" else self.rng.choice(NUMBERS)
        row_id = self.next_id % 5 if table == "t2" else self.next_id
        values = f"{row_id}, {key}, {self.rng.choice(NUMBERS)}, {self.rng.choice(TEXTS)}"
        moments = [time_at(time) for time in times[1:]]
        return both(f"({values}{', {}' * len(moments)})", *moments)

    def insert(self, table, most):
        rng = self.rng
        if table != "rates":
            rows = [self.random_row(table, [None, rng.randrange(40)]) for _ in range(rng.randint(1, most))]
            self.execute(both(f"INSERT INTO {table} VALUES {', '.join(['{}'] * len(rows))}", *rows))
            return
        for _ in range(rng.randint(1, most)):
            key, start = rng.randrange(4), rng.randrange(3) * 14
            self.execute(both(f"DELETE FROM rates WHERE k = {key} AND valid_from = {{}}", time_at(start)))
            row = self.random_row(table, [key, start, start + rng.choice([5, 14, 14])])
            self.execute(both("INSERT INTO rates VALUES {}", row))

    def condition(self):
        rng = self.rng
        return rng.choice([f"id % 5 = {rng.randrange(5)}", f"v = {rng.randrange(4)}", f"k = {rng.randrange(4)}"])

    def write(self):
        rng, table = self.rng, self.rng.choice(TABLES)
        changes = [both(f"v = {rng.choice(NUMBERS)}"), both(f"s = {rng.choice(TEXTS)}"), both("v = v")]
        if table != "rates":
            changes += [both(f"k = {rng.choice(NUMBERS)}"), both("t = {}", time_at(rng.randrange(40)))]
        dice = rng.random()
        if dice < 0.4:
            self.insert(table, 3)
        elif dice < 0.8:
            self.execute(both(f"UPDATE {table} SET {{}} WHERE {self.condition()}", rng.choice(changes)))
        else:
            self.execute(both(f"DELETE FROM {table} WHERE {self.condition() if dice < 0.98 else 'TRUE'}"))

    def transaction(self, ending):
        self.execute(both("BEGIN"))
        for _ in range(self.rng.randint(1, 4)):
            self.write()
        if self.rng.random() < 0.3:
            self.execute(both("SAVEPOINT here"))
            self.write()
            self.execute(both("ROLLBACK TO SAVEPOINT here"))
        # An uncommitted version has no system time yet.
        if self.rng.random() < 0.3 and not self.reads_history():
            self.check_present()
        self.execute(both(ending))

    def flashback(self):
        step, tables = self.rng.randrange(len(self.past) - 1), self.rng.sample(TABLES, self.rng.randint(1, 3))
        self.script.append(f"FLASHBACK TABLE {', '.join(tables)} TO {time_at(commit_seconds(step) + 1).silt}")
        for table in tables:
            self.now.execute(f"DELETE FROM {table}")
            for row in self.past[step].execute(f"SELECT * FROM {table}"):
                self.now.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def erase(self):
        table, condition = self.rng.choice(TABLES), self.condition()
        self.script.append(f"ERASE FROM {table} WHERE {condition}")
        for database in self.past:
            database.execute(f"DELETE FROM {table} WHERE {condition}")
            if table == "t1":
                database.execute(f"DELETE FROM t1_history WHERE {condition}")

    def leaf(self, rng):
        if self.views and rng.random() < 0.4:
            view = rng.choice(self.views)
            return Query(f"SELECT k, v, s FROM {view.name}", f"SELECT k, v, s FROM ({view.query.sqlite})")
        return both(f"SELECT k, v, s FROM {rng.choice(TABLES)}")

    def create_view(self):
        rng = self.rng
        query = random_query(rng, rng.randint(1, 3), self.leaf, MAKERS + TIMED_MAKERS)
        view = View(f"view{len(self.views)}", query, len(self.past) - 1, rng.random() < 0.7)
        try:
            self.now.execute(query.sqlite)
        except sqlite3.OperationalError as error:
            assert "parser stack overflow" in str(error)
            return
        versioning = "WITH SYSTEM VERSIONING" if view.is_versioned else ""
        self.script.append(f"CREATE MATERIALIZED VIEW {view.name} {versioning} AS {query.silt}")
        self.views.append(view)

    def reads_history(self):
        return any("t1_history" in view.query.sqlite for view in self.views)

    def check(self, view, clause, database):
        self.script.append(f"SELECT k, v, s FROM {view.name} {clause}")
        self.expected.append((self.script[-1], len(self.script), Counter(database.execute(view.query.sqlite))))

    def check_present(self):
        for view in self.views:
            self.check(view, "", self.now)

    def check_past(self):
        """Where a view has no history it is its query over that of its inputs, but for a clause that they have."""
        for view in self.views:
            for step, database in enumerate(self.past):
                if (view.is_versioned and step >= view.created) or not self.reads_history():
                    self.check(view, f"FOR SYSTEM_TIME AS OF {time_at(commit_seconds(step) + 1).silt}", database)

    def start_step(self):
        self.past.append(sqlite3.connect(":memory:", isolation_level=None))
        self.past[-2].backup(self.now)

    def stamp(self):
        self.script.append(f"SET silt.commit_time = {time_at(commit_seconds(len(self.past) - 1)).silt[10:]}")

    def end_step(self):
        seconds = commit_seconds(len(self.past) - 1)
        self.now.execute("UPDATE t1_history SET row_end = ? WHERE row_end = 999", [seconds])
        self.now.execute("INSERT INTO t1_history SELECT *, ?, 999 FROM t1", [seconds])
        self.check_present()

    def begin(self):
        self.stamp()
        self.execute(both("BEGIN"))
        for table in TABLES:
            self.insert(table, self.rng.choice([1, 8, 12]))
        self.execute(both("COMMIT"))
        self.end_step()

    def step(self):
        rng, dice = self.rng, self.rng.random()
        self.start_step()
        self.stamp()
        if len(self.past) == 2 or (dice < 0.2 and len(self.views) < 4):
            self.create_view()
        elif dice < 0.28:
            self.flashback()
        elif dice < 0.36:
            self.erase()
        elif dice < 0.39 and self.views:
            self.script.append(f"REFRESH MATERIALIZED VIEW {rng.choice(self.views).name}")
        else:
            self.transaction("ROLLBACK" if dice < 0.48 else "COMMIT")
        self.end_step()
        if rng.random() < 0.08:
            self.script.append("COMPACT")
        if 0.28 <= dice < 0.36:
            self.check_past()


def results_of(output):
    tables = []
    for item in map(json.loads, output.splitlines()):
        if "columns" in item:
            tables.append(Counter())
        else:
            tables[-1][tuple(item["row"].values())] += 1 if item["op"][0] == "+" else -1
    return tables


def run_part(silt, path, options, is_killed):
    if not is_killed:
        done = silt.command("run", *options, path.name)
        assert done.returncode == 0, done.stderr
        return done.stdout
    process = silt.start(path.read_text() + WAIT, *options)
    output = silt.read_until(process.stdout.fileno(), b'{"a":').decode()
    process.kill()
    process.wait()
    return output[: output.rindex("\n", 0, output.rindex('"columns"')) + 1]


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEEDS))
def test_every_commit_and_every_past_time(silt, seed, monkeypatch):
    rng = random.Random(seed)
    if seed % 16 == 15:
        monkeypatch.setenv("SILT_TEST_STATE", "1")
    story = Story(rng)
    story.begin()
    is_durable = rng.random() < 0.8
    options = ["--output", "jsonl", *(["--data", "data"] if is_durable else [])]
    options += rng.choice([[], [], ["--batch-size", "2"]])
    for step in range(1, STEPS + 1):
        story.step()
        if step == STEPS:
            story.check_past()
        elif not (is_durable and story.expected and rng.random() < 0.2):
            continue
        path = silt.folder / f"until-{step:02}.sql"
        path.write_text("".join(f"{statement};\n" for statement in story.script))
        is_killed = step < STEPS and path.stat().st_size < 100_000 and rng.random() < 0.5
        results = results_of(run_part(silt, path, options, is_killed))
        for got, (query, position, wanted) in zip(results, story.expected, strict=True):
            assert got == wanted, f"{query}, which is statement {position} of {path}"
        story.script, story.expected = story.script[:1], []
    if is_durable:
        assert silt.command("check", "data").stdout == "ok\n"
