-- Sessions counted by the half hour in which they end.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

CREATE VIEW visits AS
SELECT visitor, window_time AS ended, COUNT(*) AS n FROM TABLE(SESSION(TABLE clicks PARTITION BY visitor, DESCRIPTOR(ts), INTERVAL '5' MINUTE))
GROUP BY visitor, window_start, window_end, window_time;

SELECT window_start, COUNT(*) AS visits, SUM(n) AS clicks
FROM TUMBLE(TABLE visits, DESCRIPTOR(ended), INTERVAL '30' MINUTE) GROUP BY window_start, window_end;
