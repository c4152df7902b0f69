-- An unbounded frame leaves out rows at or behind the watermark.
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

SELECT seq, SUM(price) OVER (PARTITION BY symbol ORDER BY ts ROWS UNBOUNDED PRECEDING) AS total FROM ticks;
