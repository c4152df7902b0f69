-- MATCH_ROWTIME is a time attribute, and late rows are left out of a pattern.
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

WITH rises AS (
SELECT *
FROM ticks MATCH_RECOGNIZE (
  PARTITION BY symbol
  ORDER BY ts
  MEASURES B.price - A.price AS rise, MATCH_ROWTIME() AS risen
  PATTERN (A B)
  DEFINE B AS B.price > A.price
) AS m)
SELECT window_start, COUNT(*) AS n, MAX(rise) AS best
FROM TABLE(TUMBLE(TABLE rises, DESCRIPTOR(risen), INTERVAL '30' SECOND))
GROUP BY window_start, window_end;
