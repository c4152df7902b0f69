"""Runs a script with a data folder, killing it at random moments until it ends."""

import random
import shutil
import signal
import subprocess
import time

from binary import PATIENCE, SILT

OFTEN = "SET 'execution.checkpointing.interval' = '2 ms';\n"
LEAST_KILLS = 4


def command(script, threads=2, batch_size=8):
    """Small batches make small pieces and steps, so that a small input has many commit points."""
    return [SILT, "run", "--data", "data", f"--threads={threads}", f"--batch-size={batch_size}", "-ocsv", "-c", script]


def run(folder, script, status=0, **layout):
    done = subprocess.run(command(script, **layout), cwd=folder, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == status, done.stderr
    return done


def start(folder, script, **layout):
    return subprocess.Popen(
        command(script, **layout), cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def reset(folder):
    for name in "data", "out":
        shutil.rmtree(folder / name, ignore_errors=True)


def run_killed_once(folder, script, rng, delay):
    """Gives the number of kills. Each run has threads and a batch size of its own."""
    script += "; SELECT 'past the job'"  # A script that has ended would be run afresh.
    for kills in range(1000):
        with start(folder, script, threads=rng.randint(1, 4), batch_size=rng.choice([5, 8, 11])) as process:
            try:
                errors = process.communicate(timeout=delay * rng.uniform(0.3, 1) * 1.1**kills)[1]
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGINT if rng.random() < 0.25 else signal.SIGKILL)
                if "past the job" in process.communicate(timeout=PATIENCE)[0]:
                    return kills
                continue
        assert process.returncode == 0, errors
        return kills
    raise AssertionError("the job never ended")


def same_when_killed(folder, script, read_result, prepare=lambda: None):
    """Gives what `read_result` finds after an unbroken run, and checks that it finds the same after a killed one."""
    prepare()
    began = time.monotonic()
    run(folder, script)
    delay = (time.monotonic() - began) / 2
    expected = read_result()
    rng = random.Random(script)
    kills = 0
    while kills < LEAST_KILLS:
        reset(folder)
        prepare()
        kills += run_killed_once(folder, OFTEN + script, rng, delay)
        assert read_result() == expected
        delay *= 0.7
    return expected


def written(folder):
    """The lines in each folder below `out`, in order. No file there may be hidden."""
    lines = {}
    for path in sorted((folder / "out").rglob("*")):
        assert not path.name.startswith(".")
        if path.is_file():
            marker = [path.name] if path.name == "_SUCCESS" else []
            lines.setdefault(str(path.parent.relative_to(folder / "out")), []).extend(
                marker or path.read_text().splitlines()
            )
    return lines


def published(folder):
    return [line for path in sorted((folder / "out").glob("part-*")) for line in path.read_text().splitlines()]


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def kill_when(folder, script, condition, **layout):
    with start(folder, script, **layout) as process:
        try:
            wait_until(condition, process)
        finally:
            process.kill()
