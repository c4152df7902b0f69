"""The tables of views over connector tables, whose rows have no key."""

import json

FILE = "WITH ('connector' = 'filesystem', 'path' = '{}.csv', 'format' = 'csv')"


def rows(silt, sql):
    done = silt.run(sql, "--data", "db", "--output", "jsonl")
    assert done.returncode == 0, done.stderr
    return [tuple(item["row"].values()) for item in map(json.loads, done.stdout.splitlines()) if "row" in item]


def test_a_refresh_changes_only_the_copies_that_differ(silt):
    (silt.folder / "f.csv").write_text("1\n1\n1\n2\n")
    create = f"CREATE TABLE f (x INT) {FILE.format('f')};"
    rows(silt, create + "CREATE MATERIALIZED VIEW v WITH SYSTEM VERSIONING AS SELECT x FROM f")
    (silt.folder / "f.csv").write_text("2\n3\n1\n1\n")
    sql = """REFRESH MATERIALIZED VIEW v;
    SELECT x, ROW_START = (SELECT MIN(ROW_START) FROM v), ROW_END_TXN IS NULL FROM v FOR SYSTEM_TIME ALL"""
    kept = [(1, True, True), (1, True, True), (2, True, True)]
    assert sorted(rows(silt, sql)) == [(1, True, False), *kept, (3, False, True)]


def test_a_late_version_takes_back_old_and_repeated_rows(silt):
    def time(second):
        return f"2026-01-{1 + second // 86400:02} {second // 3600 % 24:02}:{second // 60 % 60:02}:{second % 60:02}"

    count = 200_000
    (silt.folder / "orders.csv").write_text("".join(f"{n % 2},{time(n)}\n" for n in range(count)))
    quotes = [(0, 1, 0), (1, 1, 0), *((1, 2, n) for n in range(100, count + 1000, 1000)), (1, 7, 10)]
    (silt.folder / "quotes.csv").write_text("".join(f"{key},{rate},{time(n)}\n" for key, rate, n in quotes))
    sql = f"""
    CREATE TABLE orders (k INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) {FILE.format("orders")};
    CREATE TABLE quotes (k INT, rate INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) {FILE.format("quotes")};
    CREATE VIEW rates AS SELECT k, rate, ts
    FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS n FROM quotes) WHERE n = 1;
    CREATE MATERIALIZED VIEW v AS SELECT o.k, r.rate
    FROM orders o JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r ON o.k = r.k;
    SELECT k, rate, COUNT(*) FROM v GROUP BY k, rate ORDER BY k, rate
    """
    assert rows(silt, sql) == [(0, 1, count // 2), (1, 1, 5), (1, 2, count // 2 - 50), (1, 7, 45)]
