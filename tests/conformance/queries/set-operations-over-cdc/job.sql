-- Set operations over a change stream.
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

(SELECT item, units FROM stock EXCEPT SELECT item, euros FROM sales)
UNION ALL (SELECT item, units FROM stock INTERSECT ALL SELECT item, units FROM stock WHERE shelf = 1);
