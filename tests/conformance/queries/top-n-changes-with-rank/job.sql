-- Each rank that a new row shifts is updated, and ties go to the earlier row.
-- compare: changelog

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT shop, rn, item, euros, ts
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY euros DESC) AS rn FROM sales)
WHERE rn <= 3;
