-- A slide longer than the size leaves rows in no window.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT HOP_START(ts, INTERVAL '10' MINUTE, INTERVAL '3' MINUTE) AS opened, COUNT(*) AS n
FROM clicks GROUP BY HOP(ts, INTERVAL '10' MINUTE, INTERVAL '3' MINUTE);
