-- WHERE and an aggregate read the window's own columns.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT window_start, window_end, COUNT(*) AS n, MAX(TIMESTAMPDIFF(SECOND, window_start, ts)) AS latest
FROM HOP(DATA => TABLE clicks, TIMECOL => DESCRIPTOR(ts), SLIDE => INTERVAL '5' MINUTE, SIZE => INTERVAL '15' MINUTE)
WHERE MINUTE(window_start) <> 5
GROUP BY window_start, window_end;
