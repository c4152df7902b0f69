-- SELECT DISTINCT with both bounds is a window aggregate.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT DISTINCT window_start, window_end, visitor FROM HOP(TABLE clicks, DESCRIPTOR(ts), INTERVAL '5' MINUTE, INTERVAL '10' MINUTE);
