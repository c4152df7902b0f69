"""A stream that is joined to a stored table, in a job that follows both."""

import json
import os
import re
import select
from collections import Counter

import pytest
from binary import PATIENCE

TABLES = """
CREATE TABLE rates (currency STRING, rate INT, starts DATE, ends DATE, PERIOD FOR term (starts, ends),
  PRIMARY KEY (currency, term WITHOUT OVERLAPS)) WITH SYSTEM VERSIONING;
INSERT INTO rates VALUES ('EUR', 1, '2020-01-01', '2020-01-10'), ('EUR', 2, '2020-01-10', '9999-12-31');
CREATE TABLE orders (id INT, currency STRING, placed TIMESTAMP(3), WATERMARK FOR placed AS placed)
  WITH ('connector' = 'filesystem', 'path' = 'orders', 'format' = 'csv', 'source.monitor-interval' = '20 ms');
CREATE TABLE printed (a INT, b BIGINT) WITH ('connector' = 'print');
"""
ORDERS = "1,EUR,2020-01-02 00:00:00\n2,EUR,2020-01-05 00:00:00\n3,CHF,2020-01-05 00:00:00\n4,EUR,2020-01-20 00:00:00\n"
VALUED = "FROM orders o LEFT JOIN rates FOR VALID_TIME AS OF o.placed r ON r.currency = o.currency"
INSERT = "INSERT INTO printed /*+ OPTIONS('streaming' = 'true') */"
CORRECT = "SET 'silt.late-rows' = 'correct';"
CORRECTION = """UPDATE rates FOR PORTION OF term FROM '2020-01-04' TO '2020-01-06' SET rate = 9;
INSERT INTO rates VALUES ('CHF', 5, '2020-01-01', '2021-01-01');"""


@pytest.fixture(autouse=True)
def orders(silt):
    (silt.folder / "orders").mkdir()
    (silt.folder / "orders" / "first.csv").write_text(ORDERS)


def read_until_rows(process, wanted):
    """The kinds of change that it took to reach these rows."""
    output = ""
    while True:
        rows = Counter()
        for sign, row in re.findall(r"^([+-])\w\[(.*)\]$", output, re.MULTILINE):
            rows[row] += 1 if sign == "+" else -1
            assert rows[row] >= 0, output
        if +rows == Counter(wanted):
            return {line[:2] for line in output.splitlines()}
        assert select.select([process.stdout], [], [], PATIENCE)[0], output
        more = os.read(process.stdout.fileno(), 65536)
        assert more, process.stderr.read()
        output += more.decode()


def test_without_corrections_each_row_is_joined_once(silt):
    process = silt.start(f"{TABLES}{CORRECTION}{INSERT} SELECT o.id, r.rate {VALUED};")
    assert read_until_rows(process, ["1, 1", "2, 9", "3, 5", "4, 2"]) == {"+I"}


def test_a_correction_reaches_the_rows_of_the_stream(silt):
    process = silt.start(f"{TABLES}{CORRECT}{INSERT} SELECT o.id, r.rate {VALUED};{CORRECTION}")
    read_until_rows(process, ["1, 1", "2, 9", "3, 5", "4, 2"])


@pytest.mark.parametrize("join", [VALUED, "FROM orders o JOIN rates r ON r.currency = o.currency AND r.rate <> 2"])
def test_the_stream_keeps_its_event_time(silt, join):
    process = silt.start(f"""{TABLES}{CORRECT}{INSERT} WITH valued AS (SELECT o.placed, r.rate {join})
        SELECT CAST(DAYOFMONTH(window_start) AS INT), SUM(rate)
        FROM TABLE(TUMBLE(TABLE valued, DESCRIPTOR(placed), INTERVAL '1' DAY)) GROUP BY window_start, window_end;
        {CORRECTION}""")
    read_until_rows(process, ["2, 1", "5, 14"] if join == VALUED else ["2, 11", "5, 16"])


def test_a_keyed_view_follows_rows_that_move_between_keys(silt):
    """A row's retraction and its new version are joined in different key groups."""
    rows = [{"id": n % 50, "currency": f"c{n * 7 % 40}"} for n in range(1000)]
    (silt.folder / "moves.json").write_text("".join(json.dumps({"op": "u", "after": row}) + "\n" for row in rows))
    done = silt.run(
        """CREATE TABLE names (currency STRING PRIMARY KEY, number INT);
        INSERT INTO names SELECT 'c' || CAST(n AS STRING), n FROM generate_series(0, 39) AS n;
        CREATE TABLE moves (id INT, currency STRING, PRIMARY KEY (id) NOT ENFORCED)
          WITH ('connector' = 'filesystem', 'path' = 'moves.json', 'format' = 'debezium-json');
        CREATE MATERIALIZED VIEW v AS SELECT id, number FROM moves JOIN names USING (currency);
        SELECT * FROM v ORDER BY id;""",
        *("--output", "csv", "--threads", "4"),
    )
    assert done.stdout.splitlines()[1:] == [f"{n % 50},{n * 7 % 40}" for n in range(950, 1000)]
