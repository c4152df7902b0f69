"""Keys with thousands of periods, of which a statement reads only those near its own."""

import json

import pytest

KEYS = {
    "primary": "PRIMARY KEY (k, p WITHOUT OVERLAPS)",
    "unique": "UNIQUE (k, p WITHOUT OVERLAPS)",
}


def day(number):
    return f"TIMESTAMPADD(DAY, {number}, DATE '2000-01-01')"


def timeline(kind, key, value, is_compacted):
    """The periods [10 i, 10 i + 5), for i from 1 to 20,000."""
    return f"""
    CREATE TABLE numbers (i INT)
    WITH ('connector' = 'datagen', 'fields.i.kind' = 'sequence', 'fields.i.start' = '1', 'fields.i.end' = '20000',
      'rows-per-second' = '100000000');
    CREATE TABLE t (v INT, e DATE, k {kind}, s DATE, PERIOD FOR p (s, e), {KEYS[key]}) WITH SYSTEM VERSIONING;
    INSERT INTO t SELECT i, {day("10 * i + 5")}, {value}, {day("10 * i")} FROM numbers;
    {"COMPACT;" if is_compacted else ""}
    """


@pytest.mark.parametrize(
    ("kind", "value", "key", "is_compacted"),
    [("STRING", "'a long name of a currency'", "primary", True), ("DOUBLE", "'NaN'", "unique", False)],
)
def test_every_overlap_is_found(silt, kind, value, key, is_compacted):
    script = timeline(kind, key, value, is_compacted)
    for start, end in [(70004, 70006), (70006, 70011), (70001, 70002), (69996, 70007), (1, 900000)]:
        done = silt.run(script + f"INSERT INTO t VALUES (0, {day(end)}, {value}, {day(start)});")
        assert done.returncode == 1
        assert "overlap" in done.stderr
    silt.output(script + f"INSERT INTO t VALUES (0, {day(70010)}, {value}, {day(70005)});")


@pytest.mark.parametrize("is_compacted", [False, True])
def test_a_portion_and_a_read_find_their_periods(silt, is_compacted):
    script = f"""
    {timeline("STRING", "primary", "'EUR'", is_compacted)}
    INSERT INTO t VALUES (-1, {day(900000)}, 'USD', {day(0)});
    UPDATE t FOR PORTION OF p FROM {day(70002)} TO {day(70012)} SET v = 0 WHERE k = 'EUR';
    SELECT v FROM t FOR p FROM {day(70000)} TO {day(70015)} WHERE k = 'EUR' ORDER BY s;
    SELECT v FROM t FOR p AS OF {day(70003)} FOR SYSTEM_TIME ALL WHERE k = 'EUR' ORDER BY v;
    """
    records = map(json.loads, silt.output(script, "--output", "jsonl").splitlines())
    assert [record["row"]["v"] for record in records if "row" in record] == [7000, 0, 0, 7001, 0, 7000]
