-- Of rows with one time, keep-last takes the later.
-- compare: append

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT window_end, item, shop, euros, ts
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY ts DESC) AS rn FROM TABLE(HOP(TABLE sales, DESCRIPTOR(ts), INTERVAL '4' SECOND, INTERVAL '12' SECOND)))
WHERE rn = 1;
