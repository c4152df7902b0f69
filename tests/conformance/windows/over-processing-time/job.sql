-- In processing time rows are taken as they come.
-- compare: append

CREATE TABLE ticks (
  seq INT,
  symbol STRING,
  price INT,
  side STRING,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '2' SECOND
) WITH (
  'connector' = 'filesystem',
  'path' = 'ticks.csv',
  'format' = 'csv',
  'csv.null-literal' = 'NULL'
);

SELECT seq, AVG(CAST(price AS DECIMAL(6, 2))) OVER w AS mean, MIN(side) OVER w AS least, VAR_POP(price) OVER w AS spread
FROM ticks
WINDOW w AS (PARTITION BY symbol ORDER BY pt ROWS BETWEEN 3 PRECEDING AND CURRENT ROW);
