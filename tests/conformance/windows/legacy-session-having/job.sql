-- GROUP BY SESSION with an expression for a key, WHERE and HAVING.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT UPPER(visitor) AS who, SESSION_START(ts, INTERVAL '5' MINUTE) AS opened, SESSION_END(ts, INTERVAL '5' MINUTE) AS closed,
  SESSION_ROWTIME(ts, INTERVAL '5' MINUTE) AS last_instant, AVG(cents) AS mean, COUNT(DISTINCT page) AS pages
FROM clicks WHERE page <> 'ad'
GROUP BY SESSION(ts, INTERVAL '5' MINUTE), UPPER(visitor)
HAVING SESSION_END(ts, INTERVAL '5' MINUTE) < TIMESTAMP '2026-03-02 12:50:00';
