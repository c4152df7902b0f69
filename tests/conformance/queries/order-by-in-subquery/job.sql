-- ORDER BY without LIMIT in a subquery does nothing.
-- compare: changelog

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT item, ts FROM (SELECT * FROM sales ORDER BY ts) WHERE shop <> 'east';
