"""What the planner makes of joins and subqueries, and what it refuses."""

import pytest


def test_a_comma_join_waits_for_its_condition(shop):
    plan = shop.text(
        "EXPLAIN SELECT 1 FROM stock s, rates r, orders o WHERE o.id = s.units AND o.currency = r.currency"
    )
    assert plan.count("left key") == 2


def test_a_filter_on_a_key_reaches_both_sides(shop):
    plan = shop.text("EXPLAIN SELECT rate FROM orders LEFT JOIN rates USING (currency) WHERE currency = 'EUR'")
    assert plan.count("where=[currency = 'EUR']") == 2
    assert "amount" not in plan


def test_a_condition_that_can_fail_sees_only_joined_rows(shop):
    assert shop.rows("SELECT id FROM orders, (VALUES ('EUR')) v (c) WHERE currency = c AND 20 / amount = 2") == ["1"]


@pytest.mark.parametrize(
    ("join", "key"),
    [
        ("JOIN stock b ON a.sku = b.sku", "[sku]"),
        ("LEFT JOIN stock b ON CAST(a.units AS STRING) = b.sku", "[sku]"),
        ("RIGHT JOIN stock b ON a.sku = b.sku", "[other]"),
        ("JOIN stock b ON a.units = b.units", "[sku, other]"),
        ("FULL JOIN stock b ON a.sku = b.sku", None),
        ("JOIN (SELECT currency AS sku FROM orders) b ON a.sku = b.sku", None),
    ],
)
def test_upsert_keys(shop, join, key):
    source = f"SELECT a.sku, b.sku AS other FROM stock a {join}"
    plan = shop.text(f"EXPLAIN CHANGELOG_MODE SELECT sku AS sku, other, 1 FROM ({source})")
    top = next(line for line in plan.splitlines() if "Calc" in line)
    assert f"upsert key={key}" in top if key else "upsert key" not in top


def test_a_subquery_reads_an_array_of_the_outer_row(shop):
    query = "SELECT id FROM (SELECT id, ARRAY[id, amount] AS a FROM orders) o WHERE 5 IN (SELECT * FROM UNNEST(o.a))"
    assert shop.rows(query) == ["3"]


def test_lookups_by_processing_time_follow_a_join(shop):
    query = """
        SELECT o.id, x.units, y.units FROM (VALUES ('b', 'd', 1)) v (one, two, id)
        JOIN (SELECT id, PROCTIME() AS pt FROM orders) o ON o.id = v.id
        JOIN stock FOR SYSTEM_TIME AS OF o.pt x ON x.sku = one JOIN stock FOR SYSTEM_TIME AS OF o.pt y ON y.sku = two"""
    assert shop.rows(query) == ["1, 7, 7"]


def test_having_names_a_subquery(shop):
    query = "SELECT id, (SELECT COUNT(*) FROM stock WHERE units = id) AS n FROM orders GROUP BY id HAVING n > 0"
    assert shop.rows(query) == ["1, 1"]


def test_a_view_does_not_see_the_query_around_it(shop):
    script = "CREATE VIEW v AS SELECT sku FROM stock; SELECT 1 FROM orders WHERE EXISTS (SELECT units FROM v)"
    assert 'column "units" does not exist' in shop.error(script)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT * FROM orders JOIN stock USING (id)", 'right side of the join has no column "id"'),
        ("SELECT * FROM orders JOIN rates USING (ts, ts)", 'names "ts" twice'),
        ("SELECT (SELECT * FROM stock) FROM orders", "must have one column, not 2"),
        ("SELECT id IN (SELECT * FROM stock) FROM orders", "has 2 columns, but is compared with 1"),
        ("SELECT (SELECT MAX(units) FROM stock WHERE units = id) FROM orders GROUP BY currency", "neither grouped"),
        ("SELECT * FROM orders o, (SELECT o.id) x", '"o" is neither a table'),
        ("SELECT * FROM orders o RIGHT JOIN LATERAL (SELECT o.id) x ON TRUE", "needs an inner or a left join"),
        ("SELECT * FROM orders FULL JOIN stock ON id IN (SELECT 1)", "not allowed in ON of a full join"),
        ("SELECT EXISTS (SELECT id UNION SELECT 1) FROM orders", "outer query cannot be used in"),
        ("SELECT EXISTS (VALUES (id)) FROM orders", "outer query cannot be used in VALUES"),
        ("VALUES ((SELECT 1))", "not allowed in VALUES"),
    ],
)
def test_refusals(shop, query, words):
    assert words in shop.error(query)


def test_many_joins_and_deep_subqueries_are_planned(shop):
    tables = ", ".join(f"orders t{i}" for i in range(100))
    chain = " AND ".join(f"t{i}.id = t99.id" for i in range(99))
    assert shop.text(f"EXPLAIN SELECT t0.id FROM {tables} WHERE {chain}").count("left key") == 99
    nested = "SELECT 1"
    for i in reversed(range(40)):
        nested = (
            f"SELECT 1 FROM orders t{i + 1} WHERE t{i + 1}.id > t{i}.id AND t{i + 1}.id <> t0.id AND EXISTS ({nested})"
        )
    assert "Join" in shop.text(f"EXPLAIN SELECT 1 FROM orders t0 WHERE EXISTS ({nested})")
