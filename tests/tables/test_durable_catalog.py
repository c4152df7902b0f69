"""Definitions outlive the process, and are part of transactions."""

import os
import random
import subprocess
from pathlib import Path

import pytest
from binary import SILT
from definitions_driver import DataFolder

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def data(silt):
    return DataFolder(silt)


def test_each_kind_of_definition_survives(data):
    data.rows("""
        CREATE SCHEMA shop; USE shop;
        CREATE FUNCTION Twice(x INT) RETURNS INT AS 'x * 2';
        CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence',
          'fields.n.start' = '1', 'fields.n.end' = '1');
        CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT DEFAULT twice(2), m AS twice(n));
        INSERT INTO t (n) VALUES (DEFAULT);
        SET 'table.local-time-zone' = 'Asia/Tokyo';
        CREATE VIEW v (total, moment) AS
          SELECT twice(t.m) + numbers.n, CAST(TO_TIMESTAMP_LTZ(0, 3) AS STRING) FROM t, numbers;
        CREATE TEMPORARY VIEW gone AS SELECT 1""")
    assert data.rows("SELECT * FROM shop.v") == [(17, "1970-01-01 09:00:00.000")]
    assert data.rows("INSERT INTO shop.t (n) VALUES (DEFAULT); SELECT * FROM shop.t WHERE id > 1") == [(2, 4, 8)]
    assert data.rows("SHOW TABLES FROM shop") == [("numbers",), ("t",), ("v",)]
    data.rows("DROP SCHEMA shop CASCADE")
    assert data.rows("SHOW DATABASES; SELECT * FROM silt.definitions") == [("public",)]


def test_a_relative_path_keeps_its_folder(data):
    (data.silt.folder / "a.csv").write_text("7\n")
    data.rows("CREATE TABLE a (n INT) WITH ('connector' = 'filesystem', 'path' = 'a.csv', 'format' = 'csv')")
    command = [SILT, "run", "--data", data.path, "--output", "changelog", "-c", "SELECT * FROM a"]
    assert subprocess.check_output(command, cwd=data.silt.folder.parent, text=True, timeout=30) == "+I[7]\n"


def test_a_missing_library_spoils_only_its_function(data):
    library = data.silt.folder / "libone.so"
    source = """#include <silt.h>
        static void add(void) {}
        const silt_user_function one = {SILT_FUNCTION_VERSION, "(x INT) RETURNS INT", .scalar = (void *)add};"""
    compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-I", ROOT / "include", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=source, text=True, check=True)
    data.rows("CREATE FUNCTION one AS 'one' LANGUAGE C USING LIBRARY 'libone.so'")
    assert data.rows("DESCRIBE SELECT one(1) AS x")[0][:2] == ("x", "INT")
    library.unlink()
    assert data.rows("SELECT 1") == [(1,)]
    for query in ["SELECT one(1)", "SELECT * FROM LATERAL TABLE(one(1))"]:
        assert "libone.so" in data.error(query)
    assert data.rows("DROP FUNCTION one; SHOW USER FUNCTIONS") == []


def test_secrets_are_never_shown(data):
    data.rows("""
        CREATE TABLE s (n INT) WITH ('connector' = 'print', 'print-identifier' = 'db://me:hunter2@host/x');
        ALTER TABLE s SET ('print-identifier' = 'db://host/x?password=hunter2')""")
    shown = data.rows("SHOW CREATE TABLE s; SELECT * FROM silt.audit; SELECT * FROM silt.definitions")
    assert len(shown) == 4
    assert "hunter2" not in str(shown)
    assert "hunter2" not in data.error("SELECT * FROM s")
    assert "hunter2" in data.silt.output("INSERT INTO s VALUES (1)", "--data", data.path)


TYPES = {
    "INT": ["-1", "(1 + 2)", "NULL"],
    "BIGINT": ["9223372036854775807"],
    "TINYINT UNSIGNED": ["200"],
    "DECIMAL(30, 4)": ["1.5", "'2.25'"],
    "DOUBLE": ["1e3"],
    "BOOLEAN": ["TRUE", "(1 > 2)"],
    "VARCHAR(9)": ["'it''s'", "'a -- b'", "'é' || '`'"],
    "BYTES": ["X'00ff'"],
    "DATE": ["'2020-02-29'", "DATE '2021-01-01'"],
    "TIMESTAMP(9)": ["TIMESTAMP '2020-01-01 00:00:00.123456789'"],
    "ARRAY<INT NOT NULL>": ["ARRAY[1, 2]"],
    "ROW<`a b` INT NOT NULL, c MAP<STRING, DATE>>": ["NULL"],
}
NAMES = ["a", "Key", "index", "period", "x y", "tick`", "quote'", "größe", "select", "check", "like", "a.b", "1"]


def quoted(name):
    return "`" + name.replace("`", "``") + "`"


def random_table(rng, table):
    names = [quoted(name) for name in rng.sample(NAMES, rng.randint(2, 6))]
    elements = ["id INT DEFAULT 1", "s DATE DEFAULT '2020-01-01'", "e DATE DEFAULT '2021-01-01'"]
    for name in names[1:]:
        kind = rng.choice(list(TYPES))
        clauses = [f"DEFAULT {rng.choice(TYPES[kind])}", "COMMENT 'it''s\n--'", f"CHECK ({name} IS NULL OR id > 0)"]
        elements.append(" ".join([name, kind, *rng.sample(clauses, rng.randint(0, 3))]))
    elements.append(f"{names[0]} {rng.choice(['AS id /* one */ + 1', 'BIGINT AS (id * 2)', 'AS (id) * (2)'])}")
    extras = ["INDEX (s, id)", "CONSTRAINT `u``` UNIQUE (e)", "CHECK (s <> e -- never\n)"]
    elements += rng.sample(extras, rng.randint(0, 3))
    elements += rng.choice(
        [
            [],
            ["PRIMARY KEY (ID) NOT ENFORCED"],
            ["PERIOD FOR `p q` (s, e)", "CONSTRAINT k PRIMARY KEY (id, `p q` WITHOUT OVERLAPS)"],
            ["PERIOD FOR p (s, e)", "UNIQUE (id, p WITHOUT OVERLAPS)"],
        ]
    )
    rng.shuffle(elements)
    tail = rng.choice(["", "COMMENT 'c'", "WITH SYSTEM VERSIONING WITH ('history.retention' = '9 d')"])
    rename = f"ALTER TABLE {table} RENAME COLUMN id TO `new id`;" if rng.random() < 0.5 else ""
    return f"CREATE TABLE {table} ({', '.join(elements)}) {tail}; {rename}"


@pytest.mark.parametrize("seed", range(3))
def test_random_definitions_come_back_the_same(data, seed):
    rng = random.Random(seed)
    tables = [f"t{i}" for i in range(40)]
    show = "".join(f"SHOW CREATE TABLE {t};" for t in tables)
    probe = "".join(
        f"DESCRIBE {t}; SHOW INDEXES FROM {t}; BEGIN; INSERT INTO {t} DEFAULT VALUES; SELECT * FROM {t}; ROLLBACK;"
        for t in tables
    )
    first = data.rows("".join(random_table(rng, t) for t in tables) + show + probe)
    assert data.rows(show + probe) == first
    again = "".join(f"DROP TABLE {t}; {row[0]};" for t, row in zip(tables, first, strict=False))
    assert data.rows(again + show + probe) == first


STATE = "SHOW DATABASES; SHOW TABLES; SHOW USER FUNCTIONS; SHOW CREATE TABLE t; SELECT * FROM t;"


@pytest.mark.parametrize(
    "change",
    [
        "CREATE SCHEMA s; CREATE TABLE s.u AS SELECT * FROM t",
        "CREATE TEMPORARY TABLE t (x INT); INSERT INTO t VALUES (9)",
        "CREATE TEMPORARY VIEW w AS SELECT 1; CREATE FUNCTION g() AS '1'; DROP FUNCTION f",
        "DROP TABLE t; CREATE TABLE t (other STRING)",
        "CREATE OR REPLACE TABLE t AS SELECT id + 1 AS id FROM t",
        "ALTER TABLE t DROP COLUMN a, ADD b INT DEFAULT 3; ALTER TABLE t RENAME TO u",
        "ALTER TABLE t MODIFY a STRING, DROP PRIMARY KEY; CREATE INDEX i ON t (a)",
    ],
)
def test_a_rollback_undoes_definitions(data, change):
    before = data.rows(
        "CREATE TABLE t (id INT PRIMARY KEY, a INT); INSERT INTO t VALUES (1, 2); CREATE FUNCTION f() AS '1';" + STATE
    )
    audit = data.rows("SELECT * FROM silt.audit")
    assert data.rows(f"BEGIN; {change}; ROLLBACK; {STATE}") == before
    assert data.rows(f"BEGIN; SAVEPOINT p; {change}; ROLLBACK TO p; {STATE} COMMIT") == before
    assert data.rows(STATE + "SELECT * FROM silt.audit") == before + audit


def test_a_savepoint_keeps_what_came_before_it(data):
    data.rows("BEGIN; CREATE TABLE a (x INT); SAVEPOINT p; CREATE TABLE b (x INT); ROLLBACK TO p; COMMIT")
    assert data.rows("SHOW TABLES; SELECT relation FROM silt.audit") == [("a",), ("public.a",)]


def test_a_failed_fill_creates_nothing(data):
    assert "23505" in data.error("CREATE TABLE t (PRIMARY KEY (n)) AS SELECT * FROM (VALUES (1), (1)) AS v (n)")
    assert data.rows("SHOW TABLES") == []


def test_a_crash_leaves_no_temporary_table(data):
    script = """CREATE TEMPORARY TABLE t (n INT UNIQUE); INSERT INTO t VALUES (1); SELECT 'ready';
        CREATE TEMPORARY TABLE endless (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1');
        SELECT * FROM endless"""
    process = data.silt.start(script, "--data", data.path, "--output", "changelog")
    data.silt.read_until(process.stdout.fileno(), b"ready")
    process.kill()
    process.wait()
    assert data.rows("SHOW TABLES") == []
    reclaimed = "SELECT COUNT(*) FROM silt.transactions WHERE txn > 2"
    assert data.rows(reclaimed) == [(1,)]
    assert data.rows(reclaimed) == [(1,)]
    assert data.silt.command("check", "--data", data.path).returncode == 0


def test_the_audit_lists_definitions(data):
    assert data.rows("SELECT * FROM silt.audit; SELECT * FROM silt.transactions") == []
    data.rows("""
        SET silt.commit_time = '2020-01-01 00:00:00';
        BEGIN; CREATE TABLE t (a INT); CREATE VIEW v AS SELECT a FROM t; COMMIT;
        RESET silt.commit_time;
        CREATE INDEX i ON t (a); DROP INDEX i; CREATE TABLE IF NOT EXISTS t (b INT)""")
    assert data.rows("SELECT name, YEAR(created_at + INTERVAL '2' DAY) FROM silt.definitions ORDER BY name") == [
        ("t", 2020),
        ("v", 2020),
    ]
    assert data.rows("""
        DROP TABLE t CASCADE;
        SELECT action, relation FROM silt.audit JOIN silt.transactions AS x USING (txn, committed_at, user_name)
        WHERE action NOT LIKE 'IMPORT%' ORDER BY txn, entry""") == [
        ("CREATE TABLE", "public.t"),
        ("CREATE VIEW", "public.v"),
        ("CREATE INDEX", "public.t"),
        ("DROP INDEX", "public.t"),
        ("DROP TABLE", "public.t"),
        ("DROP VIEW", "public.v"),
    ]


@pytest.mark.parametrize("table", ["audit", "transactions", "definitions"])
@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO {0} SELECT * FROM {0}",
        "DELETE FROM {}",
        "ERASE FROM {} WHERE TRUE",
        "DROP TABLE {}",
        "ALTER TABLE {} ADD x INT",
        "ALTER TABLE {} RENAME TO public.x",
        "CREATE OR REPLACE TABLE {} (x INT)",
        "CREATE TEMPORARY VIEW {} AS SELECT 1",
        "CREATE FUNCTION {}() AS '1'",
        "CREATE TABLE t (x INT); ALTER TABLE t RENAME TO {}_too",
        "DROP SCHEMA silt CASCADE",
    ],
)
def test_silt_s_own_tables_cannot_be_changed(silt, table, statement):
    done = silt.run(statement.format(f"silt.{table}"))
    assert done.returncode == 1
    assert "Silt's own" in done.stderr or "not a stored table" in done.stderr
