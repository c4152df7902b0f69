-- RANGE offsets on numbers, in both directions.
-- compare: append

SET 'execution.runtime-mode' = 'batch';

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

SELECT seq,
  COUNT(*) OVER (ORDER BY price RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING) AS near,
  SUM(price) OVER (PARTITION BY symbol ORDER BY price DESC RANGE 3 PRECEDING) AS above,
  FIRST_VALUE(side) OVER (PARTITION BY symbol ORDER BY seq) AS first_side,
  LAST_VALUE(side) OVER (PARTITION BY symbol ORDER BY seq) AS last_side,
  SUM(price) OVER (ORDER BY seq ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING) AS earlier
FROM ticks;
