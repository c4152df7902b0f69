-- ORDER BY an aggregate that is not selected.
-- compare: changelog

SET 'execution.runtime-mode' = 'batch';

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT shop, item FROM sales GROUP BY shop, item ORDER BY COUNT(*) DESC, MAX(sales.euros) NULLS LAST, 1, 2;
