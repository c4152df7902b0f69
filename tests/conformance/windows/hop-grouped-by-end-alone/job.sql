-- Grouped by one bound, it is an ordinary aggregate, and drops nothing.
-- compare: final

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT window_end, COUNT(*) AS n
FROM TABLE(HOP(TABLE clicks, DESCRIPTOR(ts), INTERVAL '4' MINUTE, INTERVAL '10' MINUTE, INTERVAL '-1' MINUTE))
GROUP BY window_end;
