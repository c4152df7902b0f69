"""Queries that late rows and updates revise, and random rows for them. The batch answer is the reference."""

from streams import TEXTS, time_text

COLUMNS = "id INT, k STRING, v INT, s STRING, ts TIMESTAMP(3)"
KEYS = ["a", "a key that is too long to be inline", None]
SUMS = "COUNT(*) AS n, SUM(v) AS total, MAX(s) AS most, COUNT(DISTINCT v) AS kinds"
BOUNDS = "window_start, window_end"


def seconds(count):
    return f"INTERVAL '{count}' SECOND"


def windowed(kind, *lengths, source="t", time="ts"):
    return f"TABLE({kind}(TABLE {source}, DESCRIPTOR({time}), {', '.join(map(seconds, lengths))}))"


TUMBLE = windowed("TUMBLE", 5)
HOP = windowed("HOP", 2, 7)
CUMULATE = windowed("CUMULATE", 2, 8)
SESSION = windowed("SESSION", 2, source="t PARTITION BY k")


def totals(source, key="k, ", calls=SUMS):
    return f"SELECT {key}{BOUNDS}, {calls} FROM {source} GROUP BY {key}{BOUNDS}"


def top(source, partition, order, last):
    return f"""SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY {partition} ORDER BY {order}) AS place
               FROM {source}) WHERE place <= {last}"""


def after_windows(query, inner=TUMBLE):
    return f"""WITH w AS (SELECT k, window_time AS at, SUM(v) AS v FROM {inner} GROUP BY k, {BOUNDS}, window_time)
               {query}"""


def over(calls, frame="", order="ts, id"):
    return f"SELECT id, s, {calls} FROM t WINDOW w AS (PARTITION BY k ORDER BY {order} {frame})"


def match(pattern, define, skip="PAST LAST ROW", measures="COUNT(*) AS n, SUM(v) AS total, LAST(s) AS s"):
    return f"""SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts, id MEASURES FIRST(id) AS opener, {measures}
               AFTER MATCH SKIP {skip} PATTERN {pattern} DEFINE {define})"""


WINDOWS = {
    "tumble": totals(TUMBLE),
    "tumble-without-key": totals(TUMBLE, ""),
    "tumble-distinct": f"SELECT DISTINCT window_start, window_end, v FROM {TUMBLE}",
    "hop": totals(HOP),
    "hop-without-key": totals(HOP, ""),
    "hop-with-gaps": totals(windowed("HOP", 5, 2)),
    "hop-attached": totals(HOP, calls="MAX(TIMESTAMPDIFF(SECOND, window_start, ts)) AS lag"),
    "cumulate": totals(CUMULATE),
    "session": totals(SESSION),
    "session-without-key": totals(windowed("SESSION", 1), ""),
    "session-by-other-key": totals(SESSION, "v, "),
    "session-filtered": totals(SESSION + " WHERE v > 0"),
    "session-rows": f"SELECT id, s, {BOUNDS} FROM {SESSION}",
    "group-hop": f"""SELECT k, HOP_END(ts, {seconds(2)}, {seconds(4)}), {SUMS} FROM t
                     GROUP BY k, HOP(ts, {seconds(2)}, {seconds(4)})""",
    "group-session": f"SELECT k, SESSION_START(ts, {seconds(2)}), {SUMS} FROM t GROUP BY k, SESSION(ts, {seconds(2)})",
    "rollup": f"SELECT k, window_start, SUM(v) FROM {TUMBLE} GROUP BY {BOUNDS}, ROLLUP (k)",
    "cascade": after_windows(totals(windowed("HOP", 10, 20, source="w", time="at"), "", "SUM(v) AS v, MAX(v) AS m")),
    "cascade-of-sessions": after_windows(totals(windowed("TUMBLE", 9, source="w", time="at"), "", "SUM(v)"), SESSION),
    "sessions-of-windows": after_windows(totals(windowed("SESSION", 5, source="w", time="at"), "", "SUM(v)")),
}
RANKINGS = {
    "window-top": top(HOP, BOUNDS, "v DESC, id", 2),
    "window-first": top(TUMBLE, f"{BOUNDS}, k", "ts, id", 1),
    "top-of-totals": top(f"({totals(TUMBLE)})", BOUNDS, "n DESC, k", 2),
    "top-of-sessions": top(SESSION, f"{BOUNDS}, k", "id", 1),
    "earliest": f"SELECT k, ts FROM ({top('t', 'k', 'ts', 1)})",
    "latest": f"SELECT k, ts FROM ({top('t', 'k', 'ts DESC', 1)})",
    "page": "SELECT id, ts FROM t ORDER BY ts, id LIMIT 5 OFFSET 3",
    "offset": "SELECT id, ts FROM t ORDER BY ts, id OFFSET 3 ROWS",
    "ordered": "SELECT id, ts FROM t ORDER BY ts",
}
OVERS = {
    "running": over("SUM(v) OVER w, MAX(s) OVER w"),
    "peers": over("SUM(v) OVER w", order="ts"),
    "rows": over("SUM(v) OVER w, LISTAGG(s) OVER w", "ROWS 3 PRECEDING"),
    "range": over("COUNT(DISTINCT v) OVER w", f"RANGE {seconds(3)} PRECEDING", "ts"),
    "around": over("MIN(v) OVER w, FIRST_VALUE(s) OVER w", "ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING"),
    "neighbours": over("LAG(v, 2) OVER w, LEAD(s) OVER w"),
    "lag": over("LAG(v, 2) OVER w"),
    "ranks": over("DENSE_RANK() OVER w", order="ts"),
    "numbers": over("ROW_NUMBER() OVER w, NTILE(3) OVER w"),
    "whole": "SELECT id, MAX(v) OVER (PARTITION BY k) FROM t",
    "over-windows": after_windows("SELECT k, at, SUM(v) OVER (PARTITION BY k ORDER BY at) FROM w"),
}
MATCHES = {
    "dip": match("(a b+ c)", "b AS b.v < PREV(b.v), c AS c.v >= PREV(c.v)"),
    "overlapping": match("(a b*? c)", "a AS a.v > 1, c AS c.v < a.v - 4", "TO NEXT ROW"),
    "blocked": match("(a b* c)", "b AS b.v <> a.v, c AS c.v = a.v", "TO LAST c"),
    "gates": match("(a+ b)", "a AS v > -3, b AS v <= -3"),
    "within": match(f"(a b*? c) WITHIN {seconds(4)}", "c AS SUM(v) > 6", measures="MATCH_ROWTIME() AS at"),
}
QUERIES = {**WINDOWS, **RANKINGS, **OVERS, **MATCHES}


def random_row(rng, number, millis):
    """Times lie on a coarse grid, so that rows tie, and meet the very ends of windows."""
    return {
        "id": number,
        "k": rng.choice(KEYS),
        "v": None if rng.random() < 0.1 else rng.randint(-5, 5),
        "s": rng.choice(TEXTS),
        "ts": time_text(millis // 250 * 250 - (rng.random() < 0.2)),
    }
