-- An order that is no time attribute revises earlier results.
-- compare: final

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

SELECT seq, price, SUM(price) OVER (PARTITION BY symbol ORDER BY price) AS up_to FROM ticks;
