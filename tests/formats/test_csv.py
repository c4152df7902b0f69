"""CSV files as people save them, read by the real binary."""

import csv
import json
import random

import pytest

SALES = "id INT, city STRING, amount DECIMAL(8, 2)"
ROWS = [[1, "Zürich", 1200.5], [2, "北京", 7]]


@pytest.fixture
def read(silt, tmp_path):
    def run(data, columns=SALES, options=None, query="SELECT * FROM t", zone="UTC", piped=False):
        (tmp_path / "t.csv").write_bytes(data.encode())
        settings = "".join(f", 'csv.{key}' = '{value}'" for key, value in (options or {}).items())
        script = (
            f"SET 'table.local-time-zone' = '{zone}'; CREATE TABLE t ({columns}) WITH ('connector' = 'filesystem', "
            f"'path' = '{'-' if piped else 't.csv'}', 'format' = 'csv'{settings}); {query};"
        )
        return silt.command("run", "--output", "jsonl", "--threads", "4", "-c", script, stdin=data if piped else "")

    return run


def rows(result):
    assert result.returncode == 0, result.stderr
    return [list(json.loads(line)["row"].values()) for line in result.stdout.splitlines()[1:]]


def assert_refused(result, *words):
    message = result.stderr
    assert result.returncode == 1, message
    for word in words:
        assert word in message


@pytest.mark.parametrize(
    "text",
    [
        "1,Zürich,1200.50\r2,北京,7\r",
        "1,Zürich,1200.50\r\r\n2,北京,7\r\r\n",
        '1,Zürich,1200.50\n   \n,,\n"","",""\n\n2,北京,7',
        "1,Zürich,1200.50,\n2,北京,7,\n",
        '"1" ,"Zürich" ,1200.50\n2,北京," 7 "\n',
        "sep=;\n1;Zürich;1200.50\n2;北京;7\n",
        "sep=;\r\nid;city;amount\r\n1;Zürich;1200.50\r\n2;北京;7\r\n",
        "AMOUNT | Id | City\n1200.50|1|Zürich\n7|2|北京\n",
        '"id", "city", "amount"\n1,Zürich,1200.50\n2,北京,7\n',
        '"id";"a\nnote";"city";"amount"\n1;x;Zürich;1200.50\n2;y;北京;7\n',
        ",id,city,amount,,\n0,1,Zürich,1200.50,,\n1,2,北京,7\n",
        'A 5" title\n"Unclosed\n;;\nid;city;amount\n1;Zürich;1200.50\n2;北京;7\n',
    ],
)
def test_layouts_give_the_same_rows(read, text):
    assert rows(read(text)) == ROWS


def test_title_lines_are_reported(read):
    assert "2 title lines" in read("Sales\n,,\nOctober\nid,city,amount\n").stderr


def test_names_match_in_any_case_but_exact_case_first(read):
    assert rows(read("ÜBER,A,a\n1,2,3\n", "a INT, `A` INT, `über` INT")) == [[3, 2, 1]]


def test_a_row_that_holds_column_names_is_no_header(read):
    assert rows(read("a,b,1\n", "a STRING, b STRING, n INT")) == [["a", "b", 1]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,city,total\n1,Oslo,2\n", ["header", '"amount"', "csv.ignore-first-line"]),
        ("Title\nid;city\n1;Oslo\n", ["line 2", '"amount"']),
        ("nr,town,total\n1,Oslo,2\n", ["header", "nr,town,total"]),
        ("id,city,amount,city\n1,Oslo,2,Rome\n", ['"city" twice']),
        ("1;Oslo;2\n", ["1 field", "'csv.field-delimiter' = ';'"]),
        ('"1";"Oslo";"2"\n', ["'csv.field-delimiter' = ';'"]),
        ("1,Oslo,2\n2,Rome\n", ["line 2", "2 fields", "2,Rome"]),
        ("1,Oslo,2\n2,Rome,3,4\n", ["line 2", "4 fields"]),
        ('1,Oslo,2\n2,"Rome,3\n3,Bern,4\n', ["line 2", "never closed"]),
        ('1,"Oslo,2\n2,"Rome",3\n', ["line 1", "closing quote"]),
    ],
)
def test_bad_structure_is_refused_whatever_is_selected(read, text, words):
    assert_refused(read(text, query="SELECT city FROM t"), "t.csv", *words)


@pytest.mark.parametrize(
    ("kind", "field", "options", "value"),
    [
        ("INT", "", {}, None),
        ("STRING", "", {}, ""),
        ("STRING", "", {"empty-string-as-null": "true"}, None),
        ("STRING", '5" disk', {}, '5" disk'),
        ("STRING", ' "a, b " ', {"trim-spaces": "true"}, "a, b "),
        ("STRING", " a ", {"trim-spaces": "true"}, "a"),
        ("STRING", r"a\nb\,c", {"escape-character": "\\"}, "a\nb,c"),
        ("STRING", '"-"', {"null-literal": "-"}, None),
        ("INT", "-1", {"null-literal": "-1"}, None),
        ("VARCHAR(2)", "北京", {}, "北京"),
        ("BYTES", "aGVsbG8=", {}, "aGVsbG8="),
        ("ARRAY<INT>", "", {}, []),
        ("ARRAY<INT>", "1||N|| 3", {"null-literal": "N", "array-element-delimiter": "||"}, [1, None, 3]),
        ("ROW<a STRING, b INT>", "x;", {}, {"a": "x", "b": None}),
        ("DECIMAL(9, 2)", '"1.200,5"', {"decimal-separator": ","}, 1200.5),
        ("DOUBLE", '"-1,25"', {"decimal-separator": ","}, -1.25),
        ("INT", '"1,234,567"', {"decimal-separator": "."}, 1234567),
        ("DATE", "03/10/2026", {"date-format": "MM/dd/yyyy"}, "2026-03-10"),
        ("DATE", "03/10/2026", {"date-format": "dd/MM/yyyy HH:mm"}, "2026-10-03"),
        ("DATE", "2026-03-10", {"date-format": "yyyy-dd-MM"}, "2026-10-03"),
        ("DATE", "2026-03-10", {"date-format": "dd/MM/yyyy"}, "2026-03-10"),
        ("TIMESTAMP(0)", "3.10.2026 9:05", {"date-format": "dd.MM.yyyy"}, "2026-10-03 09:05:00"),
        ("TIMESTAMP(0)", "10/3/2026 9:05 PM", {"date-format": "MM/dd/yyyy h:mm a"}, "2026-10-03 21:05:00"),
    ],
)
def test_values(read, kind, field, options, value):
    assert rows(read(f"1,{field}\n" * 9, f"id INT, v {kind}", options)) == [[1, value]] * 9


@pytest.mark.parametrize(
    ("kind", "field", "options", "words"),
    [
        ("INT", '"1,234"', {}, ["1,234", "csv.decimal-separator"]),
        ("DOUBLE", "1.5", {"decimal-separator": ","}, ["1.5", "csv.decimal-separator"]),
        ("DOUBLE", "0.125", {"decimal-separator": ","}, ["0.125"]),
        ("DATE", "03/10/2026", {}, ["03/10/2026", "csv.date-format"]),
        ("DATE", "31/02/2026", {"date-format": "dd/MM/yyyy"}, ["31/02/2026"]),
        ("TINYINT", "128", {}, ["128", "out of range"]),
        ("DOUBLE", "(3.75)", {}, ["(3.75)", "no unit"]),
        ("INT", "n/a", {}, ["n/a", "csv.null-literal"]),
        ("INT", "\x1b[0m" + "x" * 5000, {}, ["\\x1b[0m", 'x..."']),
        ("INT NOT NULL", "", {}, ["NOT NULL"]),
        ("INT NOT NULL", "x", {"ignore-parse-errors": "true"}, ['"x"']),
        ("VARCHAR(2)", "abc", {}, ["abc", "too long"]),
        ("BYTES", "a*", {}, ["Base64"]),
        ("ROW<a INT, b INT>", "1;2;3", {}, ["3 items"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_values_name_their_place(read, kind, field, options, words):
    assert_refused(read(f"id,v\n1,{field}\n", f"id INT, v {kind}", options), "t.csv", "line 2", '"v"', *words)


@pytest.mark.parametrize("kind", ["TIMESTAMP(3)", "TIMESTAMP_LTZ(3)", "TIMESTAMP_LTZ(9)"])
@pytest.mark.parametrize("first", [0, 1])
def test_times_are_placed_in_the_session_zone(read, kind, first):
    lines = ["2026-10-03 17:00:00\n", "2026-10-03T09:00:00Z\n", "2026-10-03T11:00:00+02:00\n"] * 4
    query = "SELECT CAST(ts AS TIMESTAMP(0)) AS ts FROM t"
    result = read("".join(lines[first:]), f"ts {kind}", query=query, zone="Asia/Shanghai")
    assert rows(result) == [["2026-10-03 17:00:00"]] * (len(lines) - first)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("nr,town,total\n1,Oslo,2\n", {"ignore-first-line": "true"}, [[1, "Oslo", 2]]),
        ("1,Oslo,2,x,y\n", {"ignore-trailing-unmappable": "true"}, [[1, "Oslo", 2]]),
        ("1\n2,Rome,3\n", {"fail-on-missing-columns": "false"}, [[1, None, None], [2, "Rome", 3]]),
        ("1\n2,Rome,3\n", {"fail-on-missing-columns": "true", "ignore-parse-errors": "true"}, [[2, "Rome", 3]]),
        ('# a,"b\nid,city,amount\n  # c\n1,#,2\n', {"allow-comments": "true"}, [[1, "#", 2]]),
    ],
)
def test_record_options(read, text, options, expected):
    assert rows(read(text, options=options)) == expected


def test_ignored_errors_are_counted_and_lose_no_other_row(read):
    result = read('1,Oslo,x\n2,Rome\n3,a,4,5\n4,"Bern,1\n5,Graz,6\n', options={"ignore-parse-errors": "true"})
    assert rows(result) == [[1, "Oslo", None], [2, "Rome", None], [5, "Graz", 6]]
    assert "4" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "options",
    [
        {"decimal-separator": ";"},
        {"field-delimiter": '"'},
        {"array-element-delimiter": ""},
        {"disable-quote-character": "true", "quote-character": "|"},
    ],
)
def test_bad_options_are_named(read, options):
    assert_refused(read("", options=options), f"csv.{list(options)[-1]}")


def test_a_map_is_refused(read):
    assert_refused(read("", "m MAP<INT, INT>"), '"m"', "MAP")


def test_an_unclosed_quote_in_a_large_file_meets_the_limit(read):
    assert_refused(read('1,"Oslo,2\n' + "2,Rome,3\n" * (8 << 20)), "line 1", "64 MB")


@pytest.mark.parametrize("piped", [False, True])
def test_large_input_with_text_that_looks_like_records(read, tmp_path, piped):
    rng = random.Random(7)
    parts = ["1,Oslo,2\n", '"', "\r\n", ",", "北京", "plain"]
    expected = [[i, "".join(rng.choices(parts, k=rng.randrange(8))), i % 100] for i in range(60_000)]
    expected[30_000][1] = "1,Oslo,2\n" * 100_000
    with (tmp_path / "written.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(expected)
    assert rows(read((tmp_path / "written.csv").read_bytes().decode(), piped=piped)) == expected


def test_stray_quotes_in_a_large_file_swallow_nothing(read):
    expected = [[i, '5" disk' if i % 3 == 0 else "tape", 1] for i in range(100_000)]
    assert rows(read("".join(f"{i},{city},1\n" for i, city, _ in expected))) == expected
