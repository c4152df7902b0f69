-- A match waits for an attempt that began before it, until WITHIN ends that.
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
  MEASURES A.seq AS a, C.seq AS c
  PATTERN (A B*? C) WITHIN INTERVAL '25' SECOND
  DEFINE C AS C.price > A.price + 6
) AS m;
