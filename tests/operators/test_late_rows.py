"""With silt.late-rows = 'correct', a stream ends with the batch answer, however late its rows are."""

import random
import re

import pytest
from revisions import BOUNDS, COLUMNS, QUERIES, SESSION, TUMBLE, random_row
from streams import BATCH_MODE, MINI_BATCH, Shape, change_table, fold, run, table, time_text

CORRECT = "SET 'silt.late-rows' = 'correct';"
WATERMARKED = COLUMNS + ", WATERMARK FOR ts AS ts - INTERVAL '1' SECOND"
SHAPES = [Shape(1), Shape(4, 7), Shape(2, 1)]
every_query = pytest.mark.parametrize("name", QUERIES)


def horizon(seconds):
    return f"SET 'silt.late-rows.horizon' = '{seconds} s';"


def delayed_rows(rng, count, most_late_ms, share=0.25):
    """A share of them is that late at most, and the others are within the watermark's delay."""
    delays = [rng.randrange(most_late_ms if rng.random() < share else 700) for _ in range(count)]
    return [random_row(rng, number, 10**6 + 400 * number - delay) for number, delay in enumerate(delays)]


def recent_changes(rng, count, most_late_ms):
    live, events = [], []
    for row in delayed_rows(rng, count, most_late_ms):
        before = live.pop(-1 - rng.randrange(min(len(live), 8))) if live and rng.random() < 0.4 else None
        after = None if before and rng.random() < 0.4 else row
        live += [after] if after else []
        events.append((before, after))
    return events, live


def batch_answer(folder, rows, query):
    answer = fold(run(BATCH_MODE + table(folder, COLUMNS, rows) + query).changes)
    assert answer
    return answer


@every_query
def test_late_rows_give_the_batch_answer_and_one_changelog(tmp_path, name):
    rows = delayed_rows(random.Random(name), 250, 60_000)
    expected = batch_answer(tmp_path, rows, QUERIES[name])
    script = CORRECT + table(tmp_path, WATERMARKED, rows) + QUERIES[name]
    outcomes = [run(script, shape) for shape in SHAPES]
    for outcome in outcomes:
        assert (fold(outcome.changes), outcome.stderr) == (expected, "")
        assert outcome.changes == outcomes[0].changes


@every_query
def test_late_changes_give_the_batch_answer(tmp_path, name):
    events, live = recent_changes(random.Random(name), 250, 30_000)
    expected = batch_answer(tmp_path, live, QUERIES[name])
    script = CORRECT + change_table(tmp_path, WATERMARKED, events) + QUERIES[name]
    for settings, shape in (("", SHAPES[1]), (MINI_BATCH, SHAPES[0])):
        outcome = run(settings + script, shape)
        assert (fold(outcome.changes), outcome.stderr) == (expected, "")


@every_query
def test_rows_within_the_horizon_all_count(tmp_path, name):
    rows = delayed_rows(random.Random(name), 400, 8_000)
    expected = batch_answer(tmp_path, rows, QUERIES[name])
    for shape in SHAPES[:2]:
        outcome = run(CORRECT + horizon(12) + table(tmp_path, WATERMARKED, rows) + QUERIES[name], shape)
        assert (fold(outcome.changes), outcome.stderr) == (expected, "")


@pytest.mark.parametrize("name", ["tumble", "hop", "cumulate", "session", "session-rows", "window-top", "rows", "dip"])
def test_a_row_beyond_the_horizon_is_left_out_and_counted(tmp_path, name):
    rng = random.Random(name)
    rows = delayed_rows(rng, 300, 5_000)
    expected = batch_answer(tmp_path, rows, QUERIES[name])
    rows.insert(280, random_row(rng, 1000, 10**6 + 20_000))
    outcome = run(CORRECT + horizon(10) + table(tmp_path, WATERMARKED, rows) + QUERIES[name])
    assert fold(outcome.changes) == expected
    assert re.search(r'late rows of table "t" left out, being beyond silt.late-rows.horizon', outcome.stderr)


@pytest.mark.parametrize(
    "name", ["tumble", "hop", "cumulate", "session-without-key", "window-top", "earliest", "running", "lag", "ordered"]
)
def test_rows_on_time_give_only_inserts(tmp_path, name):
    rows = [
        row | {"ts": time_text(7 * row["id"] ** 2 - 300 * (row["id"] % 2))}
        for row in delayed_rows(random.Random(name), 200, 1)
    ]
    script = table(tmp_path, WATERMARKED, rows) + QUERIES[name]
    assert run(CORRECT + script).changes == run(script).changes


def at(*times):
    return [{"id": 0, "k": "a", "v": 1, "s": "", "ts": time_text(1000 * second)} for second in times]


def test_a_window_is_emitted_when_it_closes_and_then_revised(tmp_path):
    query = f"SELECT SECOND(window_start), COUNT(*) FROM {TUMBLE} GROUP BY {BOUNDS}"
    changes = run(CORRECT + table(tmp_path, WATERMARKED, at(1, 2, 21, 3, 11)) + query).changes
    assert changes == [("+I", (0, 2)), ("-U", (0, 2)), ("+U", (0, 3)), ("+I", (10, 1)), ("+I", (20, 1))]


def test_a_late_row_joins_two_sessions(tmp_path):
    query = f"SELECT SECOND(window_start), SECOND(window_end), COUNT(*) FROM {SESSION} GROUP BY k, {BOUNDS}"
    changes = run(CORRECT + table(tmp_path, WATERMARKED, at(1, 5, 20, 3, 2)) + query).changes
    assert changes == [
        *[("+I", (1, 3, 1)), ("+I", (5, 7, 1))],
        *[("-D", (5, 7, 1)), ("-D", (1, 3, 1)), ("+I", (1, 7, 3))],
        *[("-U", (1, 7, 3)), ("+U", (1, 7, 4)), ("+I", (20, 22, 1))],
    ]


def test_a_change_source_without_a_key_takes_back_only_what_it_gave(tmp_path):
    rows = [{"id": number} for number in range(4)]
    events = [(rows[0], None), (None, rows[0]), (rows[1], rows[2]), (rows[2], rows[3])]
    outcome = run(change_table(tmp_path, "id INT", events) + "SELECT id FROM t")
    assert outcome.changes == [("+I", (0,)), ("+I", (2,)), ("-U", (2,)), ("+U", (3,))]
    assert "retractions of rows that were never seen left out" in outcome.stderr
