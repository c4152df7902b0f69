-- In batch mode no row is late.
-- compare: append

SET 'execution.runtime-mode' = 'batch';

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

SELECT visitor, window_start, window_end, COUNT(*) AS n
FROM CUMULATE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '10' MINUTE, INTERVAL '30' MINUTE) GROUP BY visitor, window_start, window_end;
