"""However a file is cut into pieces and however it arrives, it gives the same rows and the same line numbers."""

import csv
import gzip
import io
import json
import os
import random
import subprocess

import pytest
from sources import lines_of, numbered, query, running, table

MEGABYTE = 1 << 20
LONGEST_RECORD = 64 * MEGABYTE


def zstd(data):
    return subprocess.run(["zstd", "-qc"], input=data, capture_output=True, check=True).stdout


def read_as(way, folder, data, columns="id INT, note STRING", sql="SELECT * FROM t;", threads=4, **options):
    """Queries these bytes, delivered in one of WAYS."""
    if way == "pipe":
        return query(folder, table("-", columns, **options), sql, threads, input=data)
    name = {"gzip": "data.gz", "zstd": "data.zst"}.get(way, "data")
    if way == "gzip":
        data = gzip.compress(data, compresslevel=1)
    elif way == "zstd":
        data = zstd(data)
    elif way == "charset":
        data = data.decode().encode("utf-16")
        options["csv.charset"] = "UTF-16"
    (folder / name).write_bytes(data)
    return query(folder, table(name, columns, **options), sql, threads)


WAYS = ["plain", "gzip", "zstd", "charset", "pipe"]


def awkward_note(rng):
    """Text that misleads a reader which starts in the middle of it."""
    kind = rng.random()
    if kind < 0.0003:
        return "".join(f"{number},looks like a row\n" for number in range(rng.randrange(1000, 40000)))
    if kind < 0.0005:
        return "x" * rng.randrange(2000, MEGABYTE)
    if kind < 0.3:
        return "a" + "".join(rng.choices(["\n", "\r\n", '"', ",", '",', ',"', "7", "é", "水"], k=rng.randrange(30)))
    return "plain" * rng.randrange(1, 12)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(("way", "seed"), [*((way, 1) for way in WAYS), ("plain", 2), ("plain", 3), ("plain", 4)])
def test_rows_match_the_csv_module(tmp_path, way, seed, threads):
    rng = random.Random(seed)
    text = io.StringIO(newline="")
    writer = csv.writer(text, lineterminator="\r\n" if seed % 2 else "\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows((number, awkward_note(rng)) for number in range(30000))
    csv.field_size_limit(LONGEST_RECORD)
    expected = [(int(number), note) for number, note in csv.reader(io.StringIO(text.getvalue(), newline=""))]
    assert read_as(way, tmp_path, text.getvalue().encode(), threads=threads).rows == expected


@pytest.mark.parametrize("way", ["plain", "pipe"])
def test_json_with_long_and_blank_lines(tmp_path, way):
    rng = random.Random(5)
    rows = [(number, awkward_note(rng)) for number in range(20000)]
    endings = ["\n", "\n", "\r\n", "\n\n\n"]
    text = "".join(json.dumps({"id": number, "note": note}) + rng.choice(endings) for number, note in rows)
    assert read_as(way, tmp_path, text.rstrip().encode(), format="json").rows == rows


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("shift", range(8))
def test_every_place_of_a_cut_within_a_record(tmp_path, shift, ending):
    data = b"0," + b"x" * (shift + 1) + ending + (b'1,"\n"' + ending) * 100000
    sql = "SET 'execution.runtime-mode' = 'batch'; SELECT COUNT(*), SUM(id) FROM t;"
    assert read_as("plain", tmp_path, data, sql=sql).rows == [(100001, 100000)]


@pytest.mark.parametrize("way", ["plain", "pipe"])
def test_megabytes_of_blank_lines(tmp_path, way):
    assert read_as(way, tmp_path, b"1,a\n" + b"\n" * (2 * MEGABYTE) + b"2,b").rows == [(1, "a"), (2, "b")]


def with_bad_rows(bad):
    """A file with a header and quoted line breaks, and the line that each bad row is on."""
    lines = ["id,note\n"]
    places = []
    line = 2
    for number in range(120000):
        if number in bad:
            places.append(line)
        lines.append(f"{'oops' if number in bad else number}," + ('"two\nlines"\n' if number % 9 == 1 else "one\n"))
        line += lines[-1].count("\n")
    return "".join(lines).encode(), places


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("way", WAYS)
def test_error_names_the_line_of_the_first_bad_row(tmp_path, way, threads):
    data, places = with_bad_rows({90000, 117000})
    error = read_as(way, tmp_path, data, threads=threads).error
    assert f', line {places[0]}: column "id"' in error
    assert "oops" in error


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
@pytest.mark.parametrize("way", ["plain", "gzip"])
def test_other_line_ends_are_counted_once(tmp_path, way, ending):
    data, places = with_bad_rows({117000})
    assert f", line {places[0]}: " in read_as(way, tmp_path, data.replace(b"\n", ending)).error


@pytest.mark.parametrize("way", WAYS)
def test_skipped_values_are_counted_once(tmp_path, way):
    data, places = with_bad_rows({45000, 45009, 90000, 117000})
    outcome = read_as(way, tmp_path, data, **{"csv.ignore-parse-errors": "true"})
    assert len(outcome.rows) == 120000
    assert f", line {places[0]}: " in outcome.messages
    assert ": 4 in total" in outcome.messages


def test_wrong_guess_counts_no_skipped_rows(tmp_path):
    note = "not,a,row\n" * 200000
    outcome = read_as("plain", tmp_path, f'1,"{note}"\n2,b\n'.encode(), **{"csv.ignore-parse-errors": "true"})
    assert outcome.rows == [(1, note), (2, "b")]
    assert outcome.messages == ""


@pytest.mark.parametrize("way", ["plain", "gzip", "pipe"])
def test_longest_record_is_read_and_a_longer_one_refused(tmp_path, way):
    def with_record_of(size):
        data = b'1,a\n2,"' + (b"x" * 63 + b"\n") * (size // 64) + b'"\n3,c\n'
        return read_as(way, tmp_path, data, sql="SELECT id FROM t;")

    assert with_record_of(LONGEST_RECORD - 64).rows == [(1,), (2,), (3,)]
    assert "line 2: the record is longer than 64 MB" in with_record_of(LONGEST_RECORD + 64).error


def test_file_that_shrinks_is_an_error(tmp_path):
    path = tmp_path / "data.csv"
    path.write_bytes(lines_of(numbered(100000)) * 50)
    with running(tmp_path, table("data.csv"), threads=1) as job:
        job.next_row()  # The job now waits for its output to be read.
        os.truncate(path, 1000)
        assert "data.csv: the file shrank" in job.finish().error


@pytest.mark.parametrize(("name", "compress"), [("data.gz", gzip.compress), ("data.zst", zstd)])
class TestArchives:
    def test_joined_archives(self, tmp_path, name, compress):
        data = lines_of(numbered(40000))
        (tmp_path / name).write_bytes(compress(data[:1001]) + compress(b"") + compress(data[1001:]))
        assert query(tmp_path, table(name)).rows == numbered(40000)

    def test_archive_of_nothing(self, tmp_path, name, compress):
        (tmp_path / name).write_bytes(compress(b""))
        assert query(tmp_path, table(name)).rows == []

    @pytest.mark.parametrize("kept", [0, 3, 5000, -1])
    def test_cut_short(self, tmp_path, name, compress, kept):
        (tmp_path / name).write_bytes(compress(lines_of(numbered(40000)))[:kept])
        error = query(tmp_path, table(name)).error
        assert f"{name}: " in error
        assert "cut short" in error

    def test_wrong_checksum(self, tmp_path, name, compress):
        archive = bytearray(compress(lines_of(numbered(1000))))
        archive[-2] ^= 1
        (tmp_path / name).write_bytes(archive)
        assert "damaged" in query(tmp_path, table(name)).error

    def test_other_data_after_the_end(self, tmp_path, name, compress):
        (tmp_path / name).write_bytes(compress(b"1,a\n") + b"2,appended later\n")
        assert "damaged" in query(tmp_path, table(name)).error

    def test_name_without_the_ending(self, tmp_path, name, compress):
        (tmp_path / "data").write_bytes(compress(b"1,a\n"))
        assert f"ends in {name.removeprefix('data')}" in query(tmp_path, table("data")).error
