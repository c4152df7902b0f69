-- The rank is limited in the WHERE of a join.
-- compare: final

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

CREATE TABLE stock (item STRING, shelf INT, units BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'stock.json', 'format' = 'debezium-json');

SELECT s.item, s.units, b.shop, b.euros
FROM stock AS s
JOIN (SELECT item, shop, euros, ROW_NUMBER() OVER (PARTITION BY item ORDER BY euros DESC) AS rn FROM sales) AS b
  ON s.item = b.item
WHERE b.rn <= 2;
