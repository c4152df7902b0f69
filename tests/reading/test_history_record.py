"""What the audit tools say of imports, and of keys that do not equal themselves."""

from reading_support import check_all, rows


def test_an_import_is_recorded_for_each_history_that_it_writes(silt):
    script = """
    SET silt.commit_time = '2025-01-01';
    CREATE TABLE kept (id INT) WITH SYSTEM VERSIONING;
    CREATE TABLE plain (id INT);
    BEGIN;
    INSERT INTO kept VALUES (1);
    INSERT INTO kept VALUES (2);
    INSERT INTO plain VALUES (1);
    COMMIT;
    RESET silt.commit_time;
    INSERT INTO kept VALUES (3);
    SELECT action, relation, committed_at, wall_time > committed_at FROM silt.audit WHERE action <> 'CREATE TABLE';
    """
    assert rows(silt, script) == [("IMPORT HISTORY", "public.kept", "2025-01-01 00:00:00Z", True)]


def test_diff_finds_nan_equal_to_itself(silt):
    script = """
    CREATE TABLE t (k DOUBLE PRIMARY KEY, x FLOAT, n INT) WITH SYSTEM VERSIONING;
    INSERT INTO t VALUES ('NaN', 0, 0), (1, 'NaN', 0);
    UPDATE t SET n = 0;
    UPDATE t SET n = 1;
    """
    cases = [
        ("SELECT op FROM DIFF(TABLE t, 2, 3)", []),
        ("SELECT op, k FROM DIFF(TABLE t, 2, 4)", [("-U", 1.0), ("+U", 1.0), ("-U", "NaN"), ("+U", "NaN")]),
    ]
    check_all(silt, script, cases)


def test_flashback_keeps_a_row_whose_key_is_nan(silt):
    script = """
    CREATE TABLE t (k DOUBLE PRIMARY KEY, n INT) WITH SYSTEM VERSIONING;
    INSERT INTO t VALUES ('NaN', 1), (0, 2);
    UPDATE t SET k = -k, n = 0;
    FLASHBACK TABLE t TO TRANSACTION 2;
    """
    check_all(silt, script, [("SELECT * FROM t", [("NaN", 1), (0.0, 2)])])
