-- OVER keeps the time attribute, so a window can follow it.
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

CREATE VIEW moves AS
SELECT symbol, ts, price - LAG(price) OVER (PARTITION BY symbol ORDER BY ts) AS move FROM ticks;

SELECT window_start, symbol, SUM(ABS(move)) AS travel
FROM TABLE(TUMBLE(TABLE moves, DESCRIPTOR(ts), INTERVAL '20' SECOND))
GROUP BY window_start, window_end, symbol;
