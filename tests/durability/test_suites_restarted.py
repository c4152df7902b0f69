"""The suites of stored tables give the same results with a restart, or a compaction, between any two statements."""

import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
from binary import PATIENCE, SILT

CONFORMANCE = Path(__file__).resolve().parents[1] / "conformance"
RUNNER = runpy.run_path(str(CONFORMANCE / "run"))
CASES = sorted(script.parent for suite in ("temporal", "audit") for script in (CONFORMANCE / suite).rglob("job.sql"))
STATEMENT = re.compile(r"(?:--[^\n]*|/\*.*?\*/|'[^']*'|`[^`]*`|[^;])+", re.DOTALL)
OF_THE_SESSION = re.compile(r"SET\b|RESET\b|USE\b|CREATE TEMPORARY\b", re.IGNORECASE)
COMMIT_TIME = re.compile(r"(?:RE)?SET\s+'?silt\.commit[_-]time\b", re.IGNORECASE)


def statements(script):
    for text in STATEMENT.findall(script):
        text = re.sub(r"\A(?:\s+|--[^\n]*)*", "", text)
        if text:
            yield text + "\n;\n"


def units(script):
    """Its statements, but a transaction as one."""
    unit = ""
    for statement in statements(script):
        unit += statement
        is_open = re.match(r"BEGIN|START TRANSACTION", unit, re.IGNORECASE)
        if not is_open or re.match(r"COMMIT|ROLLBACK(?!\s+TO)", statement, re.IGNORECASE):
            yield unit
            unit = ""
    if unit:
        yield unit


def run(folder, sql, form="jsonl"):
    return subprocess.run(
        [SILT, "run", "--data", "data", "--output", form, "-"],
        input=sql,
        cwd=folder,
        env=os.environ | {"TZ": "UTC"},
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )


def compacted(folder, script):
    return [run(folder, "COMPACT;\n".join(units(script)))]


def commit_count(folder):
    return int(run(folder, "SELECT COUNT(*) FROM silt.transactions", "changelog").stdout.strip("+I[]\n"))


def restarted(folder, script):
    """Each process is given the session's settings again. Under one commit time, commits of rows move it on."""
    runs, settings, commits = [], [], 0
    for unit in units(script):
        if OF_THE_SESSION.match(unit):
            settings.append(unit)
            commits = 0 if COMMIT_TIME.match(unit) else commits
            continue
        may_write_rows = not re.match(r"SELECT|SHOW|CREATE|ALTER|DROP", unit, re.IGNORECASE)
        before = commit_count(folder) if may_write_rows else 0
        runs.append(run(folder, "".join(moved_on(setting, commits) for setting in settings) + unit))
        if runs[-1].returncode:
            break
        commits += commit_count(folder) - before if may_write_rows else 0
    return runs


def moved_on(setting, microseconds):
    if not COMMIT_TIME.match(setting):
        return setting
    return re.sub(
        r"(\d\d:\d\d:\d\d)(?:\.(\d+))?",
        lambda time: f"{time[1]}.{int((time[2] or '').ljust(6, '0')) + microseconds:06}",
        setting,
    )


@pytest.mark.parametrize("way", [restarted, compacted])
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_case(case, way, tmp_path):
    folder = shutil.copytree(case, tmp_path / "case")
    folder.chmod(0o700)
    runs = way(folder, (case / "job.sql").read_text(encoding="utf-8"))
    printed, messages = "".join(done.stdout for done in runs), "".join(done.stderr for done in runs)
    RUNNER["judge"](case, subprocess.CompletedProcess([], runs[-1].returncode, printed, messages))
    assert subprocess.run([SILT, "check", folder / "data"], capture_output=True, timeout=PATIENCE).stderr == b""
