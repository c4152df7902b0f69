-- Columns take the type that holds every side, and the first side's names.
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

SELECT item AS what, euros AS amount, 'sale' AS kind FROM sales WHERE shop = 'east'
UNION ALL SELECT item, units, 'stocked' FROM stock
UNION ALL SELECT CAST(NULL AS STRING), 1.5, 'x';
