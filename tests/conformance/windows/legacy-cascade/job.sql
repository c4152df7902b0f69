-- A group window over the _ROWTIME of another.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT HOP_END(rt, INTERVAL '10' MINUTE, INTERVAL '20' MINUTE) AS closed, SUM(n) AS n
FROM (SELECT visitor, TUMBLE_ROWTIME(c.ts, INTERVAL '5' MINUTE) AS rt, COUNT(*) AS n FROM clicks c GROUP BY visitor, tumble(c.ts, INTERVAL '5' MINUTE))
GROUP BY HOP(rt, INTERVAL '10' MINUTE, INTERVAL '20' MINUTE);
