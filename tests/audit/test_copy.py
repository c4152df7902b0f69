"""COPY FROM and COPY TO."""

import gzip
import json
import random

import pytest

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, name STRING, price DECIMAL(8, 2) DEFAULT 9);"
ALL = "SELECT * FROM t ORDER BY id"


def rows(silt, sql, *options):
    lines = [json.loads(line) for line in silt.output(sql, "--output", "jsonl", *options).splitlines()]
    return [tuple(line["row"].values()) for line in lines if "row" in line]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", '1,,1.5\n2,"",\n', ""),
        ("a.csv", '\ufeffPrice;ID;name\r\n1.5;1;\r\n;2;""\r\n', ""),
        ("a.csv", 'x,y,z\n1,,1.5\n2,"",\n', "WITH CSV HEADER"),
        ("a.dat", "1|-|1.5\n2||-\n", "(DELIMITER '|', NULL '-')"),
        ("a.tsv", '1\t\t1.5\n2\t""\t\n', ""),
        ("a.txt", "1\t\\N\t1.5\n2\t\t\\N\n", "(FORMAT text)"),
        ("a.csv.gz", '1;;1,5\n2;"";\n', "(DELIMITER ';', 'csv.decimal-separator' = ',')"),
        ("a.jsonl", '{"id":1,"price":1.5}\n{"id":2,"name":""}\n', ""),
    ],
)
def test_a_file_is_loaded_in_any_spelling(silt, name, content, options):
    data = content.encode()
    (silt.folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert rows(silt, f"{TABLE} COPY t FROM '{name}' {options}; {ALL}") == [(1, None, 1.5), (2, "", None)]


def test_standard_input_and_output_with_listed_columns(silt):
    sql = f"{TABLE} COPY t (name, id) FROM STDIN; COPY t (id, name, price) TO STDOUT (FORMAT csv, HEADER)"
    done = silt.command("run", "-c", sql, stdin="a\\tb\t1\n")
    assert (done.stdout, done.stderr) == ('id,name,price\n1,"a\tb",9.00\n', "")


@pytest.mark.parametrize("options", ["(FORMAT csv)", "(HEADER, NULL 'NULL')", "(FORMAT text)", "(FORMAT json)"])
def test_awkward_text_comes_back_as_it_went(silt, options):
    generator = random.Random(4)
    pieces = ["", " ", ",", '"', "\\", "N", "\\N", "NULL", "\t", "\n", "é", "#", "=1"]
    names = [None, *pieces, *("".join(generator.choices(pieces, k=3)) for _ in range(200))]
    source = "".join(json.dumps({"id": i, "name": name}) + "\n" for i, name in enumerate(names))
    (silt.folder / "in.json").write_text(source)
    sql = f"{TABLE} COPY t FROM 'in.json'; COPY t TO 'out' {options}; TRUNCATE t; COPY t FROM 'out' {options}; {ALL}"
    assert [row[1] for row in rows(silt, sql)] == names


def test_a_bad_line_is_named_and_nothing_is_loaded(silt):
    (silt.folder / "a.csv").write_text("1,a,1\n2,b,x\n")
    done = silt.run(f"{TABLE} COPY t FROM 'a.csv'", "--data", "db")
    assert done.returncode == 1
    assert all(part in done.stderr for part in ("a.csv", "2", '"price"'))
    assert rows(silt, ALL, "--data", "db") == []


def test_an_export_is_one_file_in_order(silt):
    numbers = (
        "CREATE TABLE n (i INT) WITH ('connector' = 'datagen', 'fields.i.kind' = 'sequence', 'fields.i.start' = '1',"
        "'fields.i.end' = '50000', 'rows-per-second' = '1000000000');"
    )
    silt.output(f"{numbers} COPY (SELECT i FROM n ORDER BY i DESC) TO 'out.csv'", "--threads", "4")
    assert [path.name for path in silt.folder.iterdir()] == ["out.csv"]
    assert (silt.folder / "out.csv").read_text().split() == [str(i) for i in range(50000, 0, -1)]
    assert silt.output(f"{numbers} COPY (SELECT COUNT(*) FROM n) TO STDOUT") == "50000\n"


def test_a_failed_export_leaves_the_old_file(silt):
    old = silt.folder / "out.csv"
    old.write_text("old\n")
    old.chmod(0o600)
    assert silt.run("COPY (SELECT 1 / x FROM (VALUES 1, 0) AS v (x)) TO 'out.csv'").returncode == 1
    assert (list(silt.folder.iterdir()), old.read_text()) == ([old], "old\n")
    silt.output("COPY (SELECT 1 AS a WHERE FALSE) TO 'out.csv' (HEADER)")
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("a\n", 0o600)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("COPY t FROM 'none.csv'", "none.csv"),
        ("COPY t FROM 'a' (DELIMETER ';')", '"delimiter"'),
        ("COPY t (nam) FROM 'a'", '"name"'),
        ("COPY t FROM 'a.json' (HEADER)", "only for formats csv and text"),
        ("COPY t TO 'a.csv.gz'", "cannot compress"),
        ("COPY t TO 'no/a.csv'", "No such file"),
        ("COPY t TO '.'", "directory"),
        ("CREATE TABLE g (i INT) WITH ('connector' = 'datagen'); COPY g TO 'a'", "never ends"),
    ],
)
def test_refusals(silt, statement, message):
    done = silt.run(TABLE + statement)
    assert done.returncode == 1
    assert message in done.stderr
