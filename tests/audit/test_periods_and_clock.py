"""SQL:2011's period predicates, and CURRENT_TIMESTAMP within a transaction."""

import itertools

import pytest

SPANS = list(itertools.combinations(range(1, 6), 2))
TABLE = "CREATE TABLE t (id INT, s DATE, e DATE, PERIOD FOR p (s, e)) WITH SYSTEM VERSIONING;"
ROWS = ", ".join(f"({i}, '2025-01-0{s}', '2025-01-0{e}')" for i, (s, e) in enumerate(SPANS))
FILLED = f"{TABLE} SET silt.commit_time = '2025-02-01'; INSERT INTO t VALUES {ROWS};"

# On the sets of days that the periods hold.
MODELS = {
    "OVERLAPS": lambda a, b: a & b,
    "EQUALS": lambda a, b: a == b,
    "CONTAINS": lambda a, b: a >= b,
    "PRECEDES": lambda a, b: max(a) < min(b),
    "SUCCEEDS": lambda a, b: min(a) > max(b),
    "IMMEDIATELY PRECEDES": lambda a, b: max(a) + 1 == min(b),
    "IMMEDIATELY SUCCEEDS": lambda a, b: min(a) == max(b) + 1,
}


def lines(silt, sql):
    return silt.output(sql, "--output", "changelog").splitlines()


@pytest.mark.parametrize("predicate", MODELS)
@pytest.mark.parametrize("operand", ["b.p", "PERIOD(b.s, b.e)"])
def test_predicates_agree_with_sets_of_days(silt, predicate, operand):
    days = list(enumerate(set(range(*span)) for span in SPANS))
    expected = [f"+I[{i}, {j}]" for (i, a), (j, b) in itertools.product(days, days) if MODELS[predicate](a, b)]
    query = f"SELECT a.id, b.id FROM t a JOIN t b ON a.p {predicate} {operand} ORDER BY 1, 2"
    assert lines(silt, FILLED + query) == expected


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("p CONTAINS DATE '2025-01-01'", 4),
        ("VALID_TIME CONTAINS '2025-01-05'", 0),
        ("p EQUALS PERIOD(DATE '2025-01-01', INTERVAL '2' DAY)", 1),
        ("SYSTEM_TIME CONTAINS TIMESTAMP '2025-02-01 00:00:00' AND t.SYSTEM_TIME SUCCEEDS p", 10),
        ("EXISTS (SELECT 1 FROM t u WHERE t.p PRECEDES u.p)", 6),
    ],
)
def test_points_system_time_and_outer_periods(silt, condition, count):
    assert lines(silt, f"{FILLED} SELECT COUNT(*) FROM t WHERE {condition}") == [f"+I[{count}]"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 1 FROM t a, t b WHERE p OVERLAPS b.p", "ambiguous"),
        ("SELECT 1 FROM t WHERE s OVERLAPS p", "needs a period"),
        ("SELECT 1 FROM t WHERE p CONTAINS 5", "dates or times"),
        ("SELECT PERIOD(s, e) FROM t", "no value"),
        ("SELECT NOW(7)", "0 to 6"),
    ],
)
def test_refusals(silt, query, message):
    assert message in silt.run(TABLE + query).stderr


def test_the_clock_stands_still_in_a_transaction(silt):
    sql = """CREATE TABLE t (at TIMESTAMP_LTZ(6) DEFAULT CURRENT_TIMESTAMP) WITH SYSTEM VERSIONING;
        BEGIN; INSERT INTO t DEFAULT VALUES; INSERT INTO t SELECT NOW() FROM t; INSERT INTO t VALUES (NOW(6)); COMMIT;
        SELECT COUNT(*), COUNT(DISTINCT at) FROM t WHERE at <= ROW_START AND ROW_START <= CURRENT_TIMESTAMP"""
    assert lines(silt, sql) == ["+I[3, 1]"]


def test_the_clock_is_the_commit_time_unless_a_connector_is_read(silt):
    sql = """CREATE TABLE g (i INT) WITH ('connector' = 'datagen', 'number-of-rows' = '1');
        CREATE VIEW v AS SELECT * FROM g;
        SET 'table.local-time-zone' = 'Asia/Tokyo'; SET silt.commit_time = '2001-02-03 04:05:06.789';
        SELECT LOCALTIMESTAMP(1), CURRENT_DATE, CURTIME(), UTC_TIMESTAMP(0);
        SELECT YEAR(NOW()) = 2001 FROM v"""
    assert lines(silt, sql) == ["+I[2001-02-03T04:05:06.700, 2001-02-03, 04:05:06, 2001-02-02T19:05:06]", "+I[false]"]
