"""When ERASE returns, the value is in no file."""

import pytest
from data_folders import numbers, rows
from erased_bytes import EMAIL, NAME, NUMBER, OLD_EMAIL, run_and_kill, secrets_in


@pytest.mark.parametrize("versioning", ["WITH SYSTEM VERSIONING", ""])
@pytest.mark.parametrize("between", ["", "COMPACT;"])
@pytest.mark.parametrize("is_restarted", [False, True])
@pytest.mark.parametrize("count", [3, 20_000])
def test_an_erased_value_is_in_no_file(silt, versioning, between, is_restarted, count):
    writes = f"""
        {numbers(count)}
        CREATE TABLE people (name STRING PRIMARY KEY, email STRING UNIQUE, card BIGINT) {versioning};
        CREATE INDEX by_card ON people (card);
        INSERT INTO people SELECT 'person ' || CAST(n AS STRING), CAST(n AS STRING) || '@example.org', n FROM numbers;
        INSERT INTO people VALUES ('{NAME}', '{OLD_EMAIL}', {NUMBER});
        {between}
        UPDATE people SET email = '{EMAIL}' WHERE name = '{NAME}';
        {between}
    """
    if is_restarted:
        run_and_kill(silt, writes)
        assert secrets_in(silt.folder)
    run_and_kill(silt, f"{'' if is_restarted else writes} ERASE FROM people WHERE name = '{NAME}';")
    assert secrets_in(silt.folder) == set()
    assert rows(silt, "SELECT COUNT(*) FROM people") == [f"+I[{count}]"]
    assert silt.command("check", "data").stdout == "ok\n"


@pytest.mark.parametrize("versioning", ["WITH SYSTEM VERSIONING", ""])
def test_a_row_that_was_deleted_before_is_erased_too(silt, versioning):
    run_and_kill(
        silt,
        f"""CREATE TABLE people (name STRING PRIMARY KEY, email STRING UNIQUE) {versioning};
        INSERT INTO people VALUES ('{NAME}', '{EMAIL}'), ('other', 'other'); COMPACT;
        DELETE FROM people WHERE name = '{NAME}'; ERASE FROM people WHERE name = '{NAME}';""",
    )
    assert secrets_in(silt.folder) == set()
