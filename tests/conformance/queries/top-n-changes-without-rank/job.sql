-- Without the rank, a new row only deletes the one that it pushes out.
-- compare: changelog

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT shop, item, euros, ts
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY euros DESC NULLS FIRST) AS rn FROM sales)
WHERE 3 > rn;
