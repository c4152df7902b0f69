"""Values of the moment at which a row passes: the watermark, the clock and random numbers."""

import random
from collections import Counter

from layouts import LAYOUTS, changes, run_sql

EVENTS = """
    CREATE TABLE events (k INT, ts TIMESTAMP(0), WATERMARK FOR ts AS ts - INTERVAL '1' DAY)
    WITH ('connector' = 'filesystem', 'path' = 'events', 'format' = 'csv');
"""


def test_current_watermark_is_the_one_before_each_row(tmp_path):
    (tmp_path / "events").write_text("1,2026-10-03\n2,2026-10-09\n3,2026-10-05\n4,2026-10-10\n")
    query = """SELECT k, CAST(CURRENT_WATERMARK(ts) AS DATE) AS d FROM events
               WHERE CURRENT_WATERMARK(ts) IS NULL OR ts > CURRENT_WATERMARK(ts)"""
    for layout in LAYOUTS:
        rows = [row for _, row in changes(run_sql(tmp_path, EVENTS + query, *layout).stdout)]
        assert rows == [(1, None), (2, "2026-10-02"), (4, "2026-10-08")]
    done = run_sql(tmp_path, EVENTS + "SELECT CURRENT_WATERMARK(ts + INTERVAL '1' DAY) FROM events", status=1)
    assert "needs a column that is an event time" in done.stderr


def test_a_retraction_has_the_random_values_and_the_verdict_of_its_row(tmp_path):
    rng = random.Random(1)
    (tmp_path / "events").write_text("".join(f"{rng.randrange(40)},2026-10-03\n" for _ in range(3000)))
    query = """SELECT n % 3 AS n, UUID() AS tag, CURRENT_ROW_TIMESTAMP() AS seen
               FROM (SELECT k, COUNT(*) AS n FROM events GROUP BY k) WHERE RAND() < 0.5"""
    for layout in LAYOUTS:
        table = Counter()
        for op, row in changes(run_sql(tmp_path, EVENTS + query, *layout).stdout):
            table[row] += 1 if op[0] == "+" else -1
            assert table[row] >= 0
        assert 0 < table.total() < 40
