-- The types of a group window's columns in a zone.
-- compare: append

SET 'table.local-time-zone' = 'America/New_York';

CREATE TABLE ticks (
  k STRING,
  n INT,
  ms BIGINT,
  ts AS TO_TIMESTAMP_LTZ(ms, 3),
  WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'ticks.csv', 'format' = 'csv');

SELECT TUMBLE_START(ts, INTERVAL '30' MINUTE) AS s, TUMBLE_ROWTIME(ts, INTERVAL '30' MINUTE) AS r, COUNT(*) AS c FROM ticks GROUP BY TUMBLE(ts, INTERVAL '30' MINUTE);
