"""INSERT of queries that update, and of change streams."""

import json
import random

import pytest
from written_rows import failure, results, rows


def change_table(silt, name, events, key=", PRIMARY KEY (id) NOT ENFORCED"):
    """Each event is the row before and the row after."""
    lines = []
    for before, after in events:
        op = "d" if after is None else "c" if before is None else "u"
        images = [row and dict(zip(("id", "v"), row, strict=False)) for row in (before, after)]
        lines.append(json.dumps({"op": op, "before": images[0], "after": images[1]}) + "\n")
    (silt.folder / f"{name}.json").write_text("".join(lines))
    return f"""CREATE TABLE {name} (id INT, v INT{key})
        WITH ('connector' = 'filesystem', 'path' = '{name}.json', 'format' = 'debezium-json');"""


def random_events(generator, state, count):
    events = []
    for _ in range(count):
        key = generator.randrange(12)
        before = (key, state.pop(key)) if key in state else None
        if before and generator.random() < 0.3:
            events.append((before, None))
            continue
        moved = generator.randrange(12)
        key = moved if moved not in state and generator.random() < 0.2 else key
        state[key] = generator.randrange(4)
        events.append((before, (key, state[key])))
    return events


@pytest.mark.parametrize("mode", ["streaming", "batch"])
@pytest.mark.parametrize("key", [", PRIMARY KEY (id) NOT ENFORCED", ""])
@pytest.mark.parametrize("least", [None, 2])
@pytest.mark.parametrize("index", ["", ", INDEX (v)"])
def test_files_of_changes_keep_a_copy(silt, mode, key, least, index):
    generator = random.Random(f"{mode}{key}{least}{index}")
    state = {}
    script = f"""SET 'execution.runtime-mode' = '{mode}';
        CREATE TABLE t (id BIGINT PRIMARY KEY, v INT NOT NULL, at TIMESTAMP DEFAULT CURRENT_TIMESTAMP{index});"""
    expected = []
    for part in range(12):
        script += change_table(silt, f"part{part}", random_events(generator, state, generator.randrange(1, 25)), key)
        script += f"INSERT INTO t (id, v) SELECT * FROM part{part} {f'WHERE v >= {least}' if least else ''};"
        script += "SELECT id, v FROM t ORDER BY id; SELECT id, v FROM t WHERE v = 3 ORDER BY id;"
        kept = sorted(row for row in state.items() if row[1] >= (least or 0))
        expected += [kept, [row for row in kept if row[1] == 3]]
    assert results(silt, script) == expected


def test_an_upsert_that_changes_nothing_makes_no_version(silt):
    script = change_table(silt, "a", [(None, (1, 1)), (None, (2, 2)), (None, (3, 3))])
    script += change_table(silt, "b", [((1, 1), (1, 1)), ((2, 2), (2, 5)), ((3,), None), ((4,), None)])
    script += """CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL) WITH SYSTEM VERSIONING;
        INSERT INTO t SELECT * FROM a; INSERT INTO t SELECT * FROM b;
        SELECT id, v, ROW_END_OPERATION FROM t FOR SYSTEM_TIME ALL ORDER BY id, v;"""
    assert rows(silt, script) == [(1, 1, None), (2, 2, "UPDATE"), (2, 5, None), (3, 3, "DELETE")]


def test_filters_share_a_table(silt):
    script = change_table(silt, "a", [(None, (1, 1)), (None, (2, 2)), ((1, 1), (1, 3))])
    script += """CREATE TABLE t (id INT PRIMARY KEY, v INT);
        INSERT INTO t SELECT * FROM a WHERE v % 2 = 1; INSERT INTO t SELECT * FROM a WHERE v % 2 = 0;
        SELECT * FROM t ORDER BY id;"""
    assert rows(silt, script) == [(1, 3), (2, 2)]


def test_a_key_that_the_stream_does_not_keep_unique_is_an_error(silt):
    script = change_table(silt, "a", [(None, (1, 7)), (None, (2, 7))])
    error = failure(silt, script + "CREATE TABLE t (id INT, v INT PRIMARY KEY); INSERT INTO t SELECT * FROM a;")
    assert "23505" in error and "(v)=(7)" in error


SALES = """CREATE TABLE sales (k INT, amount INT) WITH ('connector' = 'filesystem', 'path' = 'sales.csv',
    'format' = 'csv');"""


def test_an_aggregate_replaces_rows_by_its_final_ones(silt):
    (silt.folder / "sales.csv").write_text("1,-5\n2,1\n1,9\n3,1\n3,1\n3,1\n")
    script = f"""{SALES} CREATE TABLE t (k BIGINT PRIMARY KEY, total INT CHECK (total > 0));
        INSERT INTO t VALUES (1, 100), (3, 100);
        INSERT INTO t SELECT k, SUM(amount) FROM sales GROUP BY k HAVING COUNT(*) < 3;
        SELECT * FROM t ORDER BY k;"""
    assert rows(silt, script) == [(1, 4), (2, 1), (3, 100)]


def test_a_table_without_a_key_gets_the_final_rows(silt):
    (silt.folder / "sales.csv").write_text("1,1\n2,2\n1,1\n")
    script = f"{SALES} CREATE TABLE t (total INT); INSERT INTO t SELECT SUM(amount) FROM sales GROUP BY k;"
    assert rows(silt, script + "SELECT * FROM t;") == [(2,), (2,)]


def test_a_key_that_comes_twice_in_inserts_is_an_error(silt):
    (silt.folder / "sales.csv").write_text("1,1\n2,2\n1,1\n")
    script = f"{SALES} CREATE TABLE t (k INT PRIMARY KEY, amount INT); INSERT INTO t SELECT * FROM sales;"
    assert "23505" in failure(silt, script)


def test_update_reads_the_final_rows_of_a_connector_table(silt):
    (silt.folder / "sales.csv").write_text("1,1\n2,2\n1,4\n")
    script = f"""{SALES} CREATE TABLE t (k INT PRIMARY KEY, total INT); INSERT INTO t VALUES (1, 0), (5, 0);
        UPDATE t SET total = (SELECT SUM(amount) FROM sales WHERE sales.k = t.k); SELECT * FROM t ORDER BY k;"""
    assert rows(silt, script) == [(1, 5), (5, None)]
