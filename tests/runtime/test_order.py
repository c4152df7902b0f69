"""Files give the same changes in the same order, whatever the threads and batch size."""

import random
from collections import Counter

from layouts import LAYOUTS, changes, run_sql

EVENTS = """
    CREATE TABLE events (k INT, note STRING, ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3),
                         WATERMARK FOR ts AS ts - INTERVAL '0.020' SECOND)
    WITH ('connector' = 'filesystem', 'path' = 'events', 'format' = 'csv');
"""


def write_events(folder, file_count, rows_per_file):
    rng = random.Random(file_count)
    (folder / "events").mkdir()
    for number in range(file_count):
        start = rng.randrange(rows_per_file)
        lines = (
            f"{rng.randrange(500)},n{number}-{i},{start + i // 3 - rng.randrange(30)}\n" for i in range(rows_per_file)
        )
        (folder / "events" / f"{number:05}").write_text("".join(lines))


def same_everywhere(folder, query):
    outputs = [run_sql(folder, EVENTS + query, *layout) for layout in LAYOUTS]
    assert len({output.stdout for output in outputs}) == 1
    assert len({output.stderr.splitlines()[-1] for output in outputs if output.stderr}) <= 1
    return outputs[0]


def test_chained_keyed_operators_keep_one_order(tmp_path):
    write_events(tmp_path, 3, 30_000)
    done = same_everywhere(
        tmp_path,
        """SELECT n % 5 AS band, COUNT(*) AS keys, LAST_VALUE(note) AS note
           FROM (SELECT k, COUNT(*) AS n, MAX(note) AS note FROM events GROUP BY k) GROUP BY n % 5""",
    )
    table = Counter()
    for op, row in changes(done.stdout):
        table[row] += 1 if op[0] == "+" else -1
        assert table[row] >= 0
    assert sum(keys for _, keys, _ in table.elements()) == 500


def test_many_overlapping_files_lose_the_same_late_rows(tmp_path):
    write_events(tmp_path, 200, 400)
    done = same_everywhere(
        tmp_path,
        """SELECT window_start, k % 9 AS k, COUNT(*) AS n, FIRST_VALUE(note) AS note
           FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '0.010' SECOND))
           GROUP BY window_start, window_end, k % 9""",
    )
    late = int(done.stderr.splitlines()[-1].split(" in total")[0].split()[-1])
    assert late > 0
    assert sum(row[2] for _, row in changes(done.stdout)) + late == 200 * 400


def test_a_stage_that_is_paused_by_its_large_output_keeps_the_order(tmp_path):
    write_events(tmp_path, 2, 8_000)
    padding = "x" * 2000
    done = same_everywhere(
        tmp_path,
        f"""SELECT k, MAX(n) AS n, CHAR_LENGTH(MAX(wide)) AS width
            FROM (SELECT k, COUNT(*) AS n, CONCAT(LAST_VALUE(note), '{padding}') AS wide
                  FROM events GROUP BY k)
            GROUP BY k""",
    )
    assert len(changes(done.stdout)) == 2 * 16_000 - 500


def test_the_first_bad_row_in_reading_order_is_the_one_reported(tmp_path):
    write_events(tmp_path, 4, 40_000)
    for name in ("00001", "00002", "00003"):
        with (tmp_path / "events" / name).open("a") as file:
            file.write("bad,row,1\n")
    failures = [run_sql(tmp_path, EVENTS + "SELECT SUM(k) FROM events", *layout, status=1) for layout in LAYOUTS[:2]]
    assert failures[0].stderr == failures[1].stderr
    assert "line 40001" in failures[0].stderr


def test_rows_before_a_bad_one_come_out(tmp_path):
    lines = "".join(f"{n}\n" for n in range(1, 3000)) + "bad\n3001\n"
    (tmp_path / "rows").write_text(lines)
    for path, query, rows in ("rows", "n", 2999), ("-", "n", 2999), ("rows", "1 / (100 - n)", 99):
        script = f"""CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'csv');
                     SELECT {query} AS n FROM t"""
        for layout in LAYOUTS:
            assert len(changes(run_sql(tmp_path, script, *layout, stdin=lines, status=1).stdout)) == rows


def test_rows_of_an_input_whose_watermark_is_held_back_keep_their_place(tmp_path):
    write_events(tmp_path, 2, 1500)
    done = same_everywhere(
        tmp_path,
        """SELECT b.note, b.ts FROM events a JOIN events b
           ON a.k = b.k AND a.ts BETWEEN b.ts - INTERVAL '0.050' SECOND AND b.ts + INTERVAL '0.100' SECOND
           UNION ALL SELECT note, ts FROM events""",
    )
    assert len(changes(done.stdout)) > 2 * 3000
