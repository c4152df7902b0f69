"""table.exec.state.ttl forgets idle keys, and says so."""

import pytest

EVENTS = """
    CREATE TABLE events (k STRING, side INT, ts TIMESTAMP(0), pt AS PROCTIME(), WATERMARK FOR ts AS ts)
    WITH ('connector' = 'filesystem', 'path' = '-', 'format' = 'csv');
"""
TTL = "SET 'table.exec.state.ttl' = '20 ms';"
KEY = "a key that is too long to be held inline"
NUMBERED = "SELECT side FROM events QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY {}) = 1"


@pytest.mark.parametrize(
    ("script", "changes"),
    [
        (TTL + "SELECT COUNT(DISTINCT side), MAX(k) = '' FROM events GROUP BY k", ["+I[1, false]", "+I[1, false]"]),
        ("SELECT /*+ STATE_TTL('events' = '20ms') */ COUNT(*) FROM events GROUP BY k", ["+I[1]", "+I[1]"]),
        (TTL + NUMBERED.format("pt"), ["+I[1]", "+I[2]"]),
        (TTL + NUMBERED.format("ts"), ["+I[1]", "+I[2]"]),
        (TTL + NUMBERED.format("ts DESC"), ["+I[1]", "+I[2]"]),
        (TTL + NUMBERED.format("side DESC, k"), ["+I[1]", "+I[2]"]),
        (TTL + "SELECT SUM(DISTINCT side) OVER (PARTITION BY k ORDER BY pt) FROM events", ["+I[1]", "+I[2]"]),
        (TTL + "SELECT SUM(side) OVER (PARTITION BY k) FROM events", ["+I[1]", "+I[2]"]),
        (TTL + "SELECT a.side, b.side FROM events a JOIN events b ON a.k = b.k", ["+I[1, 1]", "+I[2, 2]"]),
    ],
)
def test_a_key_starts_afresh(silt, script, changes):
    process = silt.start(EVENTS + script, "--output", "changelog")
    process.stdin.write(f"{KEY},1,2026-10-03\n".encode())
    silt.read_until(process.stderr.fileno(), b"forgotten under table.exec.state.ttl")
    output, errors = process.communicate(f"{KEY},2,2026-10-04\n".encode())
    assert output.decode().splitlines() == changes
    assert b"in total" in errors


def test_nothing_is_forgotten_early(silt):
    script = EVENTS + "SET 'table.exec.state.ttl' = '1 h'; SELECT COUNT(*) FROM events GROUP BY k"
    process = silt.start(script, "--output", "changelog")
    process.stdin.write(b"a,1,2026-10-03\n")
    silt.read_until(process.stdout.fileno(), b"+I[1]\n")
    assert process.communicate(b"a,2,2026-10-04\n") == (b"-U[1]\n+U[2]\n", b"")
