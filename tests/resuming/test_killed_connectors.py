"""Sources go on from where they were, and the filesystem sink writes each row once."""

import gzip
import os
import subprocess
import time

import pytest
from killing import OFTEN, kill_when, published, run, same_when_killed, written

ROWS = 20_000
COPY = "INSERT INTO sink SELECT * FROM source"


def table(name, path, options="", columns="n INT, note STRING", partitions=""):
    return f"""CREATE TABLE {name} ({columns}) {partitions}
        WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'csv' {options});"""


EAGER_SINK = table("sink", "out", ", 'auto-compaction' = 'true'")


def lines(first, end):
    return [f"{n},note{n}" for n in range(first, end)]


def text(rows):
    return "".join(row + "\n" for row in rows)


def put_old_file(path, content):
    """A watched folder leaves a file alone while it is fresh."""
    hidden = path.with_name(".new")
    hidden.write_text(content)
    os.utime(hidden, (time.time() - 60,) * 2)
    hidden.rename(path)


def test_files_of_every_kind_are_read_once(tmp_path):
    source = tmp_path / "in"
    source.mkdir()
    (source / "a").write_text("note,n\r\n" + "".join(f'"note\n{n}",{n}\r\n' for n in range(5000)))
    (source / "b.gz").write_bytes(gzip.compress(text(["n,note", *lines(5000, 10_000)]).encode()))
    (source / "c.zst").write_bytes(subprocess.check_output(["zstd"], input=text(lines(10_000, 15_000)).encode()))
    for n in range(15_000, ROWS, 100):
        (source / f"d{n}").write_text(text(lines(n, n + 100)))
    script = (
        table("source", "in")
        + table("sink", "out")
        + "INSERT INTO sink SELECT n, REPLACE(note, CHR(10), '') FROM source"
    )
    assert same_when_killed(tmp_path, script, lambda: written(tmp_path)) == {".": lines(0, ROWS)}


def test_a_sequence_goes_on(tmp_path):
    script = f"""CREATE TABLE source (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '20000',
        'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '6000');
        {table("sink", "out", columns="n INT")} {COPY}"""
    assert same_when_killed(tmp_path, script, lambda: written(tmp_path)) == {".": [str(n) for n in range(1, 6001)]}


@pytest.mark.parametrize("verb", ["INTO", "OVERWRITE"])
def test_partitions_are_written_and_marked_once(tmp_path, verb):
    (tmp_path / "in").write_text(text(lines(0, ROWS)))
    options = ", 'sink.rolling-policy.file-size' = '16 kb', 'sink.partition-commit.policy.kind' = 'success-file'"
    options += ", 'sink.partition-commit.delay' = '1 h'"
    sink = table("sink", "out", options, "n INT, note STRING, p INT", "PARTITIONED BY (p)")
    script = f"{table('source', 'in')} {sink} INSERT {verb} sink SELECT *, n / 4000 FROM source"

    def add_old_files():
        for partition in 0, 9:
            (tmp_path / "out" / f"p={partition}").mkdir(parents=True)
            (tmp_path / "out" / f"p={partition}" / "old").write_text("-1,old\n")

    expected = {f"p={p}": ["_SUCCESS", *lines(p * 4000, p * 4000 + 4000)] for p in range(5)} | {"p=9": ["-1,old"]}
    if verb == "INTO":
        expected["p=0"].insert(1, "-1,old")
    assert same_when_killed(tmp_path, script, lambda: written(tmp_path), add_old_files) == expected


@pytest.mark.parametrize("has_watermark", [False, True])
def test_a_watched_folder_does_not_read_old_files_again(tmp_path, has_watermark):
    (tmp_path / "in").mkdir()
    columns = "n INT, note STRING" + ", t AS TO_TIMESTAMP_LTZ(n, 3), WATERMARK FOR t AS t" * has_watermark
    source = table("source", "in", ", 'source.monitor-interval' = '20 ms'", columns)
    script = f"{OFTEN} {source} {EAGER_SINK} INSERT INTO sink SELECT n, note FROM source"
    for end in range(2000, 8001, 2000):
        put_old_file(tmp_path / "in" / str(10_000 - end), text(lines(end - 2000, end)))
        for least in end - 1500, end:
            kill_when(tmp_path, script, lambda least=least: len(published(tmp_path)) >= least)
        if end == 6000:
            (tmp_path / "in" / "8000").unlink()
    assert published(tmp_path) == lines(0, 8000)


@pytest.fixture
def half_read(tmp_path):
    """Gives a script that was killed after its first commit, and whose last line is bad."""
    (tmp_path / "in").write_text(text([*lines(0, 10 * ROWS), "bad,row"]))
    script = OFTEN + table("source", "in") + EAGER_SINK + COPY
    kill_when(tmp_path, script, lambda: published(tmp_path), batch_size=2)
    return script


def test_what_was_committed_is_not_read_again_and_lines_keep_their_numbers(tmp_path, half_read):
    status = (tmp_path / "in").stat()
    with (tmp_path / "in").open("r+") as file:
        file.write("x")
    os.utime(tmp_path / "in", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert f"in, line {10 * ROWS + 1}: " in run(tmp_path, half_read, status=1, batch_size=2048).stderr
    assert written(tmp_path) == {".": lines(0, 10 * ROWS)}


def test_a_file_that_has_changed_is_refused(tmp_path, half_read):
    (tmp_path / "in").write_text(text(lines(5, 10 * ROWS)))
    assert "in: the file changed before the job had read all of it" in run(tmp_path, half_read, status=1).stderr


def test_a_file_that_has_vanished_is_refused(tmp_path, half_read):
    (tmp_path / "in").unlink()
    (tmp_path / "in").mkdir()
    assert "in: the file vanished before the job had read all of it" in run(tmp_path, half_read, status=1).stderr
