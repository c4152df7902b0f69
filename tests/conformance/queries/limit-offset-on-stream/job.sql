-- LIMIT and OFFSET go by arrival.
-- compare: changelog

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT shop, item, euros FROM sales WHERE euros > 10 LIMIT 4 OFFSET 2;
