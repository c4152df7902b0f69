"""Random queries over time, for views over stored tables. To SQLite a time is a count of seconds from ORIGIN.

They read the tables t0, t1 and t2 (id, k, v, s, t), rates (id, k, v, s, valid_from, valid_to), and in SQLite
t1_history, which has the versions of t1 with row_start and row_end.
"""

from random_queries import Query

ORIGIN = "TIMESTAMP '2021-01-01 00:00:00'"


def seconds(time):
    return f"TIMESTAMPDIFF(SECOND, {ORIGIN}, {time})"


def timed(rng, child):
    """Rows with the time t, which is a table's own or is computed."""
    if rng.random() < 0.6:
        rows = f"SELECT k, v, s, t FROM t{rng.randrange(3)}"
        return Query(rows, rows)
    rows, offset = child(), "ABS(COALESCE(v, 1) * 7 + COALESCE(k, 2) * 3) % 40"
    return Query(
        f"SELECT k, v, s, TIMESTAMPADD(SECOND, {offset}, {ORIGIN}) AS t FROM ({rows.silt}) t",
        f"SELECT k, v, s, {offset} AS t FROM ({rows.sqlite}) t",
    )


def interval(count):
    return f"INTERVAL '{count}' SECOND"


def windowed(rng, rows, kind):
    """The rows with window_start and window_end."""
    source = f"({rows.silt})"
    if kind == "SESSION":
        gap = rng.choice([3, 6])
        # Rows that are exactly a gap apart are in one session.
        starts = f"t - LAG(t) OVER (PARTITION BY k ORDER BY t) > {gap}"
        marked = f"SELECT *, COALESCE({starts}, 1) AS starts FROM ({rows.sqlite})"
        numbered = f"SELECT *, SUM(starts) OVER (PARTITION BY k ORDER BY t) AS n FROM ({marked})"
        session = "OVER (PARTITION BY k, n)"
        return Query(
            f"TABLE(SESSION({source} PARTITION BY k, DESCRIPTOR(t), {interval(gap)}))",
            f"(SELECT *, MIN(t) {session} AS window_start, MAX(t) {session} + {gap} AS window_end FROM ({numbered}))",
        )
    arguments, start, end, condition = {
        "TUMBLE": (interval(10), "t / 10 * 10", "t / 10 * 10 + 10", "n = 0"),
        "HOP": (f"{interval(5)}, {interval(15)}", "(t / 5 - n) * 5", "(t / 5 - n) * 5 + 15", "n < 3"),
        "CUMULATE": (f"{interval(5)}, {interval(20)}", "t / 20 * 20", "t / 20 * 20 + n * 5 + 5", "t % 20 < n * 5 + 5"),
    }[kind]
    steps = "SELECT column1 AS n FROM (VALUES (0), (1), (2), (3))"
    return Query(
        f"TABLE({kind}({source}, DESCRIPTOR(t), {arguments}))",
        f"(SELECT *, {start} AS window_start, {end} AS window_end FROM ({rows.sqlite}), ({steps}) WHERE {condition})",
    )


def window(rng, child):
    rows = windowed(rng, timed(rng, child), rng.choice(["TUMBLE", "HOP", "CUMULATE", "SESSION"]))
    number = rng.choice(["SUM(v)", "COUNT(*)", "MIN(v)", "COUNT(DISTINCT v)"])
    ranked = "ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY v DESC, k, s) AS place"
    template = rng.choice(
        [
            f"SELECT k, CAST(({number} + {{end}}) % 7 AS INT) AS v, MAX(s) AS s FROM {{rows}} "
            "GROUP BY k, window_start, window_end",
            "SELECT k, CAST((v + {end}) % 7 AS INT) AS v, s FROM {rows}",
            f"SELECT k, v, s FROM (SELECT k, v, s, {ranked} FROM {{rows}}) t WHERE place <= 2",
        ]
    )
    return Query(
        template.format(rows=rows.silt, end=seconds("window_end")), template.format(rows=rows.sqlite, end="window_end")
    )


def over_time(rng, child):
    rows, number = timed(rng, child), rng.choice(["SUM(v)", "COUNT(*)", "MAX(v)"])
    template = f"SELECT k, CAST({number} OVER (PARTITION BY k ORDER BY t RANGE BETWEEN {{}} PRECEDING AND CURRENT ROW)"
    template += " % 7 AS INT) AS v, s FROM ({}) t"
    return Query(template.format(interval(8), rows.silt), template.format(8, rows.sqlite))


def interval_join(rng, child):
    left, right, kind = timed(rng, child), timed(rng, child), rng.choice(["INNER", "LEFT", "FULL"])
    template = f"SELECT l.k, r.v, l.s FROM ({{}}) l {kind} JOIN ({{}}) r "
    template += "ON l.k = r.k AND r.t BETWEEN l.t - {} AND l.t + {}"
    return Query(
        template.format(left.silt, right.silt, interval(9), interval(4)),
        template.format(left.sqlite, right.sqlite, 9, 4),
    )


def temporal_join(rng, child):
    left, kind = timed(rng, child), rng.choice(["INNER", "LEFT"])
    condition = rng.choice(["r.k = l.k", "r.k = l.k AND r.v > 0"])
    template = f"SELECT l.k, l.v + r.v AS v, r.s FROM ({{}}) l {kind} JOIN {{}} AS r ON {condition} {{}}"
    silt, sqlite, start, end = rng.choice(
        [
            ("rates FOR VALID_TIME AS OF l.t", "rates", "valid_from", "valid_to"),
            ("t1 FOR SYSTEM_TIME AS OF l.t", "t1_history", "row_start", "row_end"),
        ]
    )
    return Query(
        template.format(left.silt, silt, ""),
        template.format(left.sqlite, sqlite, f"AND r.{start} <= l.t AND l.t < r.{end}"),
    )


TIMED_MAKERS = [window, window, over_time, interval_join, temporal_join, temporal_join]
