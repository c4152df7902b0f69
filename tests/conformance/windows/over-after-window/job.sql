-- OVER can follow the time of a window.
-- compare: append

CREATE TABLE ticks (
  seq INT,
  symbol STRING,
  price INT,
  side STRING,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '2' SECOND
) WITH (
  'connector' = 'filesystem',
  'path' = 'ticks.csv',
  'format' = 'csv',
  'csv.null-literal' = 'NULL'
);

SELECT window_end, symbol, volume, SUM(volume) OVER (PARTITION BY symbol ORDER BY window_time ROWS 1 PRECEDING) AS two
FROM (
  SELECT window_end, window_time, symbol, SUM(price) AS volume
  FROM TABLE(TUMBLE(TABLE ticks, DESCRIPTOR(ts), INTERVAL '15' SECOND))
  GROUP BY window_start, window_end, window_time, symbol
);
