"""Joins with time in views of stored tables: after every commit a view equals its query."""

import json
import random
from collections import Counter
from datetime import date, timedelta

import pytest

TABLES = """SET 'table.local-time-zone' = 'UTC';
CREATE TABLE rates (currency VARCHAR(40), rate INT, note STRING, starts DATE, ends DATE, PERIOD FOR term (starts, ends),
  PRIMARY KEY (currency, term WITHOUT OVERLAPS)) WITH SYSTEM VERSIONING;
CREATE TABLE offers (currency STRING, rate INT, note STRING, starts TIMESTAMP(3), ends TIMESTAMP(3),
  PERIOD FOR term (starts, ends)) WITH SYSTEM VERSIONING;
CREATE TABLE orders (id INT PRIMARY KEY, currency STRING, amount INT, placed TIMESTAMP(3)) WITH SYSTEM VERSIONING;
CREATE MATERIALIZED VIEW quotes WITH ('history.business-key' = 'currency', 'history.valid-time' = 'starts',
  'history.recorded-time' = 'recorded', 'history.kind' = 'timeline')
AS SELECT currency, rate, note, starts, ROW_START AS recorded FROM rates;
"""
CURRENCIES = ["'EUR'", "'a currency with a long name'"]
NOTES = ["NULL", "'short'", "'a note that is too long to be inline'"]
DAYS = 40


def day(number):
    return f"'{date(2020, 1, 1) + timedelta(days=number)}'"


def random_statement(rng, next_id):
    first = rng.randrange(DAYS)
    start, end = day(first), day(first + rng.choice([1, 2, 5, 30, 9000]))
    currency, rate, note = rng.choice(CURRENCIES), rng.randrange(4), rng.choice(NOTES)
    maybe_currency = rng.choice([currency] * 5 + ["NULL"])
    placed = rng.choice([start, start[:-1] + " 12:00:00'"] * 4 + ["NULL"])
    portion = f"FOR PORTION OF term FROM {start} TO {end}"
    periods = rng.choice(["rates", "offers"])
    return rng.choice(
        [f"INSERT INTO orders VALUES ({next_id}, {maybe_currency}, {rate}, {placed});"] * 5
        + [
            f"UPDATE orders SET placed = {placed} WHERE id % 11 = {rng.randrange(11)};",
            f"UPDATE orders SET currency = {maybe_currency}, amount = {rate} WHERE id % 7 = {rng.randrange(7)};",
            f"DELETE FROM orders WHERE id % 13 = {rng.randrange(13)};",
            f"DELETE FROM rates {portion} WHERE currency = {currency};"
            f"INSERT INTO rates VALUES ({currency}, {rate}, {note}, {start}, {end});",
            f"INSERT INTO offers VALUES ({maybe_currency}, {rate}, {note}, {start}, {end}),"
            f"({currency}, 1, NULL, {start}, {end});",
            f"UPDATE {periods} {portion} SET rate = {rate} WHERE currency = {currency};",
            f"UPDATE {periods} {portion} SET note = {note};",
            f"DELETE FROM {periods} {portion} WHERE rate = {rate};",
        ]
    )


def joins(left, right, condition, columns, kinds=("INNER", "LEFT", "RIGHT", "FULL")):
    for kind in kinds:
        yield f"SELECT {columns} FROM {left} {kind} JOIN {right} ON {condition}"


def subqueries(left, right, condition, columns):
    yield f"SELECT {columns} FROM {left} WHERE EXISTS (SELECT * FROM {right} WHERE {condition})"
    yield f"SELECT {columns} FROM {left} WHERE NOT EXISTS (SELECT * FROM {right} WHERE {condition})"
    yield f"SELECT {columns}, EXISTS (SELECT * FROM {right} WHERE {condition}) AS found FROM {left}"


def temporal_joins(clause, tables=("rates", "offers", "quotes")):
    for table in tables:
        for columns in ("o.id, r.rate", "o.id, r.currency, r.starts, r.note", "o.amount, r.note"):
            for more in ("", " AND r.rate <> o.amount"):
                condition = "r.currency = o.currency" + more
                yield from joins("orders o", f"{table} {clause} r", condition, columns, ("INNER", "LEFT"))


INSIDE = "r.currency = o.currency AND o.placed >= r.starts AND o.placed < r.ends"
NEAR = "b.placed > a.placed - INTERVAL '2' DAY AND b.placed <= a.placed + INTERVAL '1' DAY"
OVERLAP = "a.currency = b.currency AND a.starts < b.ends AND b.starts < a.ends"
QUERIES = {
    "valid time": [*temporal_joins("FOR VALID_TIME AS OF o.placed")],
    "system time": [*temporal_joins("FOR SYSTEM_TIME AS OF o.placed")],
    "both times": [*temporal_joins("FOR VALID_TIME AS OF o.placed FOR SYSTEM_TIME AS OF o.ROW_START")],
    "all valid times": [*temporal_joins("FOR VALID_TIME ALL FOR SYSTEM_TIME AS OF o.placed", ["quotes"])],
    "present": [*temporal_joins("FOR SYSTEM_TIME AS OF PROCTIME()")][:2],
    "ranges": [
        *joins("orders o", "offers r", INSIDE, "o.id, r.currency, r.rate"),
        *joins("rates r", "orders o", INSIDE + " AND r.rate <> o.amount", "o.id, r.note"),
        *subqueries("orders o", "offers r", INSIDE, "o.id"),
        *subqueries("offers r", "orders o", INSIDE, "r.rate, r.starts"),
    ],
    "intervals": [
        *joins("orders a", "orders b", f"a.currency = b.currency AND {NEAR}", "a.id, b.id AS other"),
        *joins("orders a", "orders b", f"{NEAR} AND a.amount < b.amount", "a.currency, b.amount"),
        *subqueries("orders a", "orders b", f"{NEAR} AND a.id <> b.id", "a.id"),
    ],
    "moving keys": [
        """SELECT a.id, b.top FROM orders a JOIN (SELECT currency, MAX(placed) AS top FROM orders GROUP BY currency) b
        ON a.currency = b.currency AND b.top BETWEEN a.placed AND a.placed + INTERVAL '30' DAY""",
    ],
    "overlaps": [
        *joins("offers a", "offers b", OVERLAP, "a.rate, b.note"),
        *subqueries("offers a", "offers b", OVERLAP + " AND a.rate < b.rate", "a.rate, a.starts"),
    ],
}


def results(output):
    tables = []
    for line in map(json.loads, output.splitlines()):
        if "columns" in line:
            tables.append(Counter())
        else:
            tables[-1][tuple(line["row"].values())] += 1
    return tables


@pytest.mark.parametrize("seed, batch_rows", [(1, 1), (2, 5), (3, 2048)])
@pytest.mark.parametrize("family", QUERIES)
def test_a_view_equals_its_query_after_every_commit(silt, family, seed, batch_rows):
    rng = random.Random(seed)
    queries = QUERIES[family]
    script = f"SET 'silt.batch-size' = '{batch_rows}'; SET silt.commit_time = {day(-1)};" + TABLES
    for commit in range(DAYS):
        script += f"SET silt.commit_time = {day(commit)}; BEGIN;"
        script += "".join(random_statement(rng, commit * 10 + i) for i in range(rng.randint(1, 6))) + "COMMIT;"
        for number, query in enumerate(queries if commit >= 5 else []):
            script += f"CREATE MATERIALIZED VIEW v{number} AS {query};" if commit == 5 else ""
            script += f"SELECT * FROM v{number}; {query};"
    done = silt.command("run", "--output", "jsonl", "-", stdin=script)
    assert (done.returncode, done.stderr) == (0, "")
    found = results(done.stdout)
    assert len(found) == 2 * (DAYS - 5) * len(queries)
    for turn, (view, answer) in enumerate(zip(found[::2], found[1::2], strict=True)):
        assert view == answer, f"commit {5 + turn // len(queries)}: {queries[turn % len(queries)]}"


@pytest.mark.parametrize(
    "clause", ["FOR VALID_TIME AS OF o.placed", "FOR VALID_TIME AS OF o.placed FOR SYSTEM_TIME AS OF o.ROW_START"]
)
def test_a_correction_updates_just_the_rows_of_its_portion(silt, clause):
    output = silt.output(
        TABLES
        + f"""INSERT INTO rates VALUES ('EUR', 1, NULL, {day(0)}, '9999-12-31');
        INSERT INTO orders SELECT n, 'EUR', 1, TIMESTAMPADD(HOUR, n, TIMESTAMP '2020-01-01 00:00:00')
          FROM generate_series(0, 9999) AS n;
        CREATE MATERIALIZED VIEW v WITH SYSTEM VERSIONING AS
          SELECT o.id, r.rate FROM orders o LEFT JOIN rates {clause} r ON r.currency = o.currency;
        UPDATE rates FOR PORTION OF term FROM {day(10)} TO {day(11)} SET rate = 2;
        SELECT id, rate, ROW_OPERATION FROM v WHERE ROW_START > (SELECT MIN(ROW_START) FROM v FOR SYSTEM_TIME ALL);""",
        "--output",
        "jsonl",
    )
    revised = [] if "SYSTEM_TIME" in clause else range(240, 264)
    assert results(output) == [Counter((number, 2, "UPDATE") for number in revised)]
