"""When ERASE returns, the value is in no file."""

import ctypes
import re

import pytest
from data_folders import contents, numbers, rows

# The least and the greatest of their columns, so that they are also the limits of blocks.
NAME, EMAIL, OLD_EMAIL, NUMBER = "!Qx7Zk2Vw9Rt4Yp", "~Hj3Lm8Bn5Cd1Fg@x", "~Ws6Ae0Ui7Ok2Pl@x", 0x7A5C3E1F2B4D6987
SECRETS = {text[1:-2].encode() for text in (NAME, EMAIL, OLD_EMAIL)} | {NUMBER.to_bytes(8, "little"), b"%d" % NUMBER}
ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_findFrameCompressedSize.restype = ZSTD.ZSTD_decompress.restype = ctypes.c_ssize_t
WAIT = "CREATE TEMPORARY TABLE t (a INT) WITH ('connector' = 'datagen', 'rows-per-second' = '50'); SELECT * FROM t"


def with_frames_unpacked(data):
    yield data
    out = ctypes.create_string_buffer(1 << 22)
    for magic in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), data):
        frame = data[magic.start() : magic.start() + len(out)]
        size = max(0, ZSTD.ZSTD_findFrameCompressedSize(frame, ctypes.c_size_t(len(frame))))
        length = ZSTD.ZSTD_decompress(out, ctypes.c_size_t(len(out)), frame, ctypes.c_size_t(size))
        yield ctypes.string_at(out, max(0, length))


def secrets_in(folder):
    return {
        (secret, name.name)
        for name, data in contents(folder).items()
        for part in with_frames_unpacked(data)
        for secret in SECRETS
        if secret in part
    }


def run_and_kill(silt, sql):
    """Nothing is left to the closing of the folder."""
    process = silt.start(sql + WAIT, "--data", "data", "-o", "changelog")
    silt.read_until(process.stdout.fileno(), b"+I")
    process.kill()
    process.wait()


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
