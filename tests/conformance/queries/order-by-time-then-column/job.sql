-- Rows of one time are ordered by the other keys.
-- compare: changelog

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT ts, item, euros FROM sales ORDER BY ts, item DESC, euros;
