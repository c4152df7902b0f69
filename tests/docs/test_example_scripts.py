"""The demo and the scripts under examples/ tell the stories that their comments claim."""

import re
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SCREEN_LINES = 32


def changelog(silt, example):
    done = silt.command("run", "--output", "changelog", EXAMPLES / example / "job.sql")
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_demo_shows_the_report_now_and_before(silt):
    done = silt.command("demo")
    assert (done.returncode, done.stderr) == (0, "")
    assert len(done.stdout.splitlines()) <= SCREEN_LINES
    dollars = re.findall(r"(?m)^\| +\d \| [\d-]+ \| +\d+ \| [\d.]+ \| +([\d.]+) \|", done.stdout)
    assert dollars == ["110.00", "250.00", "330.00", "110.00", "220.00", "330.00"]


def test_corrected_payment(silt):
    assert changelog(silt, "corrected-payment")[:4] == [
        "+I[2, 140.00]",
        "+I[1, 120.00]",
        "+I[p1, 100.00, 2025-09-29, 2025-09-29T10:00]",
        "+I[p1, 120.00, 2025-09-29, 2025-10-05T11:00]",
    ]


def test_reconciliation_finds_the_faulty_commit(silt):
    assert changelog(silt, "reconciliation") == [
        "+I[savings, -45.00, 2025-03-02T14:30]",
        "+I[2025-03-02T14:30, savings, 205.00, 250.00]",
    ]
