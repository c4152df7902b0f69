"""Random nested queries that mean the same to Silt and to SQLite. Every relation has the columns k, v and s."""

from dataclasses import dataclass


@dataclass
class Query:
    silt: str
    sqlite: str


def both(template, *parts):
    return Query(template.format(*(p.silt for p in parts)), template.format(*(p.sqlite for p in parts)))


def calc(rng, child):
    condition = rng.choice(["v > 1", "k <> 2", "s <> 'a' OR v IS NULL", "k IS NOT NULL", "k + v < 6"])
    columns = rng.choice(["k, v, s", "v % 4 AS k, k AS v, s", "k, COALESCE(v, 0) + 1 AS v, s"])
    return both(f"SELECT {columns} FROM ({{}}) t WHERE {condition}", child())


def aggregate(rng, child):
    number = rng.choice(
        ["SUM(v)", "COUNT(*)", "COUNT(DISTINCT v)", "MIN(v)", "MAX(v)", "COUNT(*) FILTER (WHERE v > 1)"]
    )
    value = f"CAST({number} % 7 AS INT) AS v"
    template = rng.choice(
        [
            f"SELECT k, {value}, MAX(s) AS s FROM ({{}}) t GROUP BY k",
            f"SELECT k, {value}, s FROM ({{}}) t GROUP BY k, s",
            f"SELECT MIN(k) AS k, {value}, s FROM ({{}}) t GROUP BY s HAVING COUNT(*) > 1",
            # On a stream, an aggregate of no rows has no row.
            f"SELECT MAX(k) AS k, {value}, MIN(s) AS s FROM ({{}}) t HAVING COUNT(*) > 0",
            "SELECT DISTINCT k, v, s FROM ({}) t",
        ]
    )
    return both(template, child())


def join(rng, child):
    kind = rng.choice(["INNER", "LEFT", "RIGHT", "FULL"])
    condition = rng.choice(
        [
            "l.k = r.k",
            "l.k = r.k AND l.s = r.s",
            "l.k = r.v AND l.v < r.k",
            "l.k IS NOT DISTINCT FROM r.k AND r.v > 0",
            "l.k = r.k AND l.v <> 2",
            "l.k > r.k AND l.s = 'a'",
        ]
    )
    columns = rng.choice(["l.k, r.v, l.s", "r.k, l.v, r.s", "COALESCE(l.k, r.k) AS k, l.v - r.v AS v, r.s"])
    return both(f"SELECT {columns} FROM ({{}}) l {kind} JOIN ({{}}) r ON {condition}", child(), child())


def subquery(rng, child):
    template = rng.choice(
        [
            "SELECT k, v, s FROM ({}) l WHERE k IN (SELECT v FROM ({}) r)",
            "SELECT k, v, s FROM ({}) l WHERE k NOT IN (SELECT k FROM ({}) r WHERE v > 2)",
            "SELECT k, v, s FROM ({}) l WHERE EXISTS (SELECT 1 FROM ({}) r WHERE r.k = l.k AND r.v > l.v)",
            "SELECT k, v, s FROM ({}) l WHERE NOT EXISTS (SELECT 1 FROM ({}) r WHERE r.s = l.s AND r.k = l.k)",
            "SELECT k, v, s FROM ({}) l WHERE v >= (SELECT MAX(v) FROM ({}) r WHERE r.k = l.k)",
            "SELECT k, (SELECT CAST(COUNT(*) % 5 AS INT) FROM ({1}) r WHERE r.k = l.k) AS v, s FROM ({0}) l",
        ]
    )
    return both(template, child(), child())


def top_n(rng, child):
    # Rows that tie are equal, so it does not matter which is chosen.
    order = rng.choice(["v DESC, s, k", "s, v, k DESC", "k, v DESC, s DESC"])
    if rng.random() < 0.2:
        return both(f"SELECT k, v, s FROM ({{}}) t ORDER BY {order} LIMIT 3 OFFSET {rng.randrange(2)}", child())
    partition = rng.choice(["PARTITION BY k", "PARTITION BY s", ""])
    function = rng.choice(["ROW_NUMBER", "ROW_NUMBER", "RANK", "DENSE_RANK"])
    columns = rng.choice(["k, v, s", "k, CAST(n AS INT) AS v, s"])
    limit = rng.choice(["n = 1", "n <= 2", "n BETWEEN 2 AND 3"])
    ranked = f"SELECT k, v, s, {function}() OVER ({partition} ORDER BY {order}) AS n FROM ({{}}) t"
    return both(f"SELECT {columns} FROM ({ranked}) t WHERE {limit}", child())


def running_total(rng, child):
    number = rng.choice(["SUM(v)", "COUNT(*)", "MAX(v)"])
    total = f"CAST({number} OVER (PARTITION BY s ORDER BY k) % 7 AS INT)"
    return both(f"SELECT k, {total} AS v, s FROM ({{}}) t", child())


def set_operation(rng, child):
    operation = rng.choice(["UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL"])
    left, right = child(), child()
    query = both(f"SELECT k, v, s FROM ({{}}) l {operation} SELECT k, v, s FROM ({{}}) r", left, right)
    if operation in ("INTERSECT ALL", "EXCEPT ALL"):  # SQLite lacks these, so equal rows are told apart by a number.
        numbered = "SELECT k, v, s, ROW_NUMBER() OVER (PARTITION BY k, v, s) FROM ({})"
        sides = f"{numbered.format(left.sqlite)} {operation.split()[0]} {numbered.format(right.sqlite)}"
        query.sqlite = f"SELECT k, v, s FROM ({sides})"
    return query


MAKERS = [calc, aggregate, aggregate, join, join, subquery, top_n, running_total, set_operation]


def side_of_changes(rng):
    return both(f"SELECT k, v, s FROM changes WHERE side = {rng.randrange(3)}")


def random_query(rng, depth, leaf=side_of_changes, makers=MAKERS):
    if depth == 0:
        return leaf(rng)
    make = rng.choice(makers)
    return make(rng, lambda: random_query(rng, rng.randrange(max(0, depth - 2), depth), leaf, makers))
