-- A union of two window aggregates is still ranked by window.
-- compare: append

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

SELECT window_end, name, n, rn
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY n DESC, name) AS rn FROM (
  SELECT window_start, window_end, shop AS name, COUNT(*) AS n FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '20' SECOND))
  GROUP BY window_start, window_end, shop
  UNION ALL
  SELECT window_start, window_end, item, COUNT(*) FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '20' SECOND))
  GROUP BY window_start, window_end, item))
WHERE rn <= 2;
