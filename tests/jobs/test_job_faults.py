"""Bad rows, outages, a full disk, and why there is no output."""

import socket
import subprocess

import pytest
from binary import PATIENCE, SILT
from job_helpers import BOUNDED, QUICK, WATCHED, ask, interrupt, kill, put, rows_of, run, start, wait_for, written

CLICKS = "CREATE TABLE clicks (ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ({});"
PER_MINUTE = "SELECT window_start, COUNT(*) AS n FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE) "
PER_MINUTE += "GROUP BY window_start, window_end;"
IMPATIENT = QUICK + "SET 'silt.held-back-notice' = '300 ms';"


def test_bad_rows_stop_the_job_and_are_skipped_one_by_one(silt):
    put(silt, "1.csv", "1\ntwo\n3\n0\n5\n")
    script = f"CREATE TABLE src (n INT) WITH ({BOUNDED});"
    script += "CREATE TABLE sink (n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv');"
    done = run(silt, script + "INSERT INTO sink SELECT 15 / n FROM src")
    assert done.returncode == 1 and "two" in done.stderr and "SKIP ROW" in done.stderr
    [(state, error)] = ask(silt, "SELECT state, error FROM silt.jobs")
    assert state == "failed" and "two" in error
    assert "two" in run(silt, "RESUME JOB sink").stderr
    assert "division by zero" in run(silt, "RESUME JOB sink SKIP ROW").stderr
    assert ask(silt, "RESUME JOB sink SKIP ROW") == []
    assert written(silt) == ["15", "3", "5"]
    rejected = ask(silt, "SELECT job, table_name, line, row_text FROM silt.rejected_rows ORDER BY rejected_at")
    assert rejected == [("sink", "src", 2, "two"), ("sink", "src", 4, "0")]
    assert "has not stopped at a bad row" in run(silt, "RESUME JOB sink SKIP ROW").stderr


@pytest.mark.parametrize(("columns", "word"), [("n INT CHECK (n > 0)", "check"), ("n INT PRIMARY KEY", "duplicate")])
def test_a_row_that_breaks_a_constraint_can_be_skipped(silt, columns, word):
    put(silt, "1.csv", "1\n2\n0\n3\n" if word == "check" else "1\n2\n1\n3\n")
    script = f"CREATE TABLE src (n INT) WITH ({WATCHED}); CREATE TABLE t ({columns}); INSERT INTO t SELECT * FROM src"
    done = run(silt, script)
    assert done.returncode == 1 and word in done.stderr
    interrupt(start(silt, "RESUME JOB t SKIP ROW; SUBSCRIBE (SELECT * FROM t)", "[3]"))
    assert ask(silt, "SELECT n FROM t ORDER BY n; SELECT COUNT(*) FROM silt.rejected_rows") == [(1,), (2,), (3,), (1,)]


def test_an_outage_is_retried(silt):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(PATIENCE)
        options = f"'connector' = 'socket', 'hostname' = '127.0.0.1', 'port' = '{server.getsockname()[1]}'"
        script = f"CREATE TABLE src (n INT) WITH ({options}, 'format' = 'csv');"
        script += "CREATE MATERIALIZED VIEW total AS SELECT SUM(n) AS n FROM src; SELECT state FROM silt.jobs"
        process = start(silt, script, "retry in 0.2 s", "stderr")
        wait_for(silt, process, "retrying")
        server.listen()
        with server.accept()[0] as peer:
            peer.sendall(b"1\n2\n")
    assert process.wait(PATIENCE) == 0
    assert ask(silt, "SELECT * FROM total") == [(3,)]


def test_a_held_back_job_says_so_and_a_later_process_can_ask(silt):
    put(silt, "1.csv", "2026-01-01 10:00:10\n2026-01-01 10:01:20\n2026-01-01 10:00:30\n2026-01-01 10:01:40\n")
    script = IMPATIENT + CLICKS.format(WATCHED)
    script += "CREATE TABLE shown (w TIMESTAMP(3), n BIGINT) WITH ('connector' = 'print'); INSERT INTO shown "
    process = silt.start(script + PER_MINUTE, "--data", "data")
    notices = wait_for(silt, process, "idle-timeout", "stderr")
    assert 'job "shown" has been held back' in notices and '"clicks"' in notices
    kill(process)
    columns = "watermark, awaited_watermark, held_back_by"
    waiting = ("2026-01-01 10:01:40", "2026-01-01 10:01:59.999", "clicks")
    assert ask(silt, f"SELECT {columns}, late_rows FROM silt.jobs") == [(*waiting, 1)]
    assert ask(silt, f"SELECT {columns} FROM silt.operators WHERE rows_held > 0") == [waiting]
    late = ask(silt, "SELECT job, table_name, row_time FROM silt.late_rows")
    assert late == [("shown", "clicks", "2026-01-01 10:00:30")]


def test_a_held_back_query_says_so(silt):
    put(silt, "1.csv", "2026-01-01 10:00:10\n")
    interrupt(start(silt, IMPATIENT + CLICKS.format(WATCHED) + PER_MINUTE, "query has been held back", "stderr"))


def test_no_secret_is_shown(silt):
    script = "CREATE TABLE g (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1');"
    script += "CREATE TABLE b (n INT) WITH ('connector' = 'blackhole');"
    script += "INSERT INTO b SELECT /*+ OTHER('password' = 'hunter2') */ * FROM g;"
    [(definition,)] = ask(silt, script + "STOP JOB b; SELECT definition FROM silt.jobs")
    assert "password" in definition and "hunter2" not in definition


def test_jobs_pause_while_the_disk_is_nearly_full(silt, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    put(silt, "1.csv", "1\n")
    mount = 'mount -t tmpfs -o size=32m none "$0" && cd "$0" && echo mounted && cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", mount, disk], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("mounting is not allowed here")
        inside = ["nsenter", f"-t{holder.pid}", "-U", "-m", "-w", "--preserve-credentials"]
        command = [*inside, SILT, "run", "--data", "data", "-o", "jsonl", "-c"]

        def fill():
            subprocess.run([*inside, "fallocate", "-l", "29m", "filler"], check=True)

        options = WATCHED.replace("'in'", f"'{tmp_path}/in'")
        script = f"CREATE TABLE src (n INT) WITH ({options}); CREATE MATERIALIZED VIEW v AS SELECT n FROM src;"
        script += "SUBSCRIBE (SELECT * FROM v)"
        process = subprocess.Popen([*command, script], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        silt.started.append(process)
        wait_for(silt, process, '"n":1')
        fill()
        wait_for(silt, process, "is paused", "stderr")
        put(silt, "2.csv", "2\n")
        subprocess.run([*inside, "rm", "filler"], check=True)
        wait_for(silt, process, '"n":2')
        fill()
        wait_for(silt, process, "is paused", "stderr")
        kill(process)
        script = "SELECT COUNT(*) FROM v; DROP MATERIALIZED VIEW v; SHOW JOBS"
        done = subprocess.run([*command, script], capture_output=True, text=True, timeout=PATIENCE)
        assert rows_of(done) == [(2,)]
        assert "nearly full" in done.stderr
