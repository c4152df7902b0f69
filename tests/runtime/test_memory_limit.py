"""State that outgrows silt.memory-limit goes to disk, and the answer stays right."""

import subprocess
import sys

import pytest
from binary import SILT

ROWS = 400_000
WIDTH = 700  # About 300 MB of state.
TABLE = f"""
    SET 'silt.memory-limit' = '48 MB'; SET 'execution.runtime-mode' = 'batch';
    CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000',
        'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{ROWS}');
    CREATE VIEW wide AS SELECT n, LPAD(CAST(n AS STRING), {WIDTH}, '0') AS digits FROM numbers;
"""
# A process inherits the peak of its parent, so the parent must be a small one.
PRINT_PEAK_KB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.parametrize(
    "rows",
    [
        "SELECT MAX(digits) AS digits FROM wide GROUP BY n",
        f"SELECT a.digits FROM wide a JOIN numbers b ON a.n = {ROWS + 1} - b.n",
        "SELECT digits FROM wide QUALIFY ROW_NUMBER() OVER (PARTITION BY n ORDER BY digits) = 1",
    ],
)
def test_the_answer_is_right_within_the_limit(rows):
    script = f"{TABLE} SELECT SUM(CAST(RIGHT(digits, 7) AS BIGINT)) FROM ({rows})"
    command = [SILT, "run", "--threads", "2", "--output", "changelog", "-c", script]
    answer, peak_kb = subprocess.check_output([sys.executable, "-c", PRINT_PEAK_KB, *command], text=True).split()
    assert answer == f"+I[{ROWS * (ROWS + 1) // 2}]"
    assert int(peak_kb) < (48 + 200) * 1024
