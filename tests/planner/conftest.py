"""A few small tables, and ways to ask about them."""

import json

import pytest

FILES = {
    "orders.csv": """\
1,EUR,10,2026-01-01 10:00:10
2,USD,0,2026-01-01 10:00:40
3,EUR,5,2026-01-01 10:01:20
4,EUR,20,2026-01-01 10:02:30
""",
    "rates.csv": """\
EUR,2,2026-01-01 10:00:00
USD,1,2026-01-01 10:00:00
EUR,0,2026-01-01 10:01:00
EUR,4,2026-01-01 10:02:00
""",
    "stock.json": """\
{"op":"c","after":{"sku":"a","units":1}}
{"op":"c","after":{"sku":"b","units":1}}
{"op":"u","before":{"sku":"a","units":1},"after":{"sku":"c","units":1}}
{"op":"u","before":null,"after":{"sku":"b","units":7}}
{"op":"c","after":{"sku":"d","units":7}}
""",
}

TABLES = """
CREATE TABLE orders (id INT, currency STRING, amount INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
  WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE rates (currency STRING, rate INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts,
  PRIMARY KEY (currency) NOT ENFORCED) WITH ('connector' = 'filesystem', 'path' = 'rates.csv', 'format' = 'csv');
CREATE TABLE stock (sku STRING, units INT, PRIMARY KEY (sku) NOT ENFORCED)
  WITH ('connector' = 'filesystem', 'path' = 'stock.json', 'format' = 'debezium-json');
"""


class Shop:
    def __init__(self, silt):
        self.silt = silt

    def run(self, sql, form):
        (self.silt.folder / "job.sql").write_text(TABLES + sql, encoding="utf-8")
        return self.silt.command("run", "--output", form, "job.sql")

    def text(self, sql, form="changelog"):
        done = self.run(sql, form)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def changes(self, sql):
        return self.text(sql).splitlines()

    def rows(self, sql):
        """What is left once the changes are applied, sorted."""
        table = []
        for change in self.changes(sql):
            if change[0] == "+":
                table.append(change[3:-1])
            else:
                table.remove(change[3:-1])
        return sorted(table)

    def columns(self, sql):
        return [column["name"] for column in json.loads(self.text(sql, "jsonl").splitlines()[0])["columns"]]

    def error(self, sql):
        done = self.run(sql, "changelog")
        assert done.returncode == 1, done.stdout
        return done.stderr


@pytest.fixture
def shop(silt):
    for name, text in FILES.items():
        (silt.folder / name).write_text(text, encoding="utf-8")
    return Shop(silt)
