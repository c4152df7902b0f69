-- Windows of one shape from two queries, aggregated together.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT window_start, window_end, COUNT(*) AS n FROM (
  SELECT window_start, window_end FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '10' MINUTE) WHERE page = 'ad'
  UNION ALL
  SELECT window_start, window_end FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '10' MINUTE) WHERE page <> 'ad')
GROUP BY window_start, window_end;
