-- Named arguments, two partition keys, DISTINCT and FILTER.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT visitor, page, window_start, window_end, window_time, COUNT(DISTINCT cents) AS prices, SUM(cents) FILTER (WHERE cents > 5) AS dear
FROM TABLE(SESSION(DATA => TABLE clicks PARTITION BY (visitor, page), TIMECOL => DESCRIPTOR(ts), GAP => INTERVAL '8' MINUTE))
GROUP BY page, visitor, window_start, window_end, window_time;
