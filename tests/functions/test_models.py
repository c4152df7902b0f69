"""Holds scalar functions to small models over seeded random rows, and checks that their limits hold."""

import base64
import hashlib
import json
import random
import re

import pytest

ROW_COUNT = 1500


def check(silt, columns, rows, models):
    """`models` maps each SQL expression to a function of a row's values."""
    names = [column.split()[0] for column in columns]
    lines = (json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows)
    (silt.folder / "rows.json").write_text("".join(lines))
    output = silt.output(
        f"CREATE TABLE t ({', '.join(columns)}) WITH ('connector'='filesystem', 'path'='rows.json', 'format'='json');"
        f"SELECT {', '.join(models)} FROM t",
        *("--output", "jsonl", "--threads", "1"),
    )
    results = [list(json.loads(line)["row"].values()) for line in output.split("\n")[1:-1]]
    for row, result in zip(rows, results, strict=True):
        for (expression, model), value in zip(models.items(), result, strict=True):
            assert value == model(*row), (expression, row)


def random_text(chance):
    alphabet = chance.choice(["ab/", "abcdefghij/", "abcdefghijklmnopqrstuvwxyz" * 3 + "/", "ab/é茶😀 %+"])
    return "".join(chance.choices(alphabet, k=chance.randrange(chance.choice([4, 20, 70, 200]))))


def piece(text, separator, index):
    pieces = text.split(separator) if text else []
    return pieces[index] if 0 <= index < len(pieces) else None


def test_text(silt):
    chance = random.Random(1)
    rows = [(random_text(chance), chance.randrange(-1, 9)) for _ in range(ROW_COUNT)]
    models = {
        "CHAR_LENGTH(s)": lambda s, n: len(s),
        "REPLACE(s, 'a', '')": lambda s, n: s.replace("a", ""),
        "s LIKE '%ab/%'": lambda s, n: "ab/" in s,
        "CASE WHEN s = 'ab' THEN 'x' WHEN n > 3 THEN s ELSE '' END": lambda s, n: "x" if s == "ab" else s * (n > 3),
        "SPLIT_INDEX(s, '/', n)": lambda s, n: piece(s, "/", n),
        "SPLIT_INDEX(s, 'ab', n)": lambda s, n: piece(s, "ab", n),
        "SPLIT_INDEX(s, '/', 1) = 'a'": lambda s, n: None if "/" not in s else piece(s, "/", 1) == "a",
        "SPLIT(s, '/')": lambda s, n: s.split("/") if s else [],
        "REVERSE(s)": lambda s, n: s[::-1],
        "REPEAT(s, n)": lambda s, n: s * n,
        "LPAD(s, 30, 'é-')": lambda s, n: (("é-" * 15)[: max(30 - len(s), 0)] + s)[:30],
        "INSTR(s, 'ab', -1)": lambda s, n: s.rfind("ab") + 1,
        "TRANSLATE(s, 'a茶b', '😀x')": lambda s, n: s.translate({ord("a"): "😀", ord("茶"): "x", ord("b"): None}),
        "REGEXP_REPLACE(s, '[^a/]+', '_')": lambda s, n: re.sub("[^a/]+", "_", s),
        "REGEXP_EXTRACT_ALL(s, '/([a-z&&[^b]]*)')": lambda s, n: re.findall("/([ac-z]*)", s),
        "REGEXP_COUNT(s, 'a.{' || CAST(n + 1 AS STRING) || '}')": lambda s, n: len(re.findall(f"a.{{{n + 1}}}", s)),
        "SHA256(s)": lambda s, n: hashlib.sha256(s.encode()).hexdigest(),
        "TO_BASE64(s)": lambda s, n: base64.b64encode(s.encode()).decode(),
        "URL_DECODE(URL_ENCODE(s) || '+')": lambda s, n: s + " ",
        "DECODE(ENCODE(s, 'UTF-16'), 'UTF-16')": lambda s, n: s,
        "JSON_UNQUOTE(JSON_QUOTE(s))": lambda s, n: s,
    }
    check(silt, ["s STRING", "n INT"], rows, models)


def test_patterns_that_hold_plain_text(silt):
    chance = random.Random(5)
    parts = ["aba", "bab", "ab/", "(^|/)", "(?:é|ab)", "[/é]", "[^a]", ".", "a?", "b*", "/{1,2}", "(aba)?", "|b/"]
    rows = [("".join(chance.choices(["a", "b", "ab", "/", "é"], k=chance.randrange(70))),) for _ in range(200)]
    patterns = {"".join(chance.choices(parts, k=3)) + chance.choice(["aba", "ab/+"]) for _ in range(100)}
    models = {
        f"REGEXP_EXTRACT_ALL(s, '{p}', 0)": lambda s, p=p: [match[0] for match in re.finditer(p, s)]
        for p in sorted(patterns)
        if not re.match(p, "")  # Python steps past an empty match otherwise than Java.
    }
    check(silt, ["s STRING"], rows, models)


def test_numbers_as_text(silt):
    chance = random.Random(2)
    rows = [(chance.randrange(-(2**63), 2**63) >> chance.randrange(64),) for _ in range(ROW_COUNT)] + [(-(2**63),)]
    models = {
        "CAST(n AS STRING)": str,
        "HEX(n)": lambda n: f"{n % 2**64:X}",
        "PRINTF('%,d|%+022d', n, n)": lambda n: f"{n:,}|{n:+022}",
    }
    check(silt, ["n BIGINT"], rows, models)


def test_arrays(silt):
    chance = random.Random(3)

    def array():
        return chance.choices([None, *range(chance.choice([3, 60]))], k=chance.randrange(chance.choice([4, 80])))

    models = {
        "ARRAY_UNION(a, b)": lambda a, b: list(dict.fromkeys(a + b)),
        "ARRAY_EXCEPT(a, b)": lambda a, b: [x for x in dict.fromkeys(a) if x not in b],
        "ARRAY_INTERSECT(a, b)": lambda a, b: [x for x in dict.fromkeys(a) if x in b],
        "ARRAY_SORT(a)": lambda a, b: sorted(a, key=lambda x: -1 if x is None else x),
        "MAP_VALUES(MAP_FROM_ARRAYS(a, ARRAY_REVERSE(a)))": lambda a, b: [*dict(zip(a, a[::-1], strict=True)).values()],
    }
    check(silt, ["a ARRAY<INT>", "b ARRAY<INT>"], [(array(), array()) for _ in range(ROW_COUNT)], models)


def random_json(chance, depth):
    kind = chance.randrange(4) if depth else 0
    if kind == 0:
        return chance.choice([None, True, 7, -2, 'say "é"', ""])
    if kind == 1:
        return [random_json(chance, depth - 1) for _ in range(chance.randrange(4))]
    return {key: random_json(chance, depth - 1) for key in chance.sample("abé", chance.randrange(4))}


def descend(value, key):
    if isinstance(value, dict):
        return [value[key] for _ in value.keys() & key] + [x for part in value.values() for x in descend(part, key)]
    return [x for part in value for x in descend(part, key)] if isinstance(value, list) else []


def test_json(silt):
    chance = random.Random(4)
    rows = [(json.dumps(random_json(chance, 4), indent=chance.choice([None, 1])),) for _ in range(ROW_COUNT)]

    def compact(value, **options):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), **options)

    def wrapped(text, *steps):
        value = json.loads(text)
        for step in steps:
            if not isinstance(value, dict if isinstance(step, str) else list) or not value:
                return None
            value = value.get(step) if isinstance(step, str) else value[step]
        return None if value is None else compact([value])

    models = {
        "JSON_QUERY(d, '$.a.é' WITH ARRAY WRAPPER)": lambda d: wrapped(d, "a", "é"),
        "JSON_QUERY(d, '$.b[0]' WITH ARRAY WRAPPER)": lambda d: wrapped(d, "b", 0),
        "JSON_QUERY(d, '$[-1].a' WITH ARRAY WRAPPER)": lambda d: wrapped(d, -1, "a"),
        "JSON_QUERY(d, '$..b')": lambda d: compact(descend(json.loads(d), "b")),
        "JSON_ARRAY(JSON(d))": lambda d: compact([json.loads(d)], sort_keys=True),
    }
    check(silt, ["d STRING"], rows, models)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("REPEAT('ab', 9223372036854775807)", "longer than 256 MB"),
        ("LPAD('a', 2000000000, 'b')", "longer than 256 MB"),
        ("PRINTF('%999999999d', 1)", "longer than 256 MB"),
        ("REGEXP(REPEAT('a', 60) || 'cb', '(a+)+b')", "too much work"),
        ("REGEXP('ab', '(?<=a{1,3})b')", "not supported"),
        ("JSON_QUERY(REPEAT('[', 200) || REPEAT(']', 200), '$..*..*..*..*..*')", "too much work"),
        ("JSON_QUERY('[]', '$[?(@.a =~ /b/)]')", "not supported"),
        ("JSON_VALUE('{}', '$.a' ERROR ON ERROR)", "there is no value"),
        ("ENCODE('a', 'nothing')", "no character set 'nothing'"),
        ("ELEMENT(ARRAY[1, 2])", "at most one element"),
    ],
)
def test_refusals(silt, expression, message):
    done = silt.run(f"SELECT {expression}")
    assert done.returncode == 1
    assert message in done.stderr
