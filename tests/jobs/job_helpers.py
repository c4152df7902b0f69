"""What the tests of jobs share."""

import json
import signal
import time

from binary import PATIENCE

DATA = ("--data", "data")
WATCHED = "'connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '20 ms'"
BOUNDED = "'connector' = 'filesystem', 'path' = 'in', 'format' = 'csv'"
QUICK = "SET 'execution.checkpointing.interval' = '20 ms';"


def put(silt, name, text):
    """Adds or replaces an input file, all at once."""
    (silt.folder / "in").mkdir(exist_ok=True)
    (silt.folder / "next").write_text(text)
    (silt.folder / "next").rename(silt.folder / "in" / name)


def rows_of(done):
    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return [tuple(line["row"].values()) for line in lines if "row" in line]


def run(silt, sql):
    return silt.run(sql, *DATA, "-o", "jsonl")


def ask(silt, sql):
    return rows_of(run(silt, sql))


def start(silt, sql, wanted, stream="stdout"):
    """A script that runs until it has printed something."""
    process = silt.start(sql, *DATA, "-o", "changelog")
    wait_for(silt, process, wanted, stream)
    return process


def wait_for(silt, process, wanted, stream="stdout"):
    return silt.read_until(getattr(process, stream).fileno(), wanted.encode()).decode()


def interrupt(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 0, process.stderr.read()


def kill(process):
    process.kill()
    process.wait(PATIENCE)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def written(silt, folder="out"):
    """The lines of a sink's finished files."""
    files = [path for path in (silt.folder / folder).glob("*") if path.name[0] not in "._"]
    return sorted(line for path in files for line in path.read_text().splitlines())
