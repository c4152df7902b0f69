"""A rebuild of a mapped history over an endless source, which outlasts the process that began it."""

import pytest
from job_helpers import QUICK, WATCHED, ask, interrupt, kill, put, start

HISTORY = f"""{QUICK}
CREATE TABLE src (k STRING, n INT, v DATE, r DATE) WITH ({WATCHED});
CREATE MATERIALIZED VIEW h WITH ('history.business-key' = 'k', 'history.valid-time' = 'v',
  'history.recorded-time' = 'r', 'history.kind' = 'events') AS SELECT * FROM src;
"""
FOLLOW = "SUBSCRIBE (SELECT k, n FROM h)"


def line(key, n):
    return f"{key},{n},2026-01-01,2026-01-01\n"


@pytest.mark.parametrize("end", [interrupt, kill])
def test_a_rebuild_that_is_restarted_repeats_no_version_and_loses_none(silt, end):
    # Of a key's versions with one recorded time the last to arrive is shown, so a repeat changes the answer.
    put(silt, "1", line("a", 1) + line("c", 1) + line("c", 2))
    put(silt, "2", line("b", 1))
    put(silt, "3", line("b", 2) + line("z", 1))
    end(start(silt, HISTORY + FOLLOW, "[z, 1]"))

    for name in "23":
        (silt.folder / "in" / name).unlink()
    put(silt, "4", line("z", 2))
    end(start(silt, "REBUILD JOB h;" + FOLLOW, "[z, 2]"))
    put(silt, "5", line("z", 3))
    end(start(silt, "RESUME JOB h;" + FOLLOW, "[z, 3]"))

    # The first was known before the rebuild. The second has been met since, so it is now a new version.
    put(silt, "6", line("b", 1) + line("c", 1) + line("z", 4))
    end(start(silt, "RESUME JOB h;" + FOLLOW, "[z, 4]"))
    assert ask(silt, "SELECT k, n FROM h ORDER BY k") == [("a", 1), ("b", 2), ("c", 1), ("z", 4)]
