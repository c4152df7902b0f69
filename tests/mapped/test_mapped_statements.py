"""What each statement does to a mapped history or a version log."""

import json

import pytest

COLUMNS = "id INT, amount INT, booked DATE, updated TIMESTAMP(3)"
MAPPED = "'history.business-key' = 'id', 'history.valid-time' = 'booked', 'history.recorded-time' = 'updated'"
FILE = "'connector' = 'filesystem', 'path' = 'p.csv', 'format' = 'csv'"
LOG = f"CREATE TABLE h ({COLUMNS}, PRIMARY KEY (id) NOT ENFORCED) WITH ({FILE}, {MAPPED});"
VIEW = f"CREATE TABLE p ({COLUMNS}) WITH ({FILE}); CREATE MATERIALIZED VIEW h WITH ({MAPPED}) AS SELECT * FROM p;"
TABLE = f"CREATE TABLE h ({COLUMNS}, PRIMARY KEY (id)) WITH ({MAPPED});"
STRETCHES = "SELECT id, amount, DAYOFMONTH(ROW_START), DAYOFMONTH(ROW_END) FROM h FOR SYSTEM_TIME ALL"


class Database:
    def __init__(self, silt):
        self.silt = silt

    def save(self, *rows):
        lines = (f"{key},{amount},2026-01-01,2026-01-{day:02} 00:00:00\n" for key, amount, day in rows)
        (self.silt.folder / "p.csv").write_text("".join(lines))

    def attempt(self, sql, day=None):
        stamp = f"SET silt.commit_time = '2026-01-{day:02} 00:00:00';" if day else ""
        return self.silt.run(stamp + sql, "--data", "data", "--output", "changelog")

    def run(self, sql, day=None):
        done = self.attempt(sql, day)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, sql):
        return sorted(tuple(json.loads(line[2:])) for line in self.run(sql).splitlines() if line.startswith("+I"))

    def error(self, sql, day=None):
        done = self.attempt(sql, day)
        assert done.returncode != 0
        return done.stderr

    def put(self, key, amount, recorded, day):
        self.run(f"REPLACE INTO h VALUES ({key}, {amount}, '2026-01-01', '2026-01-{recorded:02} 00:00:00')", day)


@pytest.fixture
def db(silt):
    return Database(silt)


def test_a_stored_table_reads_its_rows_plainly_and_its_versions_by_time(db):
    db.run(TABLE, 1)
    db.put(1, 10, 2, day=3)
    db.put(1, 11, 2, day=5)
    db.put(2, 20, 4, day=6)
    db.run("DELETE FROM h WHERE id = 2; ALTER TABLE h ADD extra INT DEFAULT 7", 8)
    assert db.rows("SELECT id, amount FROM h") == [(1, 11)]
    assert db.rows(STRETCHES) == [(1, 10, 2, 5), (1, 11, 5, 31), (2, 20, 4, 8)]
    assert db.rows("SET silt.as_recorded = '2026-01-04'; SELECT amount, extra FROM h") == [(10, 7), (20, 7)]
    first = "(SELECT MIN(ROW_START_TXN) FROM h FOR SYSTEM_TIME ALL)"
    assert db.rows(f"SELECT amount FROM h FOR SYSTEM_TIME AS OF TRANSACTION {first}") == [(10,)]


def test_a_table_that_has_rows_can_be_given_a_history(db):
    db.run(f"CREATE TABLE h ({COLUMNS}); INSERT INTO h VALUES (1, 10, '2026-01-01', '2026-01-02 00:00:00')", 3)
    db.run(f"ALTER TABLE h SET ({MAPPED})", 4)
    assert db.rows(STRETCHES) == [(1, 10, 2, 31)]


@pytest.mark.parametrize("column", ["id", "booked", "updated"])
def test_null_in_a_mapped_column_is_refused(db, column):
    values = {"id": "1", "amount": "1", "booked": "'2026-01-01'", "updated": "'2026-01-01 00:00:00'", column: "NULL"}
    db.run(f"CREATE TABLE h ({COLUMNS}) WITH ({MAPPED})")
    assert f'"{column}" is NULL' in db.error(f"INSERT INTO h VALUES ({', '.join(values.values())})")
    assert db.rows("SELECT COUNT(*) FROM h") == [(0,)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("ALTER TABLE h SET ('history.valid-time' = 'updated')", "cannot be changed"),
        ("ALTER TABLE h SET ('history.business-key' = 'id, amount')", "cannot be changed"),
        ("ALTER TABLE h RESET ('history.business-key', 'history.valid-time', 'history.recorded-time')", "turned off"),
        ("ALTER TABLE h SET ('history.recorded-time' = 'updatd')", "updated"),
        ("ALTER TABLE h SET ('history.kind' = 'both')", "timeline"),
        ("ALTER TABLE h SET ('history.kinds' = 'events')", "history.kind"),
        ("ALTER TABLE h SET ('history.allowed-lateness' = '1 h')", "version log"),
        ("ALTER TABLE h DROP COLUMN booked", "booked"),
        ("ALTER TABLE h ADD seen DATE; ALTER TABLE h SET ('history.recorded-time' = 'seen')", "NULL in a version"),
        ("CAPTURE TABLE h", "no version log"),
        (f"CREATE TABLE d ({COLUMNS}) WITH ('connector' = 'datagen', {MAPPED})", "cannot have a version log"),
    ],
)
def test_refusals(db, sql, message):
    db.run(TABLE, 1)
    db.put(1, 10, 2, day=3)
    assert message in db.error(sql)


def test_the_kind_is_needed_only_where_it_shows(db):
    db.run(f"""CREATE TABLE h ({COLUMNS}) WITH ({MAPPED}); INSERT INTO h VALUES (1, 10, '2026-01-09', '2026-01-01'),
        (1, 11, '2026-01-02', '2026-01-02'), (2, 20, '2026-01-01', '2026-01-01')""")
    late = "FROM h FOR VALID_TIME AS OF DATE '2026-01-20'"
    assert db.rows(f"SELECT COUNT(*) {late}; SELECT id {late}") == [(1,), (2,), (2,)]
    assert db.rows(f"SELECT amount {late} WHERE amount > 15") == [(20,)]
    assert "id = 1" in db.error(f"SELECT amount {late}")
    db.run("ALTER TABLE h SET ('history.kind' = 'timeline')")
    assert db.rows(f"SELECT amount {late}") == [(10,), (20,)]
    assert db.rows("SELECT COUNT(*) FROM silt.audit WHERE action = 'REINTERPRET HISTORY'") == [(1,)]


def test_refresh_adds_only_what_is_new(db):
    db.save((1, 10, 1), (1, 11, 2), (2, 20, 1))
    db.run(VIEW, 3)
    db.save((1, 10, 1), (1, 11, 2), (2, 20, 1), (2, 21, 3))
    db.run("REFRESH MATERIALIZED VIEW h; REFRESH MATERIALIZED VIEW h", 4)
    grown = [(1, 10, 1, 2), (1, 11, 2, 31), (2, 20, 1, 3), (2, 21, 3, 31)]
    assert db.rows(STRETCHES) == grown
    db.run(f"CREATE OR REPLACE MATERIALIZED VIEW h WITH ({MAPPED}) AS SELECT * FROM p WHERE amount > 0", 5)
    assert db.rows(STRETCHES) == grown
    db.save((1, 10, 1), (1, 12, 2))
    db.run("REFRESH MATERIALIZED VIEW h", 7)
    assert db.rows(STRETCHES) == [(1, 10, 1, 2), (1, 11, 2, 7), (1, 12, 7, 31), (2, 20, 1, 3), (2, 21, 3, 7)]


def change(op, before, after):
    def row(values):
        return values and {
            "id": 1,
            "amount": values[0],
            "booked": "2026-01-01",
            "updated": f"2026-01-0{values[1]} 00:00:00",
        }

    return json.dumps({"op": op, "before": row(before), "after": row(after)}) + "\n"


@pytest.mark.parametrize("query", ["SELECT * FROM p", "SELECT p.* FROM p LEFT JOIN (VALUES (1)) v(n) ON n = id"])
@pytest.mark.parametrize("options", [(), ("--batch-size", "1")])
def test_each_source_record_is_judged_whole(silt, query, options):
    records = [("c", None, (10, 1)), ("u", (10, 1), (11, 2)), ("u", (11, 2), (12, 3)), ("d", (12, 3), None)]
    (silt.folder / "p.json").write_text("".join(change(*record) for record in [*records, ("c", None, (13, 4))]))
    done = silt.run(
        f"""SET silt.commit_time = '2026-01-09 00:00:00'; SET 'table.exec.mini-batch.enabled' = 'true';
        CREATE TABLE p ({COLUMNS}) WITH ('connector' = 'filesystem', 'path' = 'p.json', 'format' = 'debezium-json');
        CREATE MATERIALIZED VIEW h WITH ({MAPPED}) AS {query}; {STRETCHES}""",
        "--output",
        "changelog",
        *options,
    )
    assert done.stdout.splitlines() == ["+I[1, 10, 1, 2]", "+I[1, 11, 2, 3]", "+I[1, 12, 3, 9]", "+I[1, 13, 9, 31]"]


def test_a_view_follows_each_capture_and_a_failed_one_writes_nothing(db):
    db.save((1, 10, 1), (2, 20, 2))
    db.run(LOG + "CREATE MATERIALIZED VIEW total AS SELECT SUM(amount) AS n FROM h", 3)
    db.save((1, 15, 4))
    assert db.rows("SELECT * FROM total; SELECT amount FROM h") == [(15,), (30,)]
    db.run("CAPTURE TABLE h", 5)
    assert db.rows("SELECT * FROM total") == [(35,)]
    (db.silt.folder / "p.csv").write_text("3,1,2026-01-01,2026-01-05 00:00:00\n4,1,2026-01-01,\n")
    assert "NULL" in db.error("CAPTURE TABLE h", 6)
    db.save((1, 15, 4))
    db.run("CAPTURE TABLE h FULL; CAPTURE TABLE h FULL", 7)
    assert db.rows("SELECT * FROM total") == [(15,)]
    assert db.rows(STRETCHES) == [(1, 10, 1, 4), (1, 15, 4, 31), (2, 20, 2, 7)]
    assert "first captured at 2026-01-03" in db.attempt("SET silt.as_recorded = '2026-01-02'; SELECT * FROM h").stderr
    assert db.attempt("SET silt.as_recorded = '2026-01-04'; SELECT * FROM h").stderr == ""


def test_a_time_far_ahead_does_not_move_the_capture(db):
    db.save((1, 10, 1), (2, 20, 30))
    db.run(LOG, 2)
    db.save((1, 11, 3), (2, 20, 30))
    assert "silt.max-future" in db.attempt("CAPTURE TABLE h", 4).stderr
    assert db.rows(STRETCHES + " WHERE id = 1") == [(1, 10, 1, 3), (1, 11, 3, 31)]


def test_a_log_is_not_created_if_its_first_capture_fails(db):
    assert "p.csv" in db.error(LOG)
    assert "h" in db.error("DESCRIBE h")


def test_deleted_history_is_refused_and_the_rest_reads_as_before(db):
    db.run(TABLE, 1)
    for amount, recorded, day in [(10, 2, 2), (11, 4, 4), (12, 4, 6), (13, 8, 8)]:
        db.put(1, amount, recorded, day)
    db.run("DELETE HISTORY FROM h BEFORE SYSTEM_TIME TIMESTAMP '2026-01-07 00:00:00'")
    assert db.rows(STRETCHES) == [(1, 12, 6, 8), (1, 13, 8, 31)]
    assert "2026-01-06" in db.error("SELECT * FROM h FOR SYSTEM_TIME AS OF TIMESTAMP '2026-01-05 00:00:00'")
    db.run("DELETE HISTORY FROM h")
    assert db.rows(STRETCHES) == [(1, 13, 8, 31)]


def test_erase_leaves_no_tombstone_with_the_key(db):
    db.run(f"CREATE TABLE h (id STRING, amount INT, booked DATE, updated TIMESTAMP(3)) WITH ({MAPPED})", 1)
    db.put("'qzjxkvw@wvkxjzq'", 10, 2, day=2)
    db.put("'other'", 20, 2, day=3)
    db.run("DELETE FROM h WHERE amount = 10", 4)
    db.run("ERASE FROM h WHERE amount = 10")
    assert db.rows("SELECT amount FROM h FOR SYSTEM_TIME ALL") == [(20,)]
    assert not any(b"qzjxkvw" in path.read_bytes() for path in (db.silt.folder / "data").rglob("*") if path.is_file())


def test_keys_whose_versions_cross_blocks_and_runs(db):
    series = """CREATE TEMPORARY TABLE s (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '2000000000',
        'number-of-rows' = '60000', 'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '59999');"""
    db.run(f"CREATE TABLE h ({COLUMNS}) WITH ({MAPPED})")
    for part in range(3):
        db.run(f"""{series} INSERT INTO h SELECT CASE WHEN n % 2 = 0 THEN 500 ELSE n % 1001 END, 3 * n + {part},
            DATE '2026-01-01', TIMESTAMPADD(SECOND, 3 * n + {part}, TIMESTAMP '2026-01-01 00:00:00') FROM s""")
    expected = db.rows("SELECT id, MAX(amount) FROM h WHERE amount <= 86400 GROUP BY id")
    read = "SELECT id, amount FROM h FOR SYSTEM_TIME AS OF TIMESTAMP '2026-01-02 00:00:00'"
    assert db.rows(read) == expected
    assert db.rows("COMPACT;" + read) == expected


@pytest.mark.parametrize("view", ["h", "v"])
def test_a_transaction_sees_the_versions_that_it_would_make(db, view):
    db.run(f"{TABLE} CREATE MATERIALIZED VIEW v WITH ({MAPPED}) AS SELECT * FROM h", 1)
    for key in (1, 2, 3):
        db.put(key, 10 * key, 2, day=2 + key)
    writes = """BEGIN; UPDATE h SET amount = 11, updated = '2026-01-07' WHERE id = 1; DELETE FROM h WHERE id = 2;
        INSERT INTO h VALUES (0, 5, '2026-01-01', '2026-01-01');"""
    read = f"SELECT id, amount FROM {view} FOR SYSTEM_TIME AS OF TIMESTAMP"
    assert db.rows(f"{writes} {read} '9000-01-01 00:00:00'; ROLLBACK") == [(0, 5), (1, 11), (3, 30)]
    assert db.rows(f"{writes} {read} '2026-01-06 00:00:00' WHERE id = 1; ROLLBACK") == [(1, 10)]
    assert db.rows(f"{read} '9000-01-01 00:00:00'") == [(1, 10), (2, 20), (3, 30)]


def test_a_job_and_a_subscription_follow_a_history(db):
    db.save((1, 0, 1), (2, 0, 1))
    db.run(f"""CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id)); CREATE TABLE p ({COLUMNS}) WITH ({FILE});
        CREATE MATERIALIZED VIEW h WITH ({MAPPED}) AS SELECT t.* FROM t LEFT JOIN p ON p.id = t.id;
        CREATE MATERIALIZED VIEW j AS SELECT h.id, h.amount FROM h JOIN p ON p.id = h.id;
        INSERT INTO t VALUES (1, 10, '2026-01-01', '2026-01-02'), (2, 20, '2026-01-01', '2026-01-02');
        UPDATE t SET amount = amount + 1, updated = '2026-01-03'""")
    assert db.rows(STRETCHES) == [(1, 10, 2, 3), (1, 11, 3, 31), (2, 20, 2, 3), (2, 21, 3, 31)]
    assert db.rows("SELECT * FROM j") == [(1, 11), (2, 21)]
    changes = db.run("SUBSCRIBE (SELECT amount FROM h WHERE id = 1)")
    assert changes.splitlines() == ["+I[11]"]
