-- A name in ORDER BY is first a column of the result.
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

SELECT item, SUM(euros) AS euros FROM sales GROUP BY item ORDER BY euros * -1, item;
