"""Live sources: results as they come, jobs, the progress line, signals and closed pipes."""

import os
import pty
import re
import signal
import subprocess

import pytest

PIPE = """CREATE TABLE p (ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
    WITH ('connector' = 'filesystem', 'path' = '-', 'format' = 'csv');"""
ENDLESS = "CREATE TABLE g (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '100000');"
PRINT = "CREATE TABLE printed (n INT) WITH ('connector' = 'print');"
ROW = b"2026-10-03 10:00:00\n"


@pytest.mark.parametrize("form", ["table", "changelog", "csv", "jsonl"])
def test_row_is_printed_at_once_and_a_closed_pipe_stops_an_idle_source(silt, form):
    process = silt.start(PIPE + "SELECT * FROM p", "--output", form)
    process.stdin.write(ROW)
    silt.read_until(process.stdout.fileno(), b"2026-10-03")
    process.stdout.close()
    assert process.wait(30) == 0
    assert process.stderr.read() == b""


@pytest.mark.parametrize("statement", ["SELECT * FROM g", "INSERT INTO printed SELECT * FROM g"])
def test_closed_pipe_stops_a_busy_source_quietly(silt, statement):
    process = silt.start(ENDLESS + PRINT + statement)
    silt.read_until(process.stdout.fileno(), b"\n")
    process.stdout.close()
    assert process.wait(30) == 0
    assert process.stderr.read() == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_the_table(silt, number):
    process = silt.start(ENDLESS + "SELECT * FROM g")
    start = silt.read_until(process.stdout.fileno(), b"\n")
    process.send_signal(number)
    rest, errors = process.communicate(timeout=30)
    lines = (start + rest).splitlines()
    assert (process.returncode, errors) == (0, b"")
    assert int(lines[-1].split()[0]) == sum(line.startswith(b"|") for line in lines) - 1


def test_interrupt_reports_late_totals_and_skips_the_rest(silt):
    query = "SELECT window_end, COUNT(*) FROM TUMBLE(TABLE p, DESCRIPTOR(ts), INTERVAL '1' HOUR)"
    process = silt.start(f"{PIPE} {query} GROUP BY window_start, window_end; SELECT 'never'")
    process.stdin.write(ROW + b"2026-10-03 08:00:00\n")
    silt.read_until(process.stderr.fileno(), b"late")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert b"1 in total" in process.stderr.read()
    assert b"never" not in process.stdout.read()


def test_jobs_run_together_without_tearing_lines(silt):
    insert = "INSERT INTO printed SELECT {} FROM g;"
    process = silt.start(ENDLESS + PRINT + insert.format(1) + insert.format(2) + "SELECT 3 FROM g", "-o", "changelog")
    text = b"".join(silt.read_until(process.stdout.fileno(), b"[%d]" % n) for n in (1, 2, 3))
    process.send_signal(signal.SIGINT)
    text += process.communicate(timeout=30)[0]
    assert process.returncode == 0
    assert set(text.splitlines()) == {b"+I[1]", b"+I[2]", b"+I[3]"}


def test_failing_job_ends_the_run(silt):
    failing = "SET pipeline.name = 'halves'; INSERT INTO printed SELECT 1 / (n - n) FROM g;"
    done = silt.run(ENDLESS + PRINT + "INSERT INTO printed SELECT n FROM g WHERE n = 0;" + failing)
    assert done.returncode == 1
    assert 'job "halves"' in done.stderr


def test_progress_line_makes_way_on_a_terminal(silt):
    terminal, child = pty.openpty()
    process = silt.start(PIPE + "SELECT * FROM p", "--output", "csv", stdout=child, stderr=child)
    process.stdin.write(ROW)
    shown = silt.read_until(terminal, b"watermark 2026-10-03 10:00:00")
    assert re.search(rb"1 rows?, \d+ rows/s", shown)
    process.stdin.write(b"2026-10-03 11:00:01\n")
    assert b"\r\x1b[K2026-10-03 11:00:01\r\n" in silt.read_until(terminal, b"11:00:01\r\n")
    process.stdin.close()
    assert process.wait(30) == 0
    os.close(terminal)
    os.close(child)


@pytest.mark.parametrize("rows", [3000, 200000])
def test_signal_ends_a_bounded_join_that_gives_no_rows(silt, rows):
    (silt.folder / "numbers.csv").write_text("".join(f"{n}\n" for n in range(rows)))
    script = """CREATE TABLE f (n BIGINT) WITH ('connector' = 'filesystem', 'path' = 'numbers.csv', 'format' = 'csv');
        CREATE TABLE t AS SELECT * FROM f; SELECT 'begun';
        SELECT COUNT(*) FROM t a JOIN t b ON a.n + b.n >= 0 JOIN t c ON a.n + b.n + c.n < 0"""
    process = silt.start(script, "-o", "csv")
    silt.read_until(process.stdout.fileno(), b"begun")
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    process.send_signal(signal.SIGTERM)
    assert process.wait(20) != 0
    assert b"0" not in process.stdout.read().split()


def test_signal_ends_the_build_of_a_bounded_view(silt):
    (silt.folder / "numbers.csv").write_text("".join(f"{n}\n" for n in range(20000)))
    script = """CREATE TABLE f (n BIGINT) WITH ('connector' = 'filesystem', 'path' = 'numbers.csv', 'format' = 'csv');
        SELECT 'begun'; CREATE MATERIALIZED VIEW m AS
        SELECT COUNT(*) AS n FROM f a JOIN f b ON a.n + b.n >= 0 JOIN f c ON a.n + b.n + c.n < 0"""
    process = silt.start(script, "--data", "data", "-o", "csv")
    silt.read_until(process.stdout.fileno(), b"begun")
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 143
