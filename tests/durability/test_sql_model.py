"""Random statements on a bitemporal table and a keyed one, beside a model. SILT_SEEDS says how many runs."""

import os
import random
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import zip_longest

import pytest
from data_folders import rows

KEYS, DAYS, OPEN = 6, 30, 10**9
TABLES = """
    CREATE TABLE prices (id INT, cents INT, since DATE, till DATE, PERIOD FOR valid (since, till),
      PRIMARY KEY (id, valid WITHOUT OVERLAPS)) WITH SYSTEM VERSIONING;
    CREATE TABLE stock (id INT PRIMARY KEY, cents INT) WITH SYSTEM VERSIONING;
    CREATE INDEX by_cents ON stock (cents);
"""


def day(number):
    return date(2020, 1, 1) + timedelta(days=number)


def moment(tick):
    return f"'{datetime(2024, 1, 1) + timedelta(seconds=tick)}'"


@dataclass(frozen=True)
class Version:
    id: int
    cents: int
    since: int = 0  # Both are 0 in `stock`.
    till: int = 0
    start: int = OPEN  # Until its commit.
    end: int = OPEN

    def text(self):
        return f"{self.id}, {self.cents}" + (f", {day(self.since)}, {day(self.till)}" if self.till else "")


class Model:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.tables = {"prices": [], "stock": []}
        self.whole_from = {"prices": 0, "stock": 0}
        self.tick = 1
        self.script, self.expected = [], []

    def say(self, sql):
        self.script.append(sql + ";\n")

    def change(self, table, matches, successors):
        """Ends the current versions that match, and adds what `successors` makes of each."""
        versions = []
        for old in self.tables[table]:
            if old.end != OPEN or not matches(old):
                versions.append(old)
                continue
            if old.start != OPEN:
                versions.append(replace(old, end=self.tick))
            versions += [replace(new, start=OPEN) for new in successors(old)]
        self.tables[table] = versions

    def current(self, table):
        return [version for version in self.tables[table] if version.end == OPEN]

    def some_keys(self):
        low = self.random.randrange(KEYS)
        high = self.random.choice([low, low, self.random.randrange(low, KEYS)])
        return f"id = {low}" if low == high else f"id BETWEEN {low} AND {high}", lambda row: low <= row.id <= high

    def some_days(self):
        return sorted(self.random.sample(range(DAYS), 2))

    # Writes

    def insert_price(self):
        new = Version(self.random.randrange(KEYS), self.random.randrange(9), *self.some_days())
        if not any(
            old.id == new.id and old.since < new.till and new.since < old.till for old in self.current("prices")
        ):
            self.say(
                f"INSERT INTO prices VALUES ({new.id}, {new.cents}, DATE '{day(new.since)}', DATE '{day(new.till)}')"
            )
            self.tables["prices"] = [*self.tables["prices"], new]

    def change_portion(self):
        (where, matches), (since, till), deletes = self.some_keys(), self.some_days(), self.random.random() < 0.4
        portion = f"prices FOR PORTION OF valid FROM DATE '{day(since)}' TO DATE '{day(till)}'"
        self.say(
            (f"DELETE FROM {portion}" if deletes else f"UPDATE {portion} SET cents = cents + 1") + f" WHERE {where}"
        )

        def split(old):
            inside = replace(old, cents=old.cents + 1, since=max(old.since, since), till=min(old.till, till))
            parts = [replace(old, till=since), replace(old, since=till), *([] if deletes else [inside])]
            return [part for part in parts if part.since < part.till]

        self.change("prices", lambda old: matches(old) and old.since < till and since < old.till, split)

    def upsert(self):
        key, cents = self.random.randrange(KEYS), self.random.randrange(1, 9)
        clause = self.random.choice(["ON DUPLICATE KEY UPDATE", "ON CONFLICT (id) DO UPDATE SET"])
        self.say(f"INSERT INTO stock VALUES ({key}, {cents}) {clause} cents = stock.cents + {cents}")
        if any(old.id == key for old in self.current("stock")):
            self.change("stock", lambda old: old.id == key, lambda old: [replace(old, cents=old.cents + cents)])
        else:
            self.tables["stock"] = [*self.tables["stock"], Version(key, cents)]

    def update(self):
        table, (where, matches) = self.random.choice(list(self.tables)), self.some_keys()
        self.say(f"UPDATE {table} SET cents = cents % 5 WHERE {where}")
        self.change(table, matches, lambda old: [replace(old, cents=old.cents % 5)])

    def delete(self):
        table, cents = self.random.choice(list(self.tables)), self.random.randrange(9)
        self.say(f"DELETE FROM {table} WHERE cents = {cents}")
        self.change(table, lambda old: old.cents == cents, lambda old: [])

    def write(self):
        self.random.choice([self.insert_price, self.change_portion, self.upsert] * 2 + [self.update, self.delete])()

    def commit(self):
        for table, versions in self.tables.items():
            self.tables[table] = [replace(row, start=min(row.start, self.tick)) for row in versions]

    def write_alone(self):
        self.write()
        self.commit()

    def transact(self):
        self.say("BEGIN")
        before, saved = dict(self.tables), None
        for _ in range(self.random.randrange(1, 7)):
            self.write()
            chance = self.random.random()
            if chance < 0.2:
                self.say("SAVEPOINT here")
                saved = dict(self.tables)
            elif chance < 0.5 and saved:
                self.say("ROLLBACK TO SAVEPOINT here")
                self.tables = dict(saved)
            elif chance > 0.7:
                self.read_present()
        if self.random.random() < 0.2:
            self.say("ROLLBACK")
            self.tables = before
        else:
            self.say("COMMIT")
            self.commit()

    def erase(self):
        table, key = self.random.choice(list(self.tables)), self.random.randrange(KEYS)
        self.say(f"ERASE FROM {table} WHERE id = {key}")
        self.tables[table] = [row for row in self.tables[table] if row.id != key]

    def delete_history(self):
        table, tick = self.random.choice(list(self.tables)), self.random.randrange(self.tick)
        self.say(f"DELETE HISTORY FROM {table} BEFORE SYSTEM_TIME {moment(tick)}")
        self.whole_from[table] = max(self.whole_from[table], tick)
        self.tables[table] = [row for row in self.tables[table] if row.end >= tick]

    def flash_back(self):
        tick = self.past("stock")
        self.say(f"FLASHBACK TABLE stock TO TIMESTAMP {moment(tick)}")
        then = {(row.id, row.cents) for row in self.as_of("stock", tick)}
        now = {(row.id, row.cents) for row in self.current("stock")}
        self.change("stock", lambda old: (old.id, old.cents) not in then, lambda old: [])
        self.tables["stock"] += [Version(*row) for row in then - now]
        self.commit()

    def compact(self):
        self.say("COMPACT")

    # Reads

    def expect(self, source, table, versions):
        where, matches = self.random.choice(
            [("TRUE", bool), self.some_keys(), ("cents = 3", lambda row: row.cents == 3)]
        )
        query = f"SELECT * FROM {source} WHERE {where} ORDER BY id, cents" + (
            ", since, till" if table == "prices" else ""
        )
        self.say(f"SELECT {len(self.script)}; {query}")
        found = sorted(filter(matches, versions), key=lambda row: (row.id, row.cents, row.since, row.till))
        texts = [len(self.script) - 1, *(row.text() for row in found)]
        self.expected += [(f"+I[{text}]", query) for text in texts]

    def past(self, table):
        return self.random.randrange(self.whole_from[table], self.tick)

    def as_of(self, table, tick):
        return [row for row in self.tables[table] if row.start <= tick < row.end]

    def read_present(self):
        table = self.random.choice(list(self.tables))
        self.expect(table, table, self.current(table))

    def read_past(self):
        table = self.random.choice(list(self.tables))
        first, last = sorted([self.past(table), self.past(table)])
        versions = self.tables[table]
        clause, found = self.random.choice(
            [
                (f"AS OF {moment(first)}", self.as_of(table, first)),
                (
                    f"BETWEEN {moment(first)} AND {moment(last)}",
                    [v for v in versions if v.start <= last and v.end > first],
                ),
                (
                    f"FROM {moment(first)} TO {moment(last + 1)}",
                    [v for v in versions if v.start <= last and v.end > first],
                ),
                ("ALL", versions),
            ]
        )
        if table == "prices" and self.random.random() < 0.5:
            valid = self.random.randrange(DAYS)
            clause += f" FOR VALID_TIME AS OF DATE '{day(valid)}'"
            found = [row for row in found if row.since <= valid < row.till]
        self.expect(f"{table} FOR SYSTEM_TIME {clause}", table, found)

    def step(self):
        weights = {self.write_alone: 30, self.transact: 20, self.read_past: 30, self.read_present: 8, self.compact: 4}
        weights |= {self.erase: 1, self.delete_history: 1, self.flash_back: 2}
        self.tick += 1
        self.say(f"SET silt.commit_time = {moment(self.tick)}")
        self.random.choices(list(weights), list(weights.values()))[0]()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SILT_SEEDS", 8))))
def test_random_statements(silt, seed, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    model = Model(seed)
    rows(silt, f"SET silt.commit_time = {moment(0)}; {TABLES}")
    for _process in range(8):
        for _ in range(model.random.randrange(100)):
            model.step()
        model.read_past()
        for line, (wanted, query) in zip_longest(rows(silt, "".join(model.script)), model.expected, fillvalue=("", "")):
            assert line == wanted, query
        model.script, model.expected = [], []
    assert silt.command("check", "data").stdout == "ok\n"
