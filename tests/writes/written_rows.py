"""Runs scripts that write stored tables, and reads their results."""

import json


def results(silt, sql, *options):
    """The rows of each result of a script that must succeed, as tuples."""
    tables = []
    for line in silt.output(sql, "--output", "jsonl", *options).splitlines():
        record = json.loads(line)
        if "columns" in record:
            tables.append([])
        else:
            assert record["op"] == "+I"
            tables[-1].append(tuple(record["row"].values()))
    return tables


def rows(silt, sql, *options):
    return results(silt, sql, *options)[-1]


def failure(silt, sql, *options):
    """The error of a script that must fail before it prints a row."""
    done = silt.run(sql, "--output", "changelog", *options)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def numbers(name, count):
    """Defines a table whose column n counts from 1."""
    return f"""CREATE TEMPORARY TABLE {name} (n BIGINT) WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence',
        'fields.n.start' = '1', 'fields.n.end' = '{count}', 'number-of-rows' = '{count}',
        'rows-per-second' = '1000000000');"""
