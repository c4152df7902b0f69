"""Metrics, and the views that are made of them."""

import pytest

ORDERS = """
CREATE TABLE orders (region STRING, amount INT, tax INT);
INSERT INTO orders VALUES ('north', 10, 1), ('north', 20, 2), ('south', 5, 1);
CREATE METRIC revenue COMMENT 'before tax' ON orders AS SUM(amount);
CREATE METRIC orders_taken ON orders AS COUNT(*);
"""
KINDS = pytest.mark.parametrize("kind", ["VIEW", "MATERIALIZED VIEW"])


def rows(silt, sql):
    printed = silt.output(sql, "--data", "db", "--output", "changelog")
    return [line[3:-1] for line in printed.splitlines()]


@KINDS
def test_a_view_follows_its_rows_and_its_metrics_across_restarts(silt, kind):
    report = "SELECT * FROM v ORDER BY 1;"
    view = f"CREATE {kind} v AS METRICS (revenue, orders_taken) BY (UPPER(region) AS r);"
    assert rows(silt, ORDERS + view + report) == ["NORTH, 30, 2", "SOUTH, 5, 1"]
    assert rows(silt, "DELETE FROM orders WHERE amount = 10;" + report) == ["NORTH, 20, 1", "SOUTH, 5, 1"]
    replace = "CREATE OR REPLACE METRIC revenue ON orders AS SUM(amount + tax) / 2.0E0;"
    assert rows(silt, f"BEGIN; {replace} ROLLBACK; {report}") == ["NORTH, 20, 1", "SOUTH, 5, 1"]
    assert rows(silt, replace + report) == ["NORTH, 11.0, 1", "SOUTH, 3.0, 1"]
    assert rows(silt, "INSERT INTO orders VALUES ('south', 1, 1);" + report) == ["NORTH, 11.0, 1", "SOUTH, 4.0, 2"]


@KINDS
def test_without_by_there_is_one_row(silt, kind):
    sql = f"{ORDERS} CREATE {kind} v AS METRICS (revenue, orders_taken); TABLE v; DELETE FROM orders; TABLE v"
    assert rows(silt, sql) == ["35, 3", "null, 0"]


def test_a_versioned_view_keeps_what_the_old_metric_reported(silt):
    sql = f"""{ORDERS} CREATE MATERIALIZED VIEW v WITH SYSTEM VERSIONING AS METRICS (revenue);
    CREATE OR REPLACE METRIC revenue ON orders AS SUM(amount + tax);
    SELECT revenue FROM v FOR SYSTEM_TIME ALL ORDER BY ROW_START"""
    assert rows(silt, sql) == ["35", "39"]


@KINDS
def test_names_and_zones_are_those_of_the_metric(silt, kind):
    rows(
        silt,
        f"""CREATE SCHEMA sales; USE sales; SET 'table.local-time-zone' = 'Asia/Tokyo';
        CREATE TABLE t (at_time TIMESTAMP_LTZ(3)); INSERT INTO t VALUES (TO_TIMESTAMP_LTZ(0, 3));
        CREATE METRIC last_hour ON t AS MAX(HOUR(at_time));
        USE public; SET 'table.local-time-zone' = 'UTC'; CREATE TABLE t (other INT);
        CREATE {kind} sales.v AS METRICS (last_hour) BY (HOUR(at_time) AS utc_hour);""",
    )
    assert rows(silt, "TABLE sales.v") == ["0, 9"]


def test_a_metric_may_be_on_a_view_of_a_file(silt):
    (silt.folder / "in.csv").write_text("1\n2\n")
    sql = """CREATE TABLE f (n INT) WITH ('connector' = 'filesystem', 'path' = 'in.csv', 'format' = 'csv');
    CREATE VIEW doubled AS SELECT 2 * n AS n FROM f; CREATE METRIC total ON doubled AS SUM(n);
    CREATE VIEW v AS METRICS (total); TABLE v"""
    assert rows(silt, sql) == ["2", "2", "6"]


def test_they_are_shown_apart_from_tables(silt):
    rows(silt, ORDERS)
    assert rows(silt, "SHOW METRICS; SHOW TABLES; SHOW VIEWS") == ["orders_taken", "revenue", "orders"]
    (shown,) = rows(silt, "SHOW CREATE METRIC revenue")
    assert shown == "CREATE METRIC `public`.`revenue` COMMENT 'before tax' ON orders AS SUM(amount)"
    assert rows(silt, f"DROP METRIC revenue; DROP METRIC IF EXISTS revenue; {shown}; SHOW METRICS LIKE 'r%'") == [
        "revenue"
    ]


@KINDS
@pytest.mark.parametrize(
    ("drop", "left"), [("DROP METRIC revenue", ["orders", "orders_taken"]), ("DROP TABLE orders", [])]
)
def test_a_drop_takes_its_dependents_only_with_cascade(silt, kind, drop, left):
    rows(silt, f"{ORDERS} CREATE {kind} v AS METRICS (revenue) BY (region); CREATE VIEW w AS TABLE v")
    assert "this would break" in silt.run(drop, "--data", "db").stderr
    assert rows(silt, f"{drop} CASCADE; SHOW TABLES; SHOW METRICS") == left


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE METRIC m ON orders AS amount", "must be an aggregate"),
        ("CREATE METRIC m ON orders AS SUM(amount) + tax", "tax"),
        ("CREATE METRIC m ON orders AS SUM(amuont)", "amuont"),
        ("CREATE METRIC m ON nowhere AS COUNT(*)", "nowhere"),
        ("CREATE METRIC m ON orders AS SUM(amount) OVER ()", "cannot have OVER"),
        ("CREATE METRIC m ON orders AS SUM((SELECT 1))", "cannot have a subquery"),
        ("CREATE METRIC revenue ON orders AS SUM(tax)", "already exists"),
        ("CREATE OR REPLACE METRIC orders ON orders AS SUM(tax)", "already exists"),
        ("SELECT * FROM revenue", "is a metric, not a table"),
        ("DROP TABLE revenue", "Use DROP METRIC"),
        ("CREATE VIEW v AS METRICS (orders)", "is a table, not a metric"),
        ("CREATE VIEW v AS METRICS (revenu)", 'metric "revenu"'),
        ("CREATE VIEW v AS METRICS (revenue) BY (*)", "BY takes columns"),
        (
            "CREATE TABLE t (a INT); CREATE METRIC m ON t AS SUM(a); CREATE VIEW v AS METRICS (revenue, m)",
            'but those before it are on "orders"',
        ),
        ("ALTER TABLE orders DROP COLUMN amount", 'would break metric "revenue"'),
        (
            "CREATE VIEW v AS METRICS (revenue); CREATE OR REPLACE METRIC revenue ON v AS SUM(revenue)",
            "would break",
        ),
        (
            "CREATE MATERIALIZED VIEW v AS METRICS (revenue); CREATE OR REPLACE METRIC revenue ON v AS SUM(revenue)",
            "would break",
        ),
        ("CREATE SCHEMA s; CREATE VIEW v AS METRICS (revenue); ALTER VIEW v RENAME TO s.v", "cannot leave"),
    ],
)
def test_refusals(silt, sql, message):
    done = silt.run(ORDERS + sql)
    assert done.returncode == 1
    assert message in done.stderr
