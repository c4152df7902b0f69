-- A pattern may begin with a variable that has no rows.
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
  ORDER BY ts
  MEASURES FIRST(A.seq) AS a, COUNT(A.seq) AS n, SUM(A.price) AS total, B.seq AS b, LISTAGG(A.side) AS sides
  PATTERN (A* B)
  DEFINE A AS A.price < 12, B AS B.price > 8
) AS m;
