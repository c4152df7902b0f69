-- A RANGE frame holds the rows of the last ten seconds, with all that tie with this one.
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

SELECT seq, COUNT(*) OVER w AS n, SUM(price) OVER w AS total, COUNT(DISTINCT side) OVER w AS sides,
  MAX(side) OVER w AS top, FIRST_VALUE(side) OVER w AS opened, LAST_VALUE(price) OVER w AS closed
FROM ticks
WINDOW w AS (PARTITION BY symbol ORDER BY ts RANGE BETWEEN INTERVAL '10' SECOND PRECEDING AND CURRENT ROW);
