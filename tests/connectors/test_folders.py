"""Reading partitioned folders, and watching folders for new files."""

import gzip
import time

import pytest
from sources import lines_of, numbered, query, running, table

WATCH = {"source.monitor-interval": "20 ms"}
TIMED = "id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts"


def put(folder, files):
    """Each file appears whole."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / ".arriving").write_bytes(content)
        (folder / ".arriving").rename(folder / name)


def test_partition_values(tmp_path):
    put(tmp_path, {"p=a%2Fb%3a/N=08/deeper/x": b"1\n", "p=none/n=none/y": b"p,id\nother,2\n", "README": b"text"})
    definition = table(".", "p STRING, id INT, n INT", partitioned_by="p, n", **{"partition.default-name": "none"})
    outcome = query(tmp_path, definition)
    assert outcome.rows == [("a/b:", 1, 8), (None, 2, None)]
    assert "README: skipped" in outcome.messages


@pytest.mark.parametrize(
    "condition",
    ["n = 1", "n < 2 AND id > 0", "n + 1 = 2 OR (n = 3 AND id = 0)", "CAST(n AS STRING) LIKE '1%'", "n IN (1, 7)"],
)
def test_folders_that_the_filter_rules_out_are_not_read(tmp_path, condition):
    broken = b'"never closed'
    put(tmp_path, {"n=1/a": b"5\n", "n=2/a": broken, "n=__DEFAULT_PARTITION__/a": broken})
    definition = table(".", "id INT, n INT", partitioned_by="n")
    assert query(tmp_path, definition, f"SELECT * FROM t WHERE {condition}").rows == [(5, 1)]


def test_a_filter_that_also_reads_the_files_prunes_nothing(tmp_path):
    put(tmp_path, {"n=0/a": b"5\n", "n=1/a": b"6\n"})
    definition = table(".", "id INT, n INT", partitioned_by="n") + "CREATE TABLE u LIKE t;"
    assert query(tmp_path, definition, "SELECT * FROM u WHERE id = 5 OR 1 / n = 1").rows == [(5, 0), (6, 1)]


@pytest.mark.parametrize(("name", "words"), [("n=x/a", '"x" is not a valid INT'), ("m=1/a", "n=VALUE")])
def test_folders_that_do_not_fit(tmp_path, name, words):
    put(tmp_path, {name: b"1\n"})
    assert words in query(tmp_path, table(".", "id INT, n INT", partitioned_by="n")).error


def test_a_watched_folder_gives_each_path_once_and_in_order(tmp_path):
    put(tmp_path, {f"{i:03}": lines_of(numbered(20, 20 * i)) for i in range(100)})
    with running(tmp_path, table(".", **WATCH)) as job:
        assert [job.next_row() for _ in range(2000)] == numbered(2000)
        put(tmp_path, {".hidden": b"bad", "_temporary/x": b"bad", "000": b"9,replaced\n", "empty": b""})
        put(tmp_path, {"sub/new.gz": gzip.compress(b"1,new\n")})
        assert job.next_row() == (1, "new")
        put(tmp_path, {"empty": b"2,filled\n"})
        assert job.next_row() == (2, "filled")
        put(tmp_path, {"last": b"3,a\nbad,b\n"})
        messages = job.finish().error
    assert "000: changed after it was read" in messages
    assert "last, line 2" in messages


def test_a_file_that_is_replaced_by_one_of_its_size_is_reported(tmp_path):
    put(tmp_path, {"rates": b"1,old\n"})
    with running(tmp_path, table(".", **WATCH)) as job:
        assert job.next_row() == (1, "old")
        put(tmp_path, {"rates": b"1,new\n", "stop": b"bad,row\n"})
        assert "rates: changed after it was read" in job.finish().error


def test_a_file_that_is_being_copied_is_not_taken_half_way(tmp_path):
    with running(tmp_path, table(".", **WATCH)) as job:
        with (tmp_path / "slow").open("wb", buffering=0) as file:
            for byte in b"1,whole\n":
                file.write(bytes([byte]))
                time.sleep(0.01)
        assert job.next_row() == (1, "whole")


def test_a_watched_folder_finds_new_partitions(tmp_path):
    with running(tmp_path, table(".", partitioned_by="note", **WATCH), "SELECT * FROM t WHERE note <> 'no'") as job:
        put(tmp_path, {"note=no/a": b"bad\n", "note=a rather long value/a": b"1\n"})
        assert job.next_row() == (1, "a rather long value")


def test_watched_files_have_their_own_watermarks(tmp_path):
    def rows(*minutes):
        return "".join(f"1,2020-01-01 00:{minute:02}:00\n" for minute in minutes).encode()

    put(tmp_path, {f"{i:03}": rows(0, 1, 2) for i in range(200)})
    windows = "TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE))"
    sql = f"SELECT MINUTE(window_start), COUNT(*) FROM {windows} GROUP BY window_start, window_end"
    with running(tmp_path, table(".", TIMED, **WATCH), sql) as job:
        assert [job.next_row(), job.next_row()] == [(0, 200), (1, 200)]
        put(tmp_path, {"later": rows(0, 2, 3)})
        assert job.next_row() == (2, 201)
