"""The temporal join against a model that reads one row at a time, from the file with the least watermark."""

import bisect
import heapq
import json
import random
import re
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pytest
from layouts import LAYOUTS, changes, run_sql

START = datetime(2026, 10, 3)
DELAY_MS = 50
NO_WATERMARK = float("-inf")


def stamp(ms):
    return (START + timedelta(milliseconds=ms)).isoformat(" ", "milliseconds")


def drifting_times(rng, count, span_ms):
    """Mostly within the watermark's delay, and now and then well behind it."""
    for index in range(count):
        lag = rng.randrange(400) if rng.random() < 0.03 else rng.randrange(DELAY_MS)
        yield index * span_ms // count - lag


def currency(rng):
    number = int(rng.paretovariate(0.7)) % 300
    return f"c{number}" if number % 2 else f"a currency with a long name {number}"


def write_files(folder, files, line_of):
    folder.mkdir()
    for number, rows in enumerate(files):
        (folder / f"part-{number}").write_text("".join(line_of(row) + "\n" for row in rows))


def debezium_line(row):
    ms, key, rate = row
    image = {"currency": key, "rate": rate, "ts": stamp(ms)}
    return json.dumps({"op": "d", "before": image} if rate is None else {"op": "u", "before": None, "after": image})


def reading_order(tables):
    """Yields (watermark before the row, table, row)."""

    def labelled(table, number, rows):
        watermark = NO_WATERMARK
        for index, row in enumerate(rows):
            yield watermark, table, number, index, row
            watermark = max(watermark, row[0] - DELAY_MS)

    files = [labelled(table, number, rows) for table in tables for number, rows in enumerate(tables[table])]
    for watermark, table, _, _, row in heapq.merge(*files):
        yield watermark, table, row


def model(probe_table, orders, rates):
    """Each order's rate, by id."""
    times, values = defaultdict(list), {}
    waiting, joined = [], {}

    def release(up_to):
        while waiting and waiting[0][0] <= up_to:
            ms, key, order_id = heapq.heappop(waiting)
            earlier = bisect.bisect_right(times[key], ms)
            joined[order_id] = values[key, times[key][earlier - 1]] if earlier else None

    # A version of the watermark's own millisecond is still in time, so such versions are known beforehand.
    rows = list(reading_order({probe_table: orders, "rates": rates}))
    rows.sort(key=lambda item: (item[0], not is_in_time(*item)))
    for watermark, table, row in rows:
        release(watermark - 1 if is_in_time(watermark, table, row) else watermark)
        if table == probe_table:
            heapq.heappush(waiting, row)
            release(watermark)
            continue
        ms, key, rate = row
        ms = max(ms, watermark) if rate is None else ms
        if (key, ms) not in values:
            bisect.insort(times[key], ms)
        values[key, ms] = rate
    release(float("inf"))
    return joined


def is_in_time(watermark, table, row):
    return table == "rates" and (row[0] >= watermark or row[2] is None)


def tables_sql(probe_table):
    watermark = f"WATERMARK FOR ts AS ts - INTERVAL '0.{DELAY_MS:03}' SECOND"
    return f"""
        CREATE TABLE {probe_table} (id INT, currency STRING, ts TIMESTAMP(3), {watermark})
        WITH ('connector' = 'filesystem', 'path' = 'orders', 'format' = 'csv');
        CREATE TABLE rates (currency STRING, rate INT, ts TIMESTAMP(3), {watermark},
                            PRIMARY KEY (currency) NOT ENFORCED)
        WITH ('connector' = 'filesystem', 'path' = 'rates', 'format' = 'debezium-json');
    """


@pytest.mark.parametrize(("seed", "rows_per_file"), [(1, 300), (2, 3000), (3, 50_000), (4, 50_000)])
def test_late_rows_and_deletes_join_as_if_read_one_by_one(tmp_path, seed, rows_per_file):
    rng = random.Random(seed)
    probe_table = "orders" if seed % 2 else "sales"  # Before and after "rates", which breaks ties.
    span_ms = rows_per_file // 2
    orders = [
        [(ms, currency(rng), part * rows_per_file + i) for i, ms in enumerate(drifting_times(rng, rows_per_file, span))]
        for part, span in enumerate([span_ms, span_ms, span_ms // 2])
    ]
    rates = [
        [
            (ms, currency(rng), None if rng.random() < 0.1 else rng.randrange(1000))
            for ms in drifting_times(rng, rows_per_file // 4, span_ms)
        ]
        for _ in range(2)
    ]
    write_files(tmp_path / "orders", orders, lambda row: f"{row[2]},{row[1]},{stamp(row[0])}")
    write_files(tmp_path / "rates", rates, debezium_line)
    script = f"""{tables_sql(probe_table)}
        SELECT o.id, r.rate FROM {probe_table} o
        LEFT JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r ON o.currency = r.currency AND r.rate % 7 <> o.id % 7"""

    expected = {
        order_id: rate if rate is not None and rate % 7 != order_id % 7 else None
        for order_id, rate in model(probe_table, orders, rates).items()
    }
    outputs = [run_sql(tmp_path, script, *layout) for layout in LAYOUTS]
    assert Counter(changes(outputs[0].stdout)) == Counter(("+I", row) for row in expected.items())
    assert len({output.stdout for output in outputs}) == 1
    assert all('late rows of table "rates"' in output.stderr for output in outputs)


SMALL_TABLES = """
    CREATE TABLE orders (id INT, currency STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
    WITH ('connector' = 'filesystem', 'path' = 'orders', 'format' = '{orders_format}');
    CREATE TABLE rates (currency STRING, rate INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts,
                        PRIMARY KEY (currency) NOT ENFORCED)
    WITH ('connector' = 'filesystem', 'path' = 'rates', 'format' = 'csv');
    SELECT o.id, r.rate FROM orders o LEFT JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r ON o.currency = r.currency
"""


def join_small(tmp_path, orders, rates, orders_format="csv", settings=""):
    (tmp_path / "orders").write_text("\n".join(orders))
    (tmp_path / "rates").write_text("\n".join(rates))
    return run_sql(tmp_path, settings + SMALL_TABLES.format(orders_format=orders_format))


def test_rates_published_together_all_apply_from_that_time(tmp_path):
    orders = ["1,EUR,2026-10-02", "2,USD,2026-10-02", "3,USD,2026-10-03"]
    rates = ["EUR,1,2026-10-01", "USD,2,2026-10-01", "EUR,3,2026-10-02", "USD,4,2026-10-02"]
    done = join_small(tmp_path, orders, rates)
    assert changes(done.stdout) == [("+I", (1, 3)), ("+I", (2, 4)), ("+I", (3, 4))]
    assert done.stderr == ""


def test_a_retraction_takes_back_the_rate_that_was_joined(tmp_path):
    def event(op, order_id, day):
        image = {"id": order_id, "currency": "EUR", "ts": f"2026-10-{day} 00:00:00"}
        return json.dumps({"op": op, "before" if op == "d" else "after": image})

    orders = [event("c", 1, "03"), event("c", 2, "09"), event("d", 1, "03")]
    rates = ["EUR,1,2026-10-01", "EUR,3,2026-10-05", "EUR,2,2026-10-02"]
    done = join_small(tmp_path, orders, rates, "debezium-json")
    assert changes(done.stdout) == [("+I", (1, 1)), ("+I", (2, 3)), ("-D", (1, 1))]


def test_beyond_the_horizon_a_row_is_joined_only_if_its_version_is_still_kept(tmp_path):
    orders = ["1,EUR,2026-10-30", "2,EUR,2026-10-02", "3,USD,2026-10-02", "4,EUR,2026-10-06"]
    rates = ["EUR,1,2026-10-01", "USD,2,2026-10-01", "EUR,3,2026-10-05"]
    done = join_small(tmp_path, orders, rates)
    assert changes(done.stdout) == [("+I", (1, 3)), ("+I", (3, 2)), ("+I", (4, 3))]
    assert "silt.late-rows.horizon: 1 in total" in done.stderr

    done = join_small(tmp_path, orders, rates, settings="SET 'silt.late-rows.horizon' = '60 d';")
    assert ("+I", (2, 1)) in changes(done.stdout)


def test_orders_from_a_pipe_meet_all_of_a_file_s_versions_of_their_time(tmp_path):
    days = range(1, 29)
    (tmp_path / "rates").write_text("".join(f"c{c},{day},2026-10-{day}\n" for day in days for c in range(30)))
    orders = "".join(f"{day},c{c},2026-10-{day}\n" for day in days for c in range(30))
    script = SMALL_TABLES.format(orders_format="csv").replace("'path' = 'orders'", "'path' = '-'")
    for layout in LAYOUTS:
        done = run_sql(tmp_path, script, *layout, stdin=orders)
        assert [row for _, row in changes(done.stdout)] == [(day, day) for day in days for _ in range(30)]
        assert done.stderr == ""


def test_in_batch_mode_no_version_is_late(tmp_path):
    rates = ["EUR,1,2026-10-01", "EUR,3,2026-10-05", "EUR,2,2026-10-02"]
    orders = ["1,EUR,2026-10-03", "2,EUR,2026-10-09"]
    done = join_small(tmp_path, orders, rates, settings="SET 'execution.runtime-mode' = 'batch';")
    assert (changes(done.stdout), done.stderr) == ([("+I", (1, 2)), ("+I", (2, 3))], "")


def test_keys_that_were_deleted_before_the_horizon_take_no_state(tmp_path):
    rates = [(ms, f"c{ms // 2}", None if ms % 2 else 1) for ms in range(40_000)]
    write_files(tmp_path / "rates", [rates], debezium_line)
    write_files(tmp_path / "orders", [[]], str)
    script = f"""{tables_sql("orders")} SET 'silt.late-rows.horizon' = '1 s';
        EXPLAIN ANALYZE SELECT r.rate
        FROM orders o JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r ON o.currency = r.currency"""
    plan = run_sql(tmp_path, script, "--threads", "1", "--batch-size", "32").stdout
    assert int(re.search(r"TemporalJoin.*state=(\d+) KB", plan).group(1)) < 400
