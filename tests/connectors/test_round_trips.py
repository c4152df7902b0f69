"""What each format writes, and that it reads it back."""

import csv
import json
import random

import pytest
from sources import query, table

COLUMNS = "s STRING, t STRING, n BIGINT, d DECIMAL(30, 10), f DOUBLE, b BOOLEAN, day_ DATE, ts TIMESTAMP(6), y BYTES"
BITS = [*",;|\"'\\#\n\r\t é\ufeff\0", "a", "sep=;", "some longer plain text"]


def copy(folder, columns, format, options, select="SELECT * FROM t"):
    """Writes the rows of in.json to a table, and reads that."""
    sink = table("out", columns, format, **{f"{format}.{key}": value for key, value in options.items()})
    tables = table("in.json", columns, "json") + sink.replace("TABLE t", "TABLE o")
    return query(folder, tables, f"INSERT INTO o {select}; SELECT * FROM o")


def given(folder, records):
    (folder / "in.json").write_text("".join(json.dumps(record) + "\n" for record in records))


def written(folder):
    return b"".join(part.read_bytes() for part in sorted((folder / "out").iterdir()))


def random_record(chance, null_text):
    texts = {name: "".join(chance.choices(BITS, k=chance.randrange(4))) for name in "st"}
    texts["y"] = chance.choice(["", "Qf8=", "+/+/"])
    others = {
        "n": chance.randrange(-(2**63), 2**63) >> chance.randrange(64),
        "d": f"{chance.randrange(-999, 999)}e{chance.randrange(-10, 17)}",
        "f": chance.choice([chance.uniform(-1, 1) * 10 ** chance.randrange(-30, 30), "NaN", "-Infinity"]),
        "b": chance.random() < 0.5,
        "day_": f"2026-03-{chance.randrange(1, 32):02}",
        "ts": f"2026-01-02 10:00:00.{chance.choice([0, 5, 123456])}",
    }
    share = chance.choice([0, 0.3, 1])
    kept = {key: value for key, value in (texts | others).items() if chance.random() >= share}
    return kept if null_text else texts | kept


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("csv", {}),
        ("csv", {"null-literal": "\\N", "allow-comments": "true", "trim-spaces": "true"}),
        ("csv", {"field-delimiter": "-", "quote-character": "''", "escape-character": "\\"}),
        ("csv", {"disable-quote-character": "true", "escape-character": "\\", "null-literal": "NULL"}),
        ("csv", {"decimal-separator": ",", "date-format": "yyyy-dd-MM", "charset": "GB18030"}),
        ("json", {}),
        ("json", {"timestamp-format.standard": "ISO-8601", "encode.ignore-null-fields": "true"}),
        ("debezium-json", {}),
        ("canal-json", {}),
        ("maxwell-json", {"encode.decimal-as-plain-number": "true"}),
    ],
)
def test_random_rows(tmp_path, format, options):
    chance = random.Random(f"{format} {options}")
    given(tmp_path, [random_record(chance, format != "csv" or "null-literal" in options) for _ in range(3000)])
    outcome = copy(tmp_path, COLUMNS, format, options)
    assert outcome.rows == query(tmp_path, table("in.json", COLUMNS, "json")).rows
    assert outcome.messages == ""


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("a INT", [(None,), (1,), (None,)]),
        ("a STRING", [("sep=;",), ("",), (" ",), ("a",)]),
        ("a INT, b INT", [(None, None)]),
        ("a STRING, b STRING", [("x", "y"), ("B", "a"), ("", ""), ("\ufeff", "")]),
    ],
)
def test_csv_rows_that_look_like_blank_lines_or_headers(tmp_path, columns, rows):
    given(tmp_path, [dict(zip("ab", row, strict=False)) for row in rows])
    assert copy(tmp_path, columns, "csv", {}).rows == rows
    records = list(csv.reader(written(tmp_path).decode().splitlines(), strict=True))
    assert records == [["" if value is None else str(value) for value in row] for row in rows]


def test_csv_reports_null_text_that_becomes_empty(tmp_path):
    given(tmp_path, [{"a": 1}, {"a": 2, "b": ""}])
    assert "csv.null-literal" in copy(tmp_path, "a INT, b STRING", "csv", {}).messages
    assert written(tmp_path) == b'1,\n2,""\n'


@pytest.mark.parametrize(
    ("format", "options", "text"),
    [
        ("csv", {}, "1E+5,a;b c,x;\n"),
        ("csv", {"write-bigdecimal-in-scientific-notation": "false", "null-literal": "N"}, "100000.00,a;b c,x;N\n"),
        ("json", {}, '{"d":1E+5,"a":["a","b c"],"r":{"n":"x","k":null}}\n'),
        ("json", {"encode.ignore-null-fields": "true"}, '{"d":1E+5,"a":["a","b c"],"r":{"n":"x"}}\n'),
    ],
)
def test_spellings(tmp_path, format, options, text):
    given(tmp_path, [{"d": 100000, "a": ["a", "b c"], "r": {"n": "x"}}])
    outcome = copy(tmp_path, "d DECIMAL(9, 2), a ARRAY<STRING>, r ROW<n STRING, k INT>", format, options)
    assert outcome.rows == [(100000, ["a", "b c"], {"n": "x", "k": None})]
    assert written(tmp_path).decode() == text


@pytest.mark.parametrize(("mode", "expected"), [("DROP", {"k": 2}), ("LITERAL", {"none": 1, "k": 2}), ("FAIL", None)])
def test_null_keys_of_maps(tmp_path, mode, expected):
    options = {"map-null-key.mode": mode, "map-null-key.literal": "none"}
    outcome = copy(tmp_path, "m MAP<STRING, INT>", "json", options, "SELECT MAP[CAST(NULL AS STRING), 1, 'k', 2]")
    assert outcome.rows == [(expected,)] if expected else "map-null-key.mode" in outcome.error


@pytest.mark.parametrize(
    ("format", "removal"),
    [
        ("debezium-json", '{"before":{"k":"a","n":1},"after":null,"op":"d"}'),
        ("canal-json", '{"data":[{"k":"a","n":1}],"type":"DELETE"}'),
        ("maxwell-json", '{"data":{"k":"a","n":1},"type":"delete"}'),
    ],
)
def test_an_update_is_a_delete_and_an_insert(tmp_path, format, removal):
    given(tmp_path, [{"k": "a"}, {"k": "a"}])
    outcome = copy(tmp_path, "k STRING, n BIGINT", format, {}, "SELECT k, COUNT(*) FROM t GROUP BY k")
    assert outcome.rows == [("a", 1), ("a", 1), ("a", 2)]
    assert written(tmp_path).decode().splitlines()[1] == removal


@pytest.mark.parametrize(
    ("column", "options", "values", "stored"),
    [
        ("STRING", {}, ["a,b", "", " c\r"], b"a,b\n\n c\r\r\n"),
        ("STRING", {"charset": "windows-1252"}, ["é"], b"\xe9\n"),
        ("BYTES", {}, ["//4="], b"\xff\xfe\n"),
        ("SMALLINT", {}, [-2, 13], b"\xff\xfe\n\x00\r\n"),
        ("FLOAT", {"endianness": "little-endian"}, [1.5], b"\x00\x00\xc0\x3f\n"),
        ("BOOLEAN", {}, [True, False], b"\x01\n\x00\n"),
    ],
)
def test_raw(tmp_path, column, options, values, stored):
    given(tmp_path, [{"v": value} for value in values])
    assert copy(tmp_path, f"v {column}", "raw", options).rows == [(value,) for value in values]
    assert written(tmp_path) == stored


@pytest.mark.parametrize(
    ("columns", "format", "options", "value", "words"),
    [
        ("v STRING", "raw", {}, "a\nb", "two rows"),
        ("v STRING", "raw", {}, None, "is NULL"),
        ("v STRING, w INT", "raw", {}, "a", "one column"),
        ("v ARRAY<STRING>", "csv", {}, ["a;b"], "array-element-delimiter"),
        ("v STRING, w INT", "csv", {"disable-quote-character": "true"}, "a,b", "needs quotes"),
        ("v STRING", "csv", {"charset": "windows-1252"}, "错", "lacks"),
        ("v STRING", "csv", {"charset": "UTF-16"}, "a", "not written"),
    ],
)
def test_what_cannot_be_read_back_is_refused(tmp_path, columns, format, options, value, words):
    given(tmp_path, [{"v": value}])
    assert words in copy(tmp_path, columns, format, options).error


@pytest.mark.parametrize(
    ("format", "message", "metadata"),
    [
        (
            "debezium-json",
            {"schema": {"a": 1}, "payload": {"op": "c", "after": {"id": 1}, "ts_ms": 1500, "source": {"db": "d"}}},
            [
                ("schema", "STRING", '{"a":1}'),
                ("ingestion-timestamp", "TIMESTAMP_LTZ(3)", "1970-01-01 00:00:01.5Z"),
                ("source.database", "STRING", "d"),
                ("source.table", "STRING", None),
                ("source.properties", "MAP<STRING, STRING>", {"db": "d"}),
            ],
        ),
        (
            "canal-json",
            {"type": "INSERT", "data": [{"id": 1}], "table": "t", "pkNames": ["id"], "sqlType": {"id": 4}},
            [
                ("table", "STRING", "t"),
                ("pk-names", "ARRAY<STRING>", ["id"]),
                ("sql-type", "MAP<STRING, INT>", {"id": 4}),
            ],
        ),
        (
            "maxwell-json",
            {"type": "bootstrap-insert", "data": {"id": 1}, "ts": 2},
            [("ingestion-timestamp", "TIMESTAMP_LTZ(3)", "1970-01-01 00:00:02Z"), ("file.name", "STRING", "in.json")],
        ),
    ],
)
def test_metadata_of_change_messages(tmp_path, format, message, metadata):
    given(tmp_path, [message] * 3)
    columns = "id INT" + "".join(f", `{key}` {kind} METADATA VIRTUAL" for key, kind, _ in metadata)
    assert query(tmp_path, table("in.json", columns, format)).rows == [(1, *(value for *_, value in metadata))] * 3
