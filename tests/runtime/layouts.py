"""Runs scripts for the runtime's tests."""

import json
import subprocess

from binary import PATIENCE, SILT

LAYOUTS = [("--threads", "1"), ("--threads", "5"), ("--threads", "2", "--batch-size", "7")]


def run_sql(folder, script, *options, stdin="", status=0):
    command = [SILT, "run", "--output", "jsonl", *options, "-c", script]
    done = subprocess.run(command, input=stdin, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == status, done.stderr
    return done


def changes(output):
    items = (json.loads(line) for line in output.splitlines())
    return [(item["op"], tuple(item["row"].values())) for item in items if "op" in item]
