"""The json, debezium-json and canal-json formats, through the silt command."""

import json
import random

import pytest

IGNORE = {"ignore-parse-errors": "true"}


class Outcome:
    def __init__(self, process):
        self.status = process.returncode
        self.stderr = process.stderr
        self.lines = [json.loads(line) for line in process.stdout.split("\n")[1:-1]]

    @property
    def changes(self):
        assert self.status == 0, self.stderr
        return [(line["op"], *line["row"].values()) for line in self.lines]

    @property
    def rows(self):
        return [change[1:] for change in self.changes]

    def assert_fails(self, *phrases):
        assert self.status == 1, self.stderr
        for phrase in phrases:
            assert phrase in self.stderr


@pytest.fixture
def read(silt):
    """Runs a query on a table whose file holds `data`: bytes, text, or a list of records."""

    def run(columns, data, form="json", options=None, query="SELECT * FROM t", zone="UTC"):
        if isinstance(data, list):
            data = "".join(json.dumps(record) + "\n" for record in data)
        (silt.folder / "data.json").write_bytes(data.encode() if isinstance(data, str) else data)
        extra = "".join(f", '{form}.{key}' = '{value}'" for key, value in (options or {}).items())
        script = (
            f"SET 'table.local-time-zone' = '{zone}';"
            f"CREATE TABLE t ({columns}) WITH ('connector' = 'filesystem', 'path' = 'data.json', "
            f"'format' = '{form}'{extra}); {query};"
        )
        return Outcome(silt.run(script, "--output", "jsonl"))

    return run


@pytest.mark.parametrize(
    "text",
    [
        '{"a":1}\n{"a":2}',
        '{"a":1}\r\n\r\n  \r\n{"a":2}\r\n',
        '\ufeff{"a":1}\n\ufeff{"a":2}\n',
        '{"a":1}\r{"a":2}\r',
        '[{"a":1}, {"a":2}]\n[]\n',
        '{"a":7,"a":1}\n{"A":7,"\\u0061":2}\n',
    ],
)
def test_ways_to_save_the_same_rows(read, text):
    assert read("a INT", text).rows == [(1,), (2,)]


@pytest.mark.parametrize("value", [{"a": 1}, [{"a": 1}, {"a": 2}]])
def test_pretty_printing_is_named_as_the_cause(read, value):
    read("a INT", json.dumps(value, indent=2)).assert_fails("data.json", "pretty-printed", "jq -c")


@pytest.mark.parametrize(
    ("column", "text", "value"),
    [
        ("INT", "5.0", 5),
        ("INT", "1e3", 1000),
        ("BIGINT", '" -9223372036854775808 "', -(2**63)),
        ("DOUBLE", "NaN", "NaN"),
        ("DECIMAL(4, 2)", "1.005", 1.01),
        ("STRING", '""', ""),
        ("STRING", '"null"', "null"),
        ("STRING", "1.50", "1.50"),
        ("STRING", '"\\ud83d\\ude00\\n\\u00e9\t"', "😀\né\t"),
        ("STRING", '{ "a b" : [1, "\\u4e0a"] }', '{"a b":[1,"上"]}'),
        ("VARCHAR(2)", '"上限"', "上限"),
        ("BYTES", '"AP8"', "AP8="),
        ("DATE", '"2026/10/03"', "2026-10-03"),
        ("TIMESTAMP(3)", '"2026-10-03T10:02:00.25+02:00"', "2026-10-03 08:02:00.25"),
        ("ARRAY<ARRAY<INT>>", '[[1, "2"], null, []]', [[1, 2], None, []]),
        ("ROW<a INT, b ROW<c STRING>>", '{"x": 1, "b": {"c": "d\\"e"}}', {"a": None, "b": {"c": 'd"e'}}),
        ("MAP<STRING, INT>", '{"a": 1, "b": null, "a": 3}', {"a": 3, "b": None}),
        ("MULTISET<STRING>", '{"a": 2}', {"a": 2}),
    ],
)
def test_values(read, column, text, value):
    assert read(f"v {column}", f'{{"v":{text}}}\n' * 9).rows == [(value,)] * 9


def test_an_instant_without_an_offset_is_in_the_session_zone(read):
    times = ["2026-10-03 08:00:00", "2026-10-03 00:00:00Z", "2026-10-03T02:00:00+02:00"]
    outcome = read("v TIMESTAMP_LTZ(3)", [{"v": time} for time in times], zone="Asia/Shanghai")
    assert outcome.rows == [("2026-10-03 00:00:00Z",)] * 3


@pytest.mark.parametrize(
    ("column", "text", "phrase"),
    [
        ("INT", b"5.5", "5.5 is not a valid INT"),
        ("TINYINT", b"128", "128 is out of range"),
        ("INT", b'""', '"" is not a valid INT'),
        ("INT", b"[1]", "[1] is not a valid INT"),
        ("INT NOT NULL", b"null", "NOT NULL"),
        ("VARCHAR(2)", b'"abc"', '"abc" is too long'),
        ("STRING", b'"caf\xe9"', '"caf\\xe9" is not valid UTF-8'),
        ("STRING", b'"\\ud83d"', "surrogate"),
        ("BYTES", b'"a!"', "base64"),
        ("DATE", b'"03/10/2026"', "ambiguous"),
        ("TIMESTAMP(3)", b"1791014400000", "TO_TIMESTAMP_LTZ"),
        ("ROW<a ARRAY<INT>>", b'{"a":[1,"x"]}', '"v.a[]": "x"'),
        ("INT", b'"\x1b' + b"x" * 5000 + b'"', '"\\x1bxxx'),
    ],
)
def test_a_bad_value_is_named(read, column, text, phrase):
    outcome = read(f"v {column}", b'\n\n{"v":' + text + b"}\n")
    outcome.assert_fails("data.json", "line 3", 'column "v', phrase)
    assert len(outcome.stderr) < 600


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        (b'{"a":01}', "leading zero"),
        (b'{"a":1,}', "expected a key"),
        (b'{"a":1,"unused":[1 2]}', "expected ',' or ']'"),
        (b'{"a":1} x', "expected a value"),
        (b'{"a":1', "ends before"),
        (b"7", "must be a JSON object"),
        (b'{"gr\xf6\xdfe":1}', "not valid UTF-8"),
        (b'{"a":' + b"[" * 9999, "256 deep"),
    ],
)
def test_a_bad_line_is_named(read, line, phrase):
    read("a INT", b'{"a":1}\n' * 20 + line + b'\n{"a":2}\n').assert_fails("line 21", phrase)


def test_only_values_that_the_query_uses_are_checked(read):
    records = [{"id": 1, "a": "bad", "b": "bad"}, {"id": 2, "a": 5, "b": "bad"}]
    assert read("id INT, a INT, b INT", records, query="SELECT a FROM t WHERE id = 2").rows == [(5,)]


def test_ignored_errors_are_counted(read):
    text = '{"id":1,"a":["x",2]}\noops\n{"id":"x","a":[]}\n{"a":[]}\n{"id":5,"a":7}\n'
    outcome = read("id INT NOT NULL, a ARRAY<INT>", text, options=IGNORE)
    assert outcome.rows == [(1, [None, 2]), (5, None)]
    assert "5" in outcome.stderr.splitlines()[-1]
    assert read("id INT NOT NULL, a STRING", text, options=IGNORE, query="SELECT a FROM t").rows == [
        ('["x",2]',),
        ("7",),
    ]


def test_fail_on_missing_field(read):
    strict = {"fail-on-missing-field": "true"}
    assert read("a INT, b INT", [{"a": 1, "b": None}], options=strict).rows == [(1, None)]
    read("a INT, b INT", [{"a": 1}], options=strict, query="SELECT a FROM t").assert_fails('"b" is missing')
    read("a INT", [], options=strict | IGNORE).assert_fails("cannot both be true")


def test_a_large_file_of_mixed_shapes_reads_as_python_reads_it(read):
    chance = random.Random(1)
    names = ["id", "text", "tags", "flag"]
    records = []
    for number in range(30_000):
        text = "".join(chance.choices('abcdefgh ,}"\\é😀\n', k=chance.randrange(40)))
        fields = list(zip(names, [number - 99, text, [number] * (number % 3), number % 2 == 0], strict=True))
        if chance.random() < 0.1:
            fields = chance.sample(fields, chance.randrange(5))
        records.append(dict(fields))
    text = "".join(json.dumps(record, ensure_ascii=chance.random() < 0.5) + "\n" for record in records)
    rows = read("id INT, text STRING, tags ARRAY<INT>, flag BOOLEAN", text).rows
    assert rows == [tuple(record.get(name) for name in names) for record in records]


def event(op, before=None, after=None):
    return {"before": before, "after": after, "op": op}


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("option", ["false", "true"])
def test_debezium_with_and_without_a_schema(read, wrapped, option):
    events = [event("r", after={"id": 1}), event("u", {"id": 1}, {"id": 2}), event("d", {"id": 2}), None]
    if wrapped:
        events = [{"schema": {"fields": []}, "payload": payload} for payload in events]
    changes = read("id INT", events, "debezium-json", {"schema-include": option}).changes
    assert changes == [("+I", 1), ("-U", 1), ("+U", 2), ("-D", 2)]


def test_debezium_with_a_key_needs_no_old_rows(read):
    events = [event("c", after={"id": 1, "name": "a"}), event("u", after={"id": 1, "name": "b"}), event("d", {"id": 1})]
    changes = read("id INT, name STRING NOT NULL, PRIMARY KEY (id) NOT ENFORCED", events, "debezium-json").changes
    assert changes == [("+I", 1, "a"), ("-U", 1, "a"), ("+U", 1, "b"), ("-D", 1, "b")]


@pytest.mark.parametrize(
    ("message", "phrase"),
    [
        (event("u", after={"id": 1}), "PRIMARY KEY"),
        (event("d"), '"before" is null'),
        (event("c"), '"after" is null'),
        (event("t"), "truncate"),
        (event("x"), "not a known change"),
        ({"id": 1}, "'format' = 'json'"),
    ],
)
def test_debezium_skips_nothing_in_silence(read, message, phrase):
    read("id INT", [message], "debezium-json").assert_fails("line 1", phrase)
    outcome = read("id INT", [message], "debezium-json", IGNORE)
    assert outcome.changes == []
    assert "skipped" in outcome.stderr


def test_canal_rebuilds_old_rows_and_skips_ddl(read):
    messages = [
        {"data": [{"id": "1", "name": None}, {"id": "2", "name": "b"}], "type": "INSERT"},
        {"data": None, "isDdl": True, "type": "ALTER"},
        {
            "data": [{"id": "1", "name": "a"}, {"id": "3", "name": "b"}],
            "old": [{"name": None}, {"id": "2"}],
            "type": "UPDATE",
        },
    ]
    changes = read("id INT, name STRING", messages, "canal-json").changes
    assert changes == [("+I", 1, None), ("+I", 2, "b"), ("-U", 1, None), ("+U", 1, "a"), ("-U", 2, "b"), ("+U", 3, "b")]


def test_canal_patterns_match_whole_names(read):
    tables = ["a", "ab", "abc", "xa"]
    messages = [{"data": [{"name": table}], "table": table, "type": "INSERT"} for table in tables]
    assert read("name STRING", messages, "canal-json", {"table.include": "a|ab"}).rows == [("a",), ("ab",)]
    read("name STRING", messages, "canal-json", {"table.include": "("}).assert_fails("regular expression")


@pytest.mark.parametrize(
    ("message", "phrase"),
    [
        ({"data": None, "isDdl": True, "type": "TRUNCATE"}, "truncate"),
        ({"data": [], "type": "MERGE"}, "not a known change"),
        ({"data": [{"id": 1}], "type": "UPDATE"}, "PRIMARY KEY"),
        ({"data": [{"id": 1}], "old": [], "type": "UPDATE"}, "fewer rows"),
    ],
)
def test_canal_refuses_what_it_cannot_apply(read, message, phrase):
    read("id INT", [message], "canal-json").assert_fails("line 1", phrase)
