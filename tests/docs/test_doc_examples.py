"""Runs the SQL examples of the README and the manual.

Each ```sql block runs alone, in a copy of examples/orders-and-rates. A ```text block directly after it is what it must
print. A fragment that cannot run is marked ```sql-syntax.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SILT = Path(os.environ.get("SILT", ROOT / "build" / "silt")).resolve()
EXAMPLE = ROOT / "examples" / "orders-and-rates"
BODY = r"((?:(?!```).*\n)*)```$"
BLOCK = re.compile(rf"^```sql\n{BODY}(?:\s*^```text\n{BODY})?", re.MULTILINE)


def examples():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        for block in BLOCK.finditer(text):
            line = text.count("\n", 0, block.start()) + 1
            yield pytest.param(block[1], block[2], id=f"{page.name}:{line}")


def run(script, *options):
    done = subprocess.run(
        [SILT, "run", *options, script],
        cwd=script.parent,
        env=os.environ | {"TZ": "UTC"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=30,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(("sql", "expected"), list(examples()))
def test_example(sql, expected, tmp_path):
    script = shutil.copytree(EXAMPLE, tmp_path / "example") / "from-the-docs.sql"
    script.write_text(sql, encoding="utf-8")
    printed = run(script)
    if expected is not None:
        assert printed == expected


def test_demo_values_each_order_at_the_rate_in_force():
    assert run(EXAMPLE / "job.sql", "--output", "changelog").splitlines() == [
        "+I[1, 2026-10-03T09:15, 100.00, EUR, 1.1000, 110.00]",
        "+I[2, 2026-10-03T09:40, 5000.00, JPY, 0.0068, 34.00]",
        "+I[3, 2026-10-03T10:00, 100.00, EUR, 1.1200, 112.00]",
        "+I[4, 2026-10-03T10:45, 80.00, GBP, 1.3100, 104.80]",
        "+I[5, 2026-10-03T11:30, 100.00, EUR, 1.0900, 109.00]",
    ]
