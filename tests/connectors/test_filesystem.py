"""Paths, folders, the starts of files, metadata columns and options."""

import gzip
import os

import pytest
from sources import lines_of, numbered, query, table


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def test_folder_is_read_in_path_order_without_hidden_names(tmp_path):
    files = {"b.csv": b"3,c\n", "a/z.csv": b"2,b", "a.csv": b"1,a\n", "c.gz": gzip.compress(b"4,d\n"), "empty": b""}
    hidden = dict.fromkeys(["_SUCCESS", ".part.inprogress", "_temporary/x.csv", "a/.git/config"], b"hidden\n")
    write(tmp_path / "in", files | hidden)
    assert query(tmp_path, table("in")).rows == [(1, "a"), (2, "b"), (3, "c"), (4, "d")]


def test_empty_folder_is_an_empty_table(tmp_path):
    assert query(tmp_path, table(".")).rows == []


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    write(tmp_path, {"in/deep/a.csv": b"1,a\n", "elsewhere/b.csv": b"2,b\n"})
    (tmp_path / "in/deep/up").symlink_to("..")
    (tmp_path / "in/more").symlink_to("../elsewhere")
    (tmp_path / "in/self").symlink_to("self")
    assert query(tmp_path, table("in")).rows == [(1, "a"), (2, "b")]


def test_broken_link_is_an_error(tmp_path):
    (tmp_path / "a.csv").symlink_to("gone.csv")
    assert "a.csv" in query(tmp_path, table(".")).error


def test_fifo_in_a_folder_is_skipped_with_a_notice(tmp_path):
    write(tmp_path, {"a.csv": b"1,a\n"})
    os.mkfifo(tmp_path / "fifo")
    outcome = query(tmp_path, table("."))
    assert outcome.rows == [(1, "a")]
    assert "fifo: skipped" in outcome.messages


def test_pattern_matches_the_whole_absolute_path(tmp_path):
    write(tmp_path / "in", {"a.csv": b"1,a\n", "a.csv.bak": b"2,b\n", "sub/c.csv": b"3,c\n"})
    option = "source.path.regex-pattern"
    assert query(tmp_path, table("in", **{option: r"/.*\.csv"})).rows == [(1, "a"), (3, "c")]
    unmatched = query(tmp_path, table("in", **{option: r"a\.csv"}))
    assert unmatched.rows == []
    assert "no file matches" in unmatched.messages
    assert "not a regular expression" in query(tmp_path, table("in", **{option: "*.csv"})).error


@pytest.mark.parametrize("spelling", ["{}/a.csv", "file://{}/a.csv", "file:{}/a.csv", "./a.csv", "{}/"])
def test_spellings_of_a_path(tmp_path, spelling):
    write(tmp_path, {"a.csv": b"1,a\n"})
    definition = table(spelling.format(tmp_path), "id INT, note STRING, path STRING METADATA FROM 'file.path'")
    assert query(tmp_path, definition).rows == [(1, "a", f"{tmp_path}/a.csv")]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("in/sale.csv", ['"in/sale.csv"', 'Did you mean "sales.csv"?']),
        ("ni/sales.csv", ['"ni/sales.csv"', 'Did you mean "in"?']),
        ("in/*.csv", ["wildcards", "source.path.regex-pattern"]),
        ("s3://bucket/sales.csv", ['"s3://"']),
        ("", ["empty"]),
        ("in/old.csv.bz2", ["old.csv.bz2", "cannot decompress"]),
    ],
)
def test_bad_path(tmp_path, path, words):
    write(tmp_path, {"in/sales.csv": b"1,a\n", "in/old.csv.bz2": b"BZh"})
    error = query(tmp_path, table(path)).error
    assert all(word in error for word in words), error


@pytest.mark.parametrize("ending", ["csv", "csv.gz"])
def test_more_files_than_descriptors(tmp_path, ending):
    """With a watermark, all the files are being read at once."""
    pack = gzip.compress if ending == "csv.gz" else bytes
    count = 10000 if ending == "csv" else 1500
    for file in range(count):
        length = 400 if file % 10 == 0 else file % 3
        rows = "".join(f"2026-01-01 00:{row // 60:02}:{row % 60:02},{file}\n" for row in range(length))
        (tmp_path / f"{file}.{ending}").write_bytes(pack(f"ts,id\n{rows}".encode()))
    definition = table(".", "id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts")
    sql = """SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR))
             GROUP BY window_start, window_end;"""
    total = sum(400 if file % 10 == 0 else file % 3 for file in range(count))
    assert query(tmp_path, definition, sql, descriptors=100).rows == [(total,)]


def test_each_file_has_its_own_header(tmp_path):
    files = {
        "a.csv": b"id,note\n1,a\n",
        "b.csv": b"\xef\xbb\xbfNote;ID\r\nb;2\r\n",
        "c.csv": b"\xef\xbb\xbfNote;ID\r\nc;3\r\n",
        "d.csv": b"\xef\xbb\xbf4,d\n",
        "e.csv": b"Sales report\n\nnote,id\ne,5\n",
        "f.csv": b"id,note",
        "g.csv": b"\xef\xbb\xbf",
        "h.csv.gz": gzip.compress(b"Title\nnote\tid\nh\t6\n"),
    }
    write(tmp_path / "in", files)
    outcome = query(tmp_path, table("in"))
    assert outcome.rows == [(1, "a"), (2, "b"), (3, "c"), (4, "d"), (5, "e"), (6, "h")]
    assert "in/e.csv: skipped 1 title line" in outcome.messages
    assert "in/h.csv.gz: skipped 1 title line" in outcome.messages


def test_error_names_the_file_within_the_folder(tmp_path):
    write(tmp_path / "in", {"a.csv": lines_of(numbered(10)), "sub/b.csv": b"Title\nid,note\n1,a\n\nx,b\n"})
    assert 'in/sub/b.csv, line 5: column "id"' in query(tmp_path, table("in")).error


@pytest.mark.parametrize(("encoding", "charset"), [("utf-16-le", "UTF-16"), ("utf-16-be", "UTF-16BE")])
def test_utf16_needs_its_charset(tmp_path, encoding, charset):
    write(tmp_path, {"a.csv": "\ufeffid,note\r\n1,水🙂\r\n".encode(encoding)})
    assert "'csv.charset' = 'UTF-16'" in query(tmp_path, table("a.csv")).error
    assert query(tmp_path, table("a.csv", **{"csv.charset": charset})).rows == [(1, "水🙂")]


def test_bytes_outside_the_charset(tmp_path):
    write(tmp_path, {"a.csv": lines_of(numbered(50000)) + b"1,\x81\n"})
    error = query(tmp_path, table("a.csv", **{"csv.charset": "windows-1252"})).error
    assert "a.csv, line 50001: byte 0x81 is not valid windows-1252" in error
    assert "klingon" in query(tmp_path, table("a.csv", **{"csv.charset": "klingon"})).error


def test_metadata_columns(tmp_path):
    write(tmp_path / "in", {"a long name.csv": b"1,a\n", os.fsdecode(b"caf\xe9.csv"): b"22,b\n"})
    for path in (tmp_path / "in").iterdir():
        os.utime(path, ns=(0, 86400_123_999_000))
    columns = """name STRING METADATA FROM 'file.name', id INT, `file.size` BIGINT METADATA VIRTUAL, note STRING,
                 changed TIMESTAMP_LTZ(3) METADATA FROM 'file.modification-time'"""
    sql = "SELECT name, id, `file.size`, note, CAST(changed AS STRING) FROM t;"
    assert query(tmp_path, table("in", columns), sql).rows == [
        ("a long name.csv", 1, 4, "a", "1970-01-02 00:00:00.123"),
        ("caf?.csv", 22, 5, "b", "1970-01-02 00:00:00.123"),
    ]


def test_options_that_only_tune_flink_are_accepted(tmp_path):
    write(tmp_path, {"a.csv": b"1,a\n"})
    options = {"source.report-statistics": "NONE", "scan.parallelism": "8", "sink.parallelism": "2"}
    assert query(tmp_path, table("a.csv", **options)).rows == [(1, "a")]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("source.monitor-intervals", "source.monitor-interval"),
        ("sink.partition-commit.trigger", "partition-time"),
        ("csv.feild-delimiter", "csv.field-delimiter"),
        ("json.ignore-parse-errors", "json.ignore-parse-errors"),
    ],
)
def test_refused_options(tmp_path, option, words):
    assert words in query(tmp_path, table(".", **{option: "1"})).error
