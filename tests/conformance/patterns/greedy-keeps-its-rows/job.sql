-- A row that fits a greedy variable goes to no later one, even past its greatest count.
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
  MEASURES A.seq AS a, COUNT(B.seq) AS bs, C.seq AS c
  PATTERN (A B{1,2} C)
  DEFINE B AS B.price < 12, C AS C.price > 6
) AS m;
