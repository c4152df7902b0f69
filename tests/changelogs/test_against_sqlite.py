"""After every step of a random changelog, a random query's folded output is SQLite's answer on the folded input."""

import json
import os
import random
import sqlite3
from collections import Counter

import pytest
from random_queries import random_query

STEPS = 24
SEEDS = int(os.environ.get("SILT_SEEDS", "150"))
TEXTS = ["a", "b", "a text that is too long to be held inline", None]
LAYOUTS = [["--threads", "1"], ["--threads", "4", "--batch-size", "1"], ["--threads", "3", "--batch-size", "3"]]
MODES = ["", "", "SET 'table.exec.mini-batch.enabled' = 'true';", "SET 'execution.runtime-mode' = 'batch';"]


def random_row(rng, row_id):
    number = [0, 1, 2, 3, None]
    return {
        "id": row_id,
        "side": rng.randrange(3),
        "k": rng.choice(number),
        "v": rng.choice(number),
        "s": rng.choice(TEXTS),
    }


def random_steps(rng, inserts_only):
    """Yields each step's Debezium event, and the rows after it."""
    rows = {}
    for row_id in range(STEPS):
        op = "c" if inserts_only or len(rows) < 8 else rng.choice("ccuud")
        before = None if op == "c" else rows.pop(rng.choice(list(rows)))
        after = None if op == "d" else random_row(rng, before["id"] if before else row_id)
        if after:
            rows[after["id"]] = after
        yield {"op": op, "before": before, "after": after}, list(rows.values())


def sqlite_answer(query, rows):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE changes (id INT, side INT, k INT, v INT, s TEXT)")
    database.executemany("INSERT INTO changes VALUES (:id, :side, :k, :v, :s)", rows)
    return Counter(database.execute(query))


def folded_results(output):
    tables = []
    for item in map(json.loads, output.splitlines()):
        if "columns" in item:
            tables.append(Counter())
            continue
        row = tuple(item["row"].values())
        tables[-1][row] += 1 if item["op"][0] == "+" else -1
        assert tables[-1][row] >= 0, f"{item} takes back a row that was not emitted"
    return [+table for table in tables]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_step(silt, seed):
    rng = random.Random(seed)
    query = random_query(rng, rng.randint(1, 4))
    inserts_only = rng.random() < 0.25
    key = rng.choice(["", ", PRIMARY KEY (id) NOT ENFORCED"])
    script = f"""{rng.choice(MODES)}
        CREATE TABLE changes (id INT, side INT, k INT, v INT, s STRING{key})
        WITH ('connector' = 'filesystem', 'path' = 'none', 'format' = '{"json" if inserts_only else "debezium-json"}');
        CREATE VIEW answer AS {query.silt};"""
    lines, expected = "", []
    for step, (event, rows) in enumerate(random_steps(rng, inserts_only)):
        lines += json.dumps(event["after"] if inserts_only else event) + "\n"
        (silt.folder / f"steps-{step}").write_text(lines)
        script += f"ALTER TABLE changes SET ('path' = 'steps-{step}'); SELECT * FROM answer;"
        expected.append(sqlite_answer(query.sqlite, rows))

    output = silt.output(script, "--output", "jsonl", *rng.choice(LAYOUTS))
    for step, (got, wanted) in enumerate(zip(folded_results(output), expected, strict=True)):
        assert got == wanted, f"after step {step} of {query.silt}"


def test_what_the_end_of_one_table_releases_is_taken_back_by_a_later_one(silt):
    script = """
        CREATE TABLE a (k INT, v INT); INSERT INTO a VALUES (1, 1), (2, 2), (3, 3);
        CREATE TABLE b (k INT, v INT); INSERT INTO b VALUES (2, 2), (3, 3);
        SELECT k, MAX(v) OVER (PARTITION BY k ORDER BY v) FROM a
        EXCEPT ALL SELECT l.k, r.v FROM b l JOIN b r ON l.k = r.k"""
    assert folded_results(silt.output(script, "--output", "jsonl")) == [Counter([(1, 1)])]
