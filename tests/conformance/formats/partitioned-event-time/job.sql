-- Event time may be computed from a partition column.
-- compare: append
CREATE TABLE t (
  tod STRING, dt STRING, ts AS TO_TIMESTAMP(dt || ' ' || tod), WATERMARK FOR ts AS ts - INTERVAL '3' DAY
) PARTITIONED BY (dt) WITH (
  'connector' = 'filesystem',
  'path' = 't',
  'format' = 'csv'
);

SELECT window_start, COUNT(*) AS n
FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' DAY))
GROUP BY window_start, window_end;
