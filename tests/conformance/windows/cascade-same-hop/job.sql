-- A second aggregation of the windows of a HOP.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT window_start, window_end, window_time, COUNT(*) AS visitors, MAX(n) AS most
FROM (SELECT window_start, window_end, window_time, visitor, COUNT(*) AS n
      FROM HOP(TABLE clicks, DESCRIPTOR(ts), INTERVAL '5' MINUTE, INTERVAL '10' MINUTE) GROUP BY window_start, window_end, window_time, visitor)
GROUP BY window_start, window_end, window_time;
