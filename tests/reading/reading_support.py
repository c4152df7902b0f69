"""What the tests of reading stored tables share."""

import json

OPEN_END = "9999-12-31 23:59:59.999999"
IN_UTC = "SET 'table.local-time-zone' = 'UTC';"


def results(silt, sql, *options):
    """The rows of each result, as tuples. All must be inserts."""
    found = []
    done = silt.command("run", "--output", "jsonl", *options, "-", stdin=IN_UTC + sql)
    assert (done.returncode, done.stderr) == (0, "")
    for line in done.stdout.splitlines():
        record = json.loads(line)
        if "columns" in record:
            found.append([])
        else:
            assert record["op"] == "+I"
            found[-1].append(tuple(record["row"].values()))
    return found


def rows(silt, sql, *options):
    return results(silt, sql, *options)[-1]


def failure(silt, sql):
    done = silt.run(IN_UTC + sql)
    assert done.returncode == 1, done.stdout
    return done.stderr


def literal(value):
    if value is None:
        return "NULL"
    return f"'{value}'" if isinstance(value, str) else str(value)


def values(table):
    return ", ".join("(" + ", ".join(map(literal, row)) + ")" for row in table)


def unordered(table):
    return sorted(table, key=repr)


def check_all(silt, script, cases, *options):
    """`cases` has a query and its rows, in any order."""
    found = results(silt, script + "".join(f"{query};\n" for query, _ in cases), *options)
    assert len(found) == len(cases)
    for (query, expected), actual in zip(cases, found, strict=True):
        assert unordered(actual) == unordered(expected), query
