-- The next match starts at the first row of a variable.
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

SELECT *
FROM ticks MATCH_RECOGNIZE (
  PARTITION BY symbol
  ORDER BY ts
  MEASURES A.seq AS a, FIRST(B.seq) AS b, LAST(price) AS last_price, LAST(price, 1) AS before_last, FIRST(side) AS opened, MAX(B.side) AS top
  AFTER MATCH SKIP TO FIRST B
  PATTERN (A B{2,} C)
  DEFINE B AS AVG(B.price) < 12, C AS price > LAST(price, 1)
) AS m;
