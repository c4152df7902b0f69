"""Jobs that follow stored tables, across restarts."""

import collections
import json
import random
import signal
import socket
import time

from binary import PATIENCE

TABLES = """
CREATE TABLE IF NOT EXISTS a (id INT PRIMARY KEY, v INT);
CREATE TABLE IF NOT EXISTS b (id INT PRIMARY KEY, v INT);
CREATE TABLE outbox (side STRING, id INT, v INT)
WITH ('connector' = 'filesystem', 'path' = 'outbox', 'format' = 'debezium-json',
      'sink.rolling-policy.rollover-interval' = '1 ms');
"""
BOTH = "SELECT 'a', id, v FROM a UNION ALL SELECT 'b', id, v FROM b"
JOB = f"""
SET 'execution.checkpointing.interval' = '5 ms';
INSERT INTO outbox /*+ OPTIONS('streaming' = 'true') */ {BOTH};
"""


def folded_outbox(silt):
    rows = collections.Counter()
    for path in (silt.folder / "outbox").glob("[!._]*"):
        for line in path.read_text().splitlines():
            event = json.loads(line)
            for half, sign in (("before", -1), ("after", 1)):
                if event[half]:
                    rows[tuple(event[half].values())] += sign
    return {row: count for row, count in rows.items() if count}


def transfers(generator, count):
    """Commits that keep the sum over both tables at zero."""
    script = []
    for _ in range(count):
        amount, left, right = generator.randint(1, 9), generator.randrange(20), generator.randrange(20)
        script.append(
            f"BEGIN; UPDATE a SET v = v + {amount} WHERE id = {left};"
            f"UPDATE b SET v = v - {amount} WHERE id = {right}; COMMIT;"
        )
    return "".join(script)


def test_a_killed_job_sends_each_whole_commit_once(silt):
    generator = random.Random(1)
    rows = ", ".join(f"({n}, 0)" for n in range(20))
    silt.output(f"{TABLES} INSERT INTO a VALUES {rows}; INSERT INTO b VALUES {rows}", "--data", "db")
    for _ in range(6):
        process = silt.start(
            f"{TABLES}{JOB}{transfers(generator, 30)} SELECT 'on'; {transfers(generator, 300)}", "--data", "db"
        )
        silt.read_until(process.stdout.fileno(), b"on")
        time.sleep(generator.random() / 20)
        process.kill()
        process.wait()
        assert sum(v * count for (_, _, v), count in folded_outbox(silt).items()) == 0
        silt.output(transfers(generator, 20) + "COMPACT", "--data", "db")

    printed = silt.output(BOTH, "--data", "db", "--output", "jsonl").splitlines()[1:]
    expected = {tuple(json.loads(line)["row"].values()): 1 for line in printed}
    process = silt.start(TABLES + JOB, "--data", "db")
    deadline = time.monotonic() + PATIENCE
    while folded_outbox(silt) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    assert folded_outbox(silt) == expected


def test_a_subscription_sees_the_commits_of_a_job_and_ends_with_it(silt):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        script = f"""
        CREATE TABLE lines (n INT)
        WITH ('connector' = 'socket', 'hostname' = '127.0.0.1', 'port' = '{server.getsockname()[1]}', 'format' = 'csv');
        CREATE TABLE t (n INT);
        INSERT INTO t SELECT n FROM lines;
        SUBSCRIBE (SELECT SUM(n) FROM t);
        """
        process = silt.start(script, "--output", "changelog")
        connection, _ = server.accept()
    with connection:
        silt.read_until(process.stdout.fileno(), b"+I[null]\n")
        for line, change in ((b"1\n", b"+U[1]\n"), (b"2\n", b"+U[3]\n")):
            connection.sendall(line)
            silt.read_until(process.stdout.fileno(), change)
        connection.sendall(b"4\n")
    assert process.wait(PATIENCE) == 0
    assert process.stdout.read() == b"-U[3]\n+U[7]\n"
