-- Rows that fit two reluctant variables.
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
  MEASURES A.seq AS a, COUNT(B.seq) AS bs, COUNT(C.seq) AS cs, D.seq AS d
  AFTER MATCH SKIP PAST LAST ROW
  PATTERN (A B+? C+? D)
  DEFINE B AS B.price < 18, C AS C.price < 19, D AS D.price > 15
) AS m;
