-- WHERE on a session's bounds, over a subquery.
-- compare: final

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT visitor, window_start, window_end, COUNT(*) AS n
FROM TABLE(SESSION((SELECT visitor, ts FROM clicks WHERE cents > 3) PARTITION BY visitor, DESCRIPTOR(ts), INTERVAL '5' MINUTE))
WHERE window_end > window_start + INTERVAL '5' MINUTE
GROUP BY visitor, window_start, window_end;
