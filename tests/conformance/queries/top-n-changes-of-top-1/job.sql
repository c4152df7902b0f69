-- A Top-1 updates its one row.
-- compare: changelog

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT shop, item, euros
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY euros DESC) AS rn FROM sales)
WHERE rn = 1;
