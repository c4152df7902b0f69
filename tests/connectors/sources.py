"""Runs queries on connector tables, to their end or while their input is still being written."""

import contextlib
import json
import os
import resource
import select
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

SILT = str(Path(os.environ.get("SILT", Path(__file__).parents[2] / "build" / "silt")).resolve())
TIMEOUT = 60


def table(path, columns="id INT, note STRING", format="csv", partitioned_by=None, **options):
    """The DDL of a filesystem table `t`. An option with dots in its name is passed as **{"a.b": "c"}."""
    return ddl(columns, {"connector": "filesystem", "path": path, "format": format, **options}, partitioned_by)


def ddl(columns, options, partitioned_by=None):
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    partitions = f" PARTITIONED BY ({partitioned_by})" if partitioned_by else ""
    return f"CREATE TABLE t ({columns}){partitions} WITH ({pairs});\n"


def command(sql, threads):
    return [SILT, "run", "--output", "jsonl", "--threads", str(threads), "-c", sql]


@dataclass
class Outcome:
    status: int
    output: bytes
    messages: str

    @property
    def rows(self):
        assert self.status == 0, self.messages
        changes = json.loads(b"[" + b",".join(self.output.splitlines()) + b"]")
        return [tuple(change["row"].values()) for change in changes if "row" in change]

    @property
    def error(self):
        assert self.status == 1, self.messages
        return self.messages


def query(folder, definition, sql="SELECT * FROM t;", threads=4, descriptors=None, **stdin):
    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    done = subprocess.run(
        command(definition + sql, threads),
        cwd=folder,
        env=os.environ | {"TZ": "UTC"},
        capture_output=True,
        timeout=TIMEOUT,
        check=False,
        preexec_fn=limit_descriptors if descriptors else None,
        **(stdin or {"stdin": subprocess.DEVNULL}),
    )
    return Outcome(done.returncode, done.stdout, done.stderr.decode(errors="replace"))


class RunningQuery:
    def __init__(self, process):
        self.process = process

    def send(self, data):
        self.process.stdin.write(data)

    def next_row(self):
        while True:
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "no row came"
            line = self.process.stdout.readline()
            assert line, self.process.stderr.read()
            if "row" in (change := json.loads(line)):
                return tuple(change["row"].values())

    def finish(self):
        output, messages = self.process.communicate(timeout=TIMEOUT)
        return Outcome(self.process.returncode, output, messages.decode())


@contextlib.contextmanager
def running(folder, definition, sql="SELECT * FROM t;", threads=4, stdin=subprocess.PIPE):
    pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command(definition + sql, threads), cwd=folder, bufsize=0, **pipes) as process:
        try:
            yield RunningQuery(process)
        finally:
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)


def numbered(count, first=0):
    return [(number, f"note {number}") for number in range(first, first + count)]


def lines_of(rows):
    return "".join(f"{number},{note}\n" for number, note in rows).encode()
