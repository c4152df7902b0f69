-- In processing time rows are matched as they come.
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

SELECT *
FROM ticks MATCH_RECOGNIZE (
  PARTITION BY symbol
  ORDER BY pt
  MEASURES A.seq AS a, LAST(B.seq) AS b, FINAL SUM(B.price) - FIRST(A.price * 2) AS gain
  AFTER MATCH SKIP TO B
  PATTERN (A B+? C?)
  DEFINE B AS B.price > A.price AND B.side IS NOT NULL, C AS C.side = 'buy'
) AS m;
