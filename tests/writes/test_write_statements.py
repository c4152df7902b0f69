"""INSERT, UPDATE, DELETE and MERGE, one behaviour at a time."""

import pytest
from written_rows import failure, numbers, results, rows

PAIRS = "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 10), (2, 20), (3, 30);"
ALL = "SELECT * FROM t ORDER BY 1, 2;"


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("INSERT INTO t (v, id) VALUES ('40', 4.4), (NULL, '4.5')", [(1, 10), (2, 20), (3, 30), (4, 40), (5, None)]),
        ("INSERT INTO t SELECT id + 3, v FROM t WHERE v > 10", [(1, 10), (2, 20), (3, 30), (5, 20), (6, 30)]),
        (
            "INSERT INTO t VALUES (4, 0), ((SELECT MAX(id) FROM t) + 2, (SELECT v FROM t WHERE id = 9))",
            [(1, 10), (2, 20), (3, 30), (4, 0), (5, None)],
        ),
        ("INSERT OVERWRITE t SELECT id + 2, v FROM t WHERE id < 3", [(3, 10), (4, 20)]),
        ("UPDATE t SET id = id + 1", [(2, 10), (3, 20), (4, 30)]),
        ("UPDATE t SET id = v, v = id WHERE id = 2", [(1, 10), (3, 30), (20, 2)]),
        ("UPDATE t SET v = (SELECT SUM(v) FROM t AS o WHERE o.id < t.id)", [(1, None), (2, 10), (3, 30)]),
        ("UPDATE t SET v = DEFAULT WHERE v > (SELECT AVG(v) FROM t)", [(1, 10), (2, 20), (3, None)]),
        (
            "UPDATE t AS a SET v = a.v + s.d FROM (VALUES (1, 5), (1, 5), (3, 7), (4, 1)) AS s (id, d)"
            " WHERE s.id = a.id",
            [(1, 15), (2, 20), (3, 37)],
        ),
        ("DELETE FROM t WHERE NOT EXISTS (SELECT 1 FROM t AS o WHERE o.id = t.id + 1)", [(1, 10), (2, 20)]),
        ("DELETE FROM t USING t AS o WHERE o.v < t.v", [(1, 10)]),
        ("TRUNCATE TABLE t", []),
        (
            """MERGE INTO t USING (VALUES (1, -10), (2, 1), (7, 70), (8, 0)) AS s (id, v) ON t.id = s.id
            WHEN MATCHED AND t.v + s.v = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET v = t.v + s.v
            WHEN NOT MATCHED AND v = 0 THEN DO NOTHING WHEN NOT MATCHED THEN INSERT VALUES (id, v)
            WHEN NOT MATCHED BY SOURCE THEN UPDATE SET v = -v""",
            [(2, 21), (3, -30), (7, 70)],
        ),
        (
            """MERGE INTO t USING (VALUES (1, 0), (1, 5)) AS s (id, v) ON t.id = s.id
            WHEN MATCHED AND s.v > 0 THEN UPDATE SET v = (SELECT MAX(v) FROM t) + s.v""",
            [(1, 35), (2, 20), (3, 30)],
        ),
        (
            "INSERT INTO t VALUES (1, 2), (5, 3) ON CONFLICT (id) DO UPDATE"
            " SET v = t.v + (SELECT v FROM t AS o WHERE o.id = excluded.v)",
            [(1, 30), (2, 20), (3, 30), (5, 3)],
        ),
        (
            "INSERT INTO t SELECT id, 0 FROM (VALUES (1, 2, 3), (4, 4, 4)) AS s (id, v, w)"
            " ON DUPLICATE KEY UPDATE v = t.v + s.v * w + VALUES(v)",
            [(1, 16), (2, 20), (3, 30), (4, 0)],
        ),
        (
            "EXECUTE STATEMENT SET BEGIN INSERT INTO t SELECT id + 3, v FROM t WHERE id = 1;"
            " INSERT INTO t VALUES (9, 9); END",
            [(1, 10), (2, 20), (3, 30), (4, 10), (9, 9)],
        ),
    ],
)
def test_statement(silt, statement, expected):
    assert rows(silt, f"{PAIRS} {statement}; {ALL}") == expected


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("INSERT INTO t VALUES (3, 0) RETURNING *", ["23505", "(id)=(3)", 'primary key of table "t"']),
        ("INSERT INTO t SELECT 1, SUM(v) FROM t", ["23505", "(id)=(1)"]),
        ("INSERT INTO t SELECT id, SUM(v) FROM t GROUP BY id", ["23505"]),
        ("UPDATE t SET id = 7", ["23505", "(id)=(7)"]),
        ("INSERT INTO t (v) VALUES (1)", ["23502", '"id"']),
        ("INSERT INTO t VALUES (4)", ["42601", "1 value for 2 columns"]),
        ("INSERT INTO t VALUES (4, 4), (5)", ["42601", "this row"]),
        ("INSERT INTO t VALUES (4, 'many')", ["22P02", "many"]),
        ("INSERT INTO t VALUES (4, 3000000000)", ["22003"]),
        ("INSERT INTO t VALUES (4, DATE '2020-01-01')", ["42804", 'column "v" of table "t"']),
        ("UPDATE t SET v = 1, v = 2", ["42701"]),
        ("UPDATE t SET row_start = NOW()", ["428C9", "row_start"]),
        ("UPDATE t SET vv = 1", ["42703", "vv"]),
        ("UPDATE t SET v = SUM(v)", ["SET"]),
        ("INSERT INTO t VALUES (1, 1) ON CONFLICT (v) DO NOTHING", ["42P10"]),
        ("INSERT INTO t VALUES (8, 1), (8, 2) ON CONFLICT (id) DO UPDATE SET v = 0", ["21000", "(id)=(8)"]),
        (
            "MERGE INTO t USING (VALUES 2, 2) AS s (id) ON t.id = s.id WHEN MATCHED THEN DELETE",
            ["21000", "(id)=(2)"],
        ),
        ("CREATE VIEW w AS SELECT * FROM t; DELETE FROM w", ["42809", "view"]),
        ("CREATE TABLE c (a INT) WITH ('connector' = 'blackhole'); UPDATE c SET a = 1", ["42809", "connector"]),
        ("DELETE FROM silt.transactions", ["42501"]),
        (
            "CREATE TABLE g (id INT, v INT) WITH ('connector' = 'datagen'); INSERT INTO t SELECT * FROM g RETURNING id",
            ["never ends", "RETURNING"],
        ),
    ],
)
def test_refusal(silt, statement, words):
    error = failure(silt, f"{PAIRS} {statement}")
    assert all(word in error for word in words), error


def test_returning(silt):
    found = results(
        silt,
        """CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v INT DEFAULT 7, twice AS v * 2);
        INSERT INTO t (v) VALUES (1), (DEFAULT) RETURNING *;
        UPDATE t SET v = v + s.d FROM (VALUES 10) AS s (d) WHERE id = 1 RETURNING twice, s.d;
        INSERT INTO t VALUES (1, 0), (2, 0) ON CONFLICT (id) DO UPDATE SET v = -t.v WHERE t.v > 7 RETURNING id, v;
        DELETE FROM t WHERE id = 2 RETURNING t.*;
        DELETE FROM t WHERE id = 2 RETURNING id;""",
    )
    assert found == [[(1, 1, 2), (2, 7, 14)], [(22, 10)], [(1, -11)], [(2, 7, 14)], []]


def test_values_are_converted_cell_by_cell(silt):
    found = rows(
        silt,
        """CREATE TABLE t (n INT, d DATE, s STRING, b BOOLEAN);
        INSERT INTO t VALUES (1.5, '2024-02-29', 12, 1), ('-2.5', TIMESTAMP '2024-03-01 10:00:00', 'x', 'false');
        SELECT * FROM t;""",
    )
    assert found == [(2, "2024-02-29", "12", True), (-3, "2024-03-01", "x", False)]


def test_auto_increment(silt):
    found = rows(
        silt,
        f"""CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v INT UNIQUE);
        INSERT INTO t VALUES (NULL, 1), (10, 2), (0, 3);
        INSERT IGNORE INTO t (v) VALUES (1), (4);
        INSERT INTO t (v) VALUES (5);
        UPDATE t SET id = 20 WHERE v = 1;
        INSERT INTO t (v) VALUES (6); {ALL}""",
    )
    assert found == [(10, 2), (11, 3), (12, 4), (14, 5), (20, 1), (21, 6)]
    exhausted = """CREATE TABLE t (id TINYINT AUTO_INCREMENT PRIMARY KEY);
        INSERT INTO t VALUES (126), (NULL); INSERT INTO t DEFAULT VALUES"""
    assert "no number left" in failure(silt, exhausted)


@pytest.mark.parametrize("versioning", ["", "WITH SYSTEM VERSIONING"])
def test_on_update_needs_a_change_only_without_history(silt, versioning):
    found = rows(
        silt,
        f"""CREATE TABLE t (id INT PRIMARY KEY, v INT, at TIMESTAMP ON UPDATE CURRENT_TIMESTAMP) {versioning};
        INSERT INTO t VALUES (1, 1, NULL), (2, 2, NULL); UPDATE t SET v = 2;
        SELECT id FROM t WHERE at IS NOT NULL ORDER BY id;""",
    )
    assert found == ([(1,), (2,)] if versioning else [(1,)])


@pytest.mark.parametrize("key", ["PRIMARY KEY", "UNIQUE"])
@pytest.mark.parametrize("pair", [("0e0", "-0e0"), ("CAST('NaN' AS DOUBLE)", "-CAST('NaN' AS DOUBLE)")])
def test_floating_keys_are_equal_as_in_sql(silt, key, pair):
    table = f"CREATE TABLE t (x DOUBLE {key}, v INT);"
    values = f"INTO t VALUES ({pair[0]}, 1), ({pair[1]}, 2)"
    assert "23505" in failure(silt, f"{table} INSERT {values}")
    assert rows(silt, f"{table} REPLACE {values}; SELECT v FROM t") == [(2,)]


def test_portion_numbers_the_rows_that_it_splits_off(silt):
    found = rows(
        silt,
        """CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v INT, s DATE, e DATE, PERIOD FOR p (s, e));
        INSERT INTO t VALUES (NULL, 1, '2020-01-01', '2020-12-01'), (NULL, 2, '2020-01-01', '2020-12-01');
        UPDATE t FOR PORTION OF p FROM '2020-03-01' TO '2020-04-01' SET v = 10 * v + MONTH(s);
        SELECT id, v, MONTH(s), MONTH(e) FROM t ORDER BY id;""",
    )
    assert found == [(1, 13, 3, 4), (2, 23, 3, 4), (3, 1, 1, 3), (4, 1, 4, 12), (5, 2, 1, 3), (6, 2, 4, 12)]


def test_portion_takes_subqueries_and_a_join(silt):
    found = rows(
        silt,
        """CREATE TABLE t (v INT, s DATE, e DATE, PERIOD FOR p (s, e));
        INSERT INTO t VALUES (1, '2020-01-01', '2020-12-01'), (2, '2020-01-01', '2020-06-01');
        DELETE FROM t FOR PORTION OF p FROM '2020-03-01' TO (SELECT MIN(e) FROM t)
        USING (VALUES 1, 1) AS o (v) WHERE o.v = t.v;
        SELECT v, MONTH(s), MONTH(e) FROM t ORDER BY v, s;""",
    )
    assert found == [(1, 1, 3), (1, 6, 12), (2, 1, 6)]


MANY = 300_000
LARGE = f"""{numbers("g", MANY)} CREATE TABLE t (id BIGINT PRIMARY KEY, u BIGINT UNIQUE, v BIGINT);
    INSERT INTO t SELECT n, -n, 0 FROM g;"""


def test_large_statements(silt):
    found = results(
        silt,
        f"""{LARGE} UPDATE t SET id = id + 1, u = u - 1;
        INSERT INTO t SELECT n / 2 * 4, -(n / 2 * 4), 1 FROM g ON DUPLICATE KEY UPDATE v = v + 1;
        SELECT COUNT(*), SUM(v), SUM(id + u) FROM t;
        SELECT id, v FROM t WHERE u = -8;""",
    )
    assert found == [[(MANY + MANY // 4 + 1, MANY, 0)], [(8, 2)]]


def test_the_first_of_each_key_is_kept_across_batches(silt):
    found = rows(
        silt,
        f"""{numbers("g", 20_000)} CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT); INSERT INTO t VALUES (0, 0);
        INSERT INTO t SELECT n % 7000, n FROM g ON CONFLICT DO NOTHING;
        SELECT COUNT(*), SUM(v - id) FROM t;""",
    )
    assert found == [(7000, 0)]


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        (f"UPDATE t SET u = CASE WHEN id = {MANY} THEN 1 ELSE id END", "23505"),
        (f"INSERT INTO t SELECT n % {MANY - 1}, NULL, 0 FROM g ON CONFLICT (id) DO UPDATE SET v = 1", "21000"),
    ],
)
def test_clash_between_the_ends_of_a_large_statement(silt, statement, code):
    assert code in failure(silt, f"{LARGE} {statement}")


def test_only_merge_reads_the_start_of_the_row_that_it_meets(silt):
    script = """CREATE TABLE t (id INT PRIMARY KEY, seen TIMESTAMP(6), s TIMESTAMP(6) GENERATED ALWAYS AS ROW START,
        e TIMESTAMP(6) GENERATED ALWAYS AS ROW END) WITH SYSTEM VERSIONING;
        SET silt.commit_time = '2025-01-01'; INSERT INTO t (id) VALUES (1);"""
    assert "Use MERGE" in failure(silt, script + "INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE seen = s")
    merge = "MERGE INTO t USING (VALUES (1)) AS n (id) ON t.id = n.id WHEN MATCHED THEN UPDATE SET seen = s;"
    assert rows(silt, script + merge + "SELECT seen FROM t") == [("2025-01-01 00:00:00",)]
