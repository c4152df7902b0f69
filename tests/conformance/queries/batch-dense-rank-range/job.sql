-- DENSE_RANK within a range.
-- compare: append

SET 'execution.runtime-mode' = 'batch';

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT shop, item, euros, rn
FROM (SELECT *, DENSE_RANK() OVER (PARTITION BY shop ORDER BY euros DESC) AS rn FROM sales)
WHERE rn BETWEEN 2 AND 3;
