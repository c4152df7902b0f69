"""CREATE, ALTER and DROP of stored tables."""

import pytest
from definitions_driver import DataFolder

PRINT = "WITH ('connector' = 'print')"
SYSTEM_TIME = "b TIMESTAMP(6) GENERATED ALWAYS AS ROW START, e TIMESTAMP(6) GENERATED ALWAYS AS ROW END"
PLAIN = """
    CREATE TABLE t (id INT PRIMARY KEY, n INT, s STRING, a DATE DEFAULT '2020-01-01', z DATE DEFAULT '2021-01-01');
    INSERT INTO t (id, n, s) VALUES (1, 10, '7'), (2, 10, NULL);
"""
VERSIONED = """
    CREATE TABLE h (id INT PRIMARY KEY, n INT CHECK (n > 0), twice AS n * 2, INDEX (n)) WITH SYSTEM VERSIONING;
    INSERT INTO h VALUES (1, 1000); UPDATE h SET n = 5;
"""


@pytest.fixture
def data(silt):
    return DataFolder(silt)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("CREATE TABLE x (a INT, a INT)", "declared twice"),
        ("CREATE TABLE x (a INT, PRIMARY KEY (b))", 'no column "b"'),
        ("CREATE TABLE x (a INT, UNIQUE (a, A))", "twice"),
        ("CREATE TABLE x (a INT, b AS a, INDEX (b))", "not physical"),
        ("CREATE TABLE x (a MAP<INT, INT> PRIMARY KEY)", "cannot be in the primary key"),
        ("CREATE TABLE x (a INT, INDEX i (a), CONSTRAINT I CHECK (a > 0))", "already has an index or a constraint"),
        ("CREATE TABLE x (a STRING AUTO_INCREMENT)", "needs an integer"),
        ("CREATE TABLE x (a INT AUTO_INCREMENT, b INT AUTO_INCREMENT)", "only one AUTO_INCREMENT"),
        ("CREATE TABLE x (a INT DEFAULT 'many')", 'DEFAULT of column "a"'),
        ("CREATE TABLE x (a VARCHAR(2) DEFAULT 'many')", 'DEFAULT of column "a"'),
        ("CREATE TABLE x (a INT, b INT DEFAULT a)", '"a" does not exist'),
        ("CREATE TABLE x (a INT CHECK (a + 1))", "BOOLEAN"),
        ("CREATE TABLE x (a INT CHECK (a > (SELECT 1)))", "subquery"),
        ("CREATE TABLE x (a INT CHECK (SUM(a) > 1))", "CHECK"),
        ("CREATE TABLE x (a INT CHECK (a > RAND()))", "random"),
        ("CREATE TABLE x (a INT, b AS CURRENT_TIMESTAMP)", "differ at every read"),
        ("CREATE TABLE x (a DATE, b TIMESTAMP(0), PERIOD FOR p (a, b))", "one type"),
        ("CREATE TABLE x (a DATE, b DATE, PERIOD FOR a (a, b))", "name of a column"),
        ("CREATE TABLE x (a INT, UNIQUE (a, p WITHOUT OVERLAPS))", 'no period "p"'),
        (f"CREATE TABLE x (a INT, {SYSTEM_TIME})", "keeps no history"),
        (f"CREATE TABLE x (a INT, {SYSTEM_TIME}, PERIOD FOR SYSTEM_TIME (e, b)) WITH SYSTEM VERSIONING", "ROW START"),
        (f"CREATE TABLE x (a INT, {SYSTEM_TIME}, CHECK (b < e)) WITH SYSTEM VERSIONING", "system time"),
        ("CREATE TABLE x (a INT) WITH ('history.retention' = '1 d')", "keeps no history"),
        ("CREATE TABLE x (a INT) WITH SYSTEM VERSIONING WITH ('history.retention' = '30')", "needs a unit"),
        ("CREATE TABLE x (a INT) WITH SYSTEM VERSIONING WITH ('history.retension' = '1 d')", "Did you mean"),
        ("CREATE TABLE x (a INT) WITH ('format' = 'csv', 'Connector' = 'print')", 'Did you mean "connector"'),
        ("CREATE TABLE x AS SELECT NULL AS a", "needs a type"),
        (f"CREATE TABLE x (a INT DEFAULT 1) {PRINT}", "cannot have DEFAULT"),
        (f"CREATE TABLE x (a INT CHECK (a > 0)) {PRINT}", "cannot have a CHECK"),
        (f"CREATE TABLE x (a INT) WITH SYSTEM VERSIONING {PRINT}", "cannot have SYSTEM VERSIONING"),
        (f"CREATE TABLE x (a INT) {PRINT}; CREATE INDEX i ON x (a)", "cannot have an index"),
        (f"CREATE TABLE x (a INT) {PRINT}; ALTER TABLE x RESET ('connector')", "cannot be reset"),
        ("CREATE TABLE x (a INT PRIMARY KEY NOT ENFORCED); INSERT INTO x VALUES (1), (1)", "23505"),
        ("CREATE TEMPORARY FUNCTION f() AS '1'; CREATE TABLE x (a INT DEFAULT f())", "is temporary"),
        ("CREATE FUNCTION f() AS '1'; CREATE TABLE x (a INT DEFAULT f()); DROP FUNCTION f", 'break table "x"'),
        ("ALTER TABLE t SET ('connector' = 'print')", "cannot be set"),
        ("ALTER TABLE t ADD m INT NOT NULL", "has no DEFAULT"),
        ("ALTER TABLE t ALTER s SET NOT NULL", "(id, s)=(2, "),
        ("ALTER TABLE t ALTER id DROP NOT NULL", "primary key"),
        ("ALTER TABLE t ADD CHECK (n > id * 5)", "(id, n)=(2, 10)"),
        ("ALTER TABLE t ADD m INT DEFAULT 0 CHECK (m > 0)", "m_check"),
        ("ALTER TABLE t ADD UNIQUE (n)", "23505"),
        ("ALTER TABLE t MODIFY PRIMARY KEY (n)", "23505"),
        ("ALTER TABLE t MODIFY PRIMARY KEY (s)", "23502"),
        ("ALTER TABLE t ADD PERIOD FOR p (z, a)", "start before"),
        ("ALTER TABLE t ADD PERIOD FOR p (a, z), ADD UNIQUE (n, p WITHOUT OVERLAPS)", "23P01"),
        (
            """UPDATE t SET a = '2020-06-01' WHERE id = 2; ALTER TABLE t MODIFY PRIMARY KEY (n, a);
               ALTER TABLE t ADD PERIOD FOR p (a, z), MODIFY PRIMARY KEY (n, p WITHOUT OVERLAPS)""",
            "23P01",
        ),
        ("ALTER TABLE t ADD UNIQUE (id, n); ALTER TABLE t DROP n", 'no column "n"'),
        ("ALTER TABLE t DROP id", 'no column "id"'),
        ("ALTER TABLE t DROP id", "A dropped column is still used here"),
        ("ALTER TABLE t DROP CONSTRAINT none", 'no constraint "none"'),
        ("ALTER TABLE t MODIFY n VARCHAR(1)", 'column "n"'),
        ("ALTER TABLE t RENAME n TO s", "twice"),
        ("ALTER TABLE h MODIFY n TINYINT", "1000"),
        ("ALTER TABLE h DROP n", '"n"'),
        ("ALTER TABLE h DROP PRIMARY KEY", "has a history"),
        ("ALTER TABLE h MODIFY id STRING", "has a history"),
        ("ALTER TABLE h ADD u STRING DEFAULT UUID()", "has a history"),
        ("ALTER TABLE h RENAME n TO m; UPDATE h SET m = 0", "23514"),
        ("CREATE INDEX n ON t (n); DROP INDEX n", "both have"),
        ("CREATE VIEW v AS SELECT n FROM t; DROP TABLE t", "CASCADE"),
        ("CREATE VIEW v AS SELECT * FROM t; ALTER TABLE t DROP n", 'break view "v"'),
        ("CREATE VIEW v AS SELECT * FROM t, h; ALTER TABLE t ADD twice INT", 'another column "twice"'),
        ("CREATE VIEW v AS SELECT n FROM t; ALTER TABLE t RENAME TO u", 'break view "v"'),
        ("CREATE VIEW v AS SELECT n FROM t; CREATE OR REPLACE TABLE t (m INT)", 'break view "v"'),
        (
            "CREATE VIEW v AS SELECT n FROM t; CREATE VIEW w AS SELECT n + 1 FROM v; ALTER TABLE t MODIFY n BOOLEAN",
            'break view "w"',
        ),
    ],
)
def test_faults(silt, script, words):
    done = silt.run(PLAIN + VERSIONED + script)
    assert done.returncode == 1
    assert words in done.stderr


HISTORY = "SELECT * FROM h FOR SYSTEM_TIME ALL ORDER BY ROW_START"


@pytest.mark.parametrize(
    ("change", "query", "expected"),
    [
        ("ALTER TABLE h ADD s STRING DEFAULT 'x' FIRST", HISTORY, [("x", 1, 1000, 2000), ("x", 1, 5, 10)]),
        (
            "ALTER TABLE h ADD d INT DEFAULT 1; ALTER TABLE h ALTER d SET DEFAULT 2; INSERT INTO h (id) VALUES (2)",
            "SELECT d FROM h ORDER BY id",
            [(1,), (2,)],
        ),
        ("ALTER TABLE h DROP twice, DROP n, ADD n INT", HISTORY, [(1, None), (1, None)]),
        ("ALTER TABLE h CHANGE n m DECIMAL(20, 1)", "SELECT m, twice FROM h WHERE m = 5", [(5.0, 10.0)]),
        ("ALTER TABLE h DROP twice, DROP CHECK n_check, ALTER n TYPE STRING", HISTORY, [(1, "1000"), (1, "5")]),
        ("ALTER TABLE h MODIFY id BIGINT AFTER n", HISTORY, [(1000, 1, 2000), (5, 1, 10)]),
        ("ALTER TABLE h ADD CHECK (n < 10), ADD UNIQUE (n)", HISTORY, [(1, 1000, 2000), (1, 5, 10)]),
        ("ALTER TABLE h DROP SYSTEM VERSIONING; ALTER TABLE h ADD SYSTEM VERSIONING", HISTORY, [(1, 5, 10)]),
        (
            f"ALTER TABLE t ADD ({SYSTEM_TIME}), ADD SYSTEM VERSIONING; DELETE FROM t WHERE id = 1",
            "SELECT id FROM t FOR SYSTEM_TIME ALL WHERE YEAR(e) < 9999",
            [(1,)],
        ),
        ("ALTER TABLE t MODIFY s INT", "SELECT s FROM t ORDER BY id", [(7,), (None,)]),
        ("CREATE INDEX i ON t (n); ALTER TABLE t MODIFY id STRING", "SELECT id FROM t WHERE n = 10", [("1",), ("2",)]),
        ("ALTER TABLE t DROP PRIMARY KEY; INSERT INTO t SELECT * FROM t", "SELECT COUNT(*) FROM t", [(4,)]),
        (
            "ALTER TABLE t DROP PRIMARY KEY, ADD k INT AUTO_INCREMENT PRIMARY KEY; INSERT INTO t (id) VALUES (9)",
            "SELECT k, id FROM t ORDER BY k",
            [(1, 1), (2, 2), (3, 9)],
        ),
        ("ALTER TABLE t MODIFY id INT AUTO_INCREMENT; INSERT INTO t (n) VALUES (0)", "SELECT MAX(id) FROM t", [(3,)]),
        ("ALTER TABLE t ADD u STRING DEFAULT UUID() UNIQUE", "SELECT COUNT(DISTINCT u) FROM t", [(2,)]),
        (
            "ALTER TABLE t MODIFY n TINYINT UNSIGNED; ALTER TABLE t MODIFY n INT; UPDATE t SET n = -1",
            "SELECT SUM(n) FROM t",
            [(-2,)],
        ),
        (
            "CREATE UNIQUE INDEX i ON t (s); DROP INDEX i ON t; UPDATE t SET s = ''; CREATE INDEX ON t (s, n)",
            "SHOW INDEXES FROM t",
            [("PRIMARY", "id", True), ("s", "s, n", False)],
        ),
        ("CREATE SCHEMA s; ALTER TABLE h RENAME TO s.g", "SELECT COUNT(*) FROM s.g FOR SYSTEM_TIME ALL", [(2,)]),
        ("CREATE OR REPLACE TABLE t AS SELECT SUM(n) AS n FROM t", "SELECT * FROM t", [(20,)]),
        (
            "CREATE TABLE g LIKE h; INSERT INTO g VALUES (1, 2); DELETE FROM g",
            "SELECT * FROM g FOR SYSTEM_TIME ALL; SHOW INDEXES FROM g",
            [(1, 2, 4), ("PRIMARY", "id", True), ("n", "n", False)],
        ),
        (f"CREATE TABLE g {PRINT} LIKE h", "SHOW INDEXES FROM g; SHOW TABLES LIKE 'g'", [("g",)]),
        (
            "CREATE VIEW v (x, y, z) AS SELECT * FROM h; CREATE VIEW w AS TABLE h; ALTER TABLE h ADD m INT FIRST",
            "SELECT * FROM v; SELECT * FROM w",
            [(1, 5, 10), (1, 5, 10)],
        ),
        (
            "CREATE VIEW v AS SELECT n FROM t; CREATE VIEW w AS SELECT * FROM v; DROP TABLE t CASCADE",
            "SHOW TABLES",
            [("h",)],
        ),
    ],
)
def test_changes(data, change, query, expected):
    data.rows(PLAIN + VERSIONED)
    assert data.rows(f"{change}; {query}") == expected
    assert data.rows(query) == expected
    assert data.rows(f"COMPACT; {query}") == expected


def test_a_check_keeps_the_zone_of_its_table(data):
    data.rows("""SET 'table.local-time-zone' = 'Asia/Tokyo';
        CREATE TABLE t (moment TIMESTAMP_LTZ(3) CHECK (HOUR(moment) = 9), h AS HOUR(moment))""")
    script = "SET 'table.local-time-zone' = 'UTC'; INSERT INTO t VALUES (TO_TIMESTAMP_LTZ(0, 3)); SELECT h FROM t"
    assert data.rows(script) == [(9,)]


def test_a_table_is_made_from_a_file(data):
    (data.silt.folder / "a.csv").write_text("1\n2\n")
    data.rows("""CREATE TEMPORARY TABLE a (n INT) WITH ('connector' = 'filesystem', 'path' = 'a.csv', 'format' = 'csv');
        CREATE TABLE t WITH SYSTEM VERSIONING AS SELECT n, '' AS note FROM a""")
    assert data.rows("SELECT * FROM t ORDER BY n") == [(1, ""), (2, "")]


def test_the_next_number_can_be_raised(data):
    data.rows("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 100")
    for change in ["AUTO_INCREMENT = 200", "AUTO_INCREMENT 5", "DROP PRIMARY KEY"]:
        data.rows(f"INSERT INTO t VALUES (NULL); ALTER TABLE t {change}")
    assert data.rows("INSERT INTO t VALUES (NULL); SELECT * FROM t ORDER BY id") == [(100,), (200,), (201,), (202,)]
