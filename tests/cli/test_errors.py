"""Errors show the line, a caret and a hint."""

import pytest


def test_earlier_statements_run_before_a_syntax_error(silt):
    done = silt.run("SELECT 1;\n\tSELECT '東京' AS a FORM t;\nSELECT 3", "--output", "changelog")
    assert (done.returncode, done.stdout) == (1, "+I[1]\n")
    assert done.stderr.splitlines()[1:] == [
        "LINE 2:  SELECT '東京' AS a FORM t;",
        " " * 28 + "^",
        'HINT:  Did you mean "FROM"?',
    ]


def test_unknown_column(silt):
    lines = silt.run("SELECT amont FROM (VALUES 1) AS t(amount)").stderr.splitlines()
    assert lines[0].startswith("ERROR:  42703: ")
    assert lines[2].index("^") == lines[1].index("amont")
    assert "amount" in lines[3]


def test_long_line_is_shown_around_the_error(silt):
    lines = silt.run("SELECT " + "1, " * 500 + "# " + ", 1" * 500).stderr.splitlines()
    assert len(lines[1]) < 200
    assert lines[2].index("^") == lines[1].index("#")


def test_secrets_on_the_line_are_masked(silt):
    for options in ("'password' = 'hunter2', 'x' 'y'", "'password' = hunter2", "'password' 'hunter2'"):
        done = silt.run(f"CREATE TABLE t (a INT) WITH ({options})")
        assert done.returncode == 1
        assert "hunter2" not in done.stderr


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE t (a INT) WITH ('connector' = 'jdbc', 'url' = 'mysql://me:hunter2@db/shop')",
        "CREATE TABLE t (a INT) WITH ('connector' = 'jdbc', 'url' = 'mysql://db?password=hunter2&a=b')",
        "CREATE TABLE t (a INT) WITH ('connector' = 'x', 'basic.auth.user.info' = 'me:hunter2')",
        "CREATE TABLE t (a INT) WITH ('password' hunter2)",
        "CREATE TABLE t (a INT) ('password' = 'hunter2')",
        "SELECT * FROM t /*+ OPTIONS('password' = 'hunter2') */",
        "SET my.password = hunter2",
        "SET 'my.password' TO 'hunter2'",
    ],
)
def test_secrets_are_masked_wherever_options_stand(silt, sql):
    message = silt.run(sql).stderr
    assert "LINE 1" in message
    assert "***" in message
    assert "hunt" not in message


def test_a_string_that_only_names_a_secret_hides_nothing(silt):
    query = "SELECT CASE k WHEN 'token' THEN 'yes' END AS a, 'password' AS b FROM (VALUES 'x') t(k)"
    assert query in silt.output(f"CREATE VIEW v AS {query} ; SHOW CREATE VIEW v")
    assert "'token' AND nope" in silt.run("SELECT 'a' = 'token' AND nope").stderr


def test_script_that_is_not_utf8(silt):
    (silt.folder / "job.sql").write_bytes("SELECT 'café'".encode("latin-1"))
    done = silt.command("run", "job.sql")
    assert done.returncode == 1
    assert "UTF-8" in done.stderr
    assert r"caf\xe9" in done.stderr


def test_statements_that_silt_lacks_are_not_syntax_errors(silt):
    for sql in ("CALL p()", "USE MODULES core", "CREATE CATALOG c"):
        assert silt.run(sql).stderr.startswith("ERROR:  0A000: "), sql


def test_standard_input_cannot_hold_both_the_script_and_a_table(silt):
    sql = "CREATE TABLE t (a INT) WITH ('connector' = 'filesystem', 'path' = '-', 'format' = 'csv'); SELECT * FROM t"
    done = silt.command("run", "-", stdin=sql)
    assert (done.returncode, done.stdout) == (1, "")
    assert "both the script and a table" in done.stderr
