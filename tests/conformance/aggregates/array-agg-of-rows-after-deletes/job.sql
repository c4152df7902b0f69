-- ARRAY_AGG takes back rows and NULLs, the oldest of equal ones first.
-- compare: changelog
CREATE TABLE stock (
  id INT,
  shop STRING,
  item STRING,
  quantity INT,
  price DECIMAL(10, 2)
) WITH (
  'connector' = 'filesystem',
  'path' = 'stock.json',
  'format' = 'debezium-json'
);

SELECT shop, ARRAY_AGG(ROW(id, item)) AS a, ARRAY_AGG(quantity) AS b, ARRAY_AGG(item IGNORE NULLS) AS c
FROM stock
GROUP BY shop;
