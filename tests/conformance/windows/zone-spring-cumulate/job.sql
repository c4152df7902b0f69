-- CUMULATE while the clocks change.
-- compare: append

SET 'table.local-time-zone' = 'America/New_York';

CREATE TABLE ticks (
  k STRING,
  n INT,
  ms BIGINT,
  ts AS TO_TIMESTAMP_LTZ(ms, 3),
  WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'ticks.csv', 'format' = 'csv');

SELECT window_start, window_end, COUNT(*) AS c FROM CUMULATE(TABLE ticks, DESCRIPTOR(ts), INTERVAL '1' HOUR, INTERVAL '6' HOUR) GROUP BY window_start, window_end;
