-- Without WITHIN, an attempt that never ends holds back later matches.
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
  MEASURES A.seq AS a, C.seq AS c, MATCH_ROWTIME() AS known
  PATTERN (A B*? C)
  DEFINE C AS C.price > A.price + 6
) AS m;
