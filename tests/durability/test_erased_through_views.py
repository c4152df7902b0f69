"""ERASE rebuilds the views, histories and state that were made from what it removes, or fails and names one."""

import shutil

import pytest
from data_folders import fails, numbers, rows
from erased_bytes import EMAIL, NAME, NUMBER, OLD_EMAIL, run_and_kill, secrets_in

VERSIONED = "WITH SYSTEM VERSIONING"
MAPPED = "'history.business-key' = 'name', 'history.valid-time' = 'born', 'history.recorded-time' = 'seen'"
MET = "CREATE MATERIALIZED VIEW met AS SELECT p.name, p.email FROM visits v JOIN people p ON p.town = v.town;"
ERASE = f"ERASE FROM people WHERE name = '{NAME}';"


def people(versioning, options=""):
    return f"""CREATE TABLE people (name STRING PRIMARY KEY, email STRING, card BIGINT, town INT,
        born DATE DEFAULT DATE '2000-01-01', seen TIMESTAMP(3) DEFAULT TIMESTAMP '2020-01-01 00:00:00')
        {versioning} {options};"""


def writes(count=3):
    return f"""
        {numbers(count)}
        INSERT INTO people (name, email, card, town)
        SELECT 'person ' || CAST(n AS STRING), CAST(n AS STRING), n, CAST(n % 3 AS INT) FROM numbers;
        INSERT INTO people (name, email, card, town) VALUES ('{NAME}', '{OLD_EMAIL}', {NUMBER}, 1);
        UPDATE people SET email = '{EMAIL}', seen = TIMESTAMP '2020-02-01 00:00:00' WHERE name = '{NAME}';
        UPDATE people SET card = 0 WHERE name = 'person 1';
    """


def erase_and_look(silt, before, is_restarted=True, erase=ERASE):
    if is_restarted:
        run_and_kill(silt, before)
        assert secrets_in(silt.folder / "data")
    run_and_kill(silt, ("" if is_restarted else before) + erase)
    assert secrets_in(silt.folder / "data") == set()
    assert silt.command("check", "data").stdout == "ok\n"


@pytest.mark.parametrize(
    "table, inner, outer",
    [("", "", ""), (VERSIONED, "", ""), (VERSIONED, VERSIONED, VERSIONED), (VERSIONED, "", VERSIONED)],
)
@pytest.mark.parametrize("is_restarted", [False, True])
@pytest.mark.parametrize("count", [3, 30_000])
def test_the_value_is_in_no_view_and_no_state(silt, table, inner, outer, is_restarted, count):
    views = f"""
        CREATE TABLE towns (id INT PRIMARY KEY, name STRING);
        INSERT INTO towns VALUES (0, 'Aber'), (1, 'Bala'), (2, 'Cork');
        CREATE MATERIALIZED VIEW homes {inner} AS
        SELECT p.name, p.email, p.card, t.name AS town FROM people p JOIN towns t ON p.town = t.id;
        CREATE MATERIALIZED VIEW sizes {outer} AS
        SELECT town, COUNT(DISTINCT name) AS n, MAX(email) AS email, MAX(card) AS card FROM homes GROUP BY town;
    """
    erase_and_look(silt, people(table) + views + writes(count), is_restarted)
    assert rows(silt, "SELECT n FROM sizes WHERE town = 'Bala'") == [f"+I[{count // 3}]"]
    if outer:
        assert rows(silt, "SELECT MAX(n) FROM sizes FOR SYSTEM_TIME ALL") == [f"+I[{count // 3}]"]
    later = "INSERT INTO people (name, town) VALUES ('new', 1); SELECT n FROM sizes WHERE town = 'Bala'"
    assert rows(silt, later) == [f"+I[{count // 3 + 1}]"]


def test_versions_keep_their_stamps(silt):
    view = f"CREATE MATERIALIZED VIEW cards {VERSIONED} AS SELECT town, SUM(card) AS total FROM people GROUP BY town;"
    history = "SELECT *, ROW_START, ROW_END, ROW_START_TXN, ROW_OPERATION FROM cards FOR SYSTEM_TIME ALL "
    rows(silt, people(VERSIONED) + view + writes())
    others = rows(silt, history + "WHERE town <> 1 ORDER BY town, ROW_START")
    rows(silt, ERASE)
    assert rows(silt, history + "WHERE town <> 1 ORDER BY town, ROW_START") == others
    stamps = "ROW_START, ROW_END FROM {} FOR SYSTEM_TIME ALL WHERE town = 1 ORDER BY ROW_START"
    assert rows(silt, "SELECT total, " + stamps.format("cards")) == rows(
        silt, "SELECT card, " + stamps.format("people")
    )


@pytest.mark.parametrize(
    "definitions",
    [
        people("") + f"CREATE MATERIALIZED VIEW kept {VERSIONED} AS SELECT name, email FROM people;",
        people("") + f"CREATE MATERIALIZED VIEW kept WITH ({MAPPED}) AS SELECT * FROM people;",
        people(VERSIONED) + f"CREATE MATERIALIZED VIEW kept WITH ({MAPPED}) AS SELECT * FROM people;",
        people("", f"WITH ({MAPPED})") + "CREATE VIEW kept AS SELECT * FROM people;",
    ],
)
def test_copies_of_the_table_keep_the_history_of_other_rows(silt, definitions):
    erase_and_look(silt, definitions + writes())
    assert rows(silt, "SELECT COUNT(DISTINCT name) FROM kept FOR SYSTEM_TIME ALL") == ["+I[3]"]


def test_a_version_log_is_erased_from(silt):
    source = silt.folder / "people.csv"
    source.write_text(f"{NAME},{EMAIL},2000-01-01,2020-01-01 00:00:00\nother,x,2000-01-01,2020-01-01 00:00:00\n")
    log = f"""CREATE TABLE people (name STRING, email STRING, born DATE, seen TIMESTAMP(3))
        WITH ('connector' = 'filesystem', 'path' = 'people.csv', 'format' = 'csv', {MAPPED});"""
    erase_and_look(silt, log)
    assert rows(silt, "SELECT name FROM people FOR SYSTEM_TIME ALL") == ["+I[other]"]


def visits(silt, options=""):
    (silt.folder / "visits").mkdir()
    (silt.folder / "visits" / "1.csv").write_text("1\n2\n")
    return f"""CREATE TABLE visits (town INT)
        WITH ('connector' = 'filesystem', 'path' = 'visits', 'format' = 'csv' {options});"""


def test_a_job_reads_its_files_again(silt):
    erase_and_look(silt, people("") + writes() + visits(silt) + MET)
    assert rows(silt, "SELECT name FROM met ORDER BY name") == ["+I[person 1]", "+I[person 2]"]


COUNTED = f"MATERIALIZED VIEW stuck {VERSIONED} AS SELECT MAX(email) AS email FROM people"


@pytest.mark.parametrize(
    "script, reason",
    [
        (people("") + f"CREATE {COUNTED};" + writes(), 'table "people" keeps no history'),
        (people(VERSIONED) + f"CREATE {COUNTED};{writes()} DELETE HISTORY FROM people;", "is whole only from"),
        (
            people(VERSIONED) + f"CREATE {COUNTED};{writes()} CREATE OR REPLACE {COUNTED} WHERE town = 2;",
            "earlier definition",
        ),
        (
            people(VERSIONED) + f"CREATE TABLE other (email STRING); CREATE {COUNTED};{writes()}"
            f"CREATE OR REPLACE {COUNTED.replace('people', 'other')};",
            "earlier definition",
        ),
        (
            people(VERSIONED) + f"{writes()} CREATE {COUNTED} JOIN visits USING (town);",
            "a connector table cannot give them",
        ),
    ],
)
def test_a_history_that_cannot_be_made_again_is_named(silt, script, reason):
    assert silt.run(visits(silt) + script, "--data", "data").returncode == 0
    done = silt.run(ERASE, "--data", "data")
    assert fails(done, 'cannot rebuild materialized view "stuck"') and reason in done.stderr, done.stderr
    assert rows(silt, "SELECT COUNT(*) FROM people") == ["+I[4]"]
    erase_and_look(silt, "", erase="DROP MATERIALIZED VIEW stuck;" + ERASE)


def test_a_rollback_leaves_the_views_as_they_were(silt):
    history = "SELECT *, ROW_START FROM stuck FOR SYSTEM_TIME ALL ORDER BY ROW_START;"
    before = rows(silt, people(VERSIONED) + f"CREATE {COUNTED};{writes()}{history}")
    assert rows(silt, f"BEGIN; {ERASE} SELECT * FROM stuck; ROLLBACK; {history}") == ["+I[3]", *before]


def test_a_tombstone_matches_no_condition(silt):
    script = f"""{people("", f"WITH ({MAPPED})")} INSERT INTO people (name, email) VALUES ('gone', 'x');
        DELETE FROM people; ERASE FROM people WHERE email IS NULL;"""
    assert rows(silt, script + "SELECT ROW_END < TIMESTAMP '9999-01-01 00:00:00' FROM people FOR SYSTEM_TIME ALL") == [
        "+I[true]"
    ]


def test_a_job_reads_its_watched_folder_again(silt):
    script = people("") + writes() + visits(silt, ", 'source.monitor-interval' = '20 ms'") + MET
    process = silt.start(script + "SUBSCRIBE (SELECT name FROM met)", "--data", "data", "-o", "changelog")
    silt.read_until(process.stdout.fileno(), NAME.encode())
    process.kill()
    process.wait()
    erase_and_look(silt, "")


def test_a_job_whose_files_are_gone_is_named(silt):
    assert silt.run(people("") + writes() + visits(silt) + MET, "--data", "data").returncode == 0
    shutil.rmtree(silt.folder / "visits")
    assert fails(silt.run(ERASE, "--data", "data"), 'view "met" from what remains: table "visits" cannot be read again')
    assert rows(silt, "SELECT COUNT(*) FROM met") == ["+I[3]"]


def test_a_job_that_follows_the_table_must_be_stopped(silt):
    job = """CREATE TABLE screen (email STRING) WITH ('connector' = 'print');
        INSERT INTO screen SELECT MAX(email) FROM people /*+ OPTIONS('streaming' = 'true') */;"""
    process = silt.start(people("") + writes() + job, "--data", "data")
    silt.read_until(process.stdout.fileno(), EMAIL.encode())
    process.terminate()
    process.wait()
    assert fails(silt.run(ERASE, "--data", "data"), 'cannot rebuild job "screen"')
    erase_and_look(silt, "", erase="STOP JOB screen;" + ERASE)
