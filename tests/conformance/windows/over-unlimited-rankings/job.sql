-- Rankings in event time that no filter limits.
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

SELECT seq, RANK() OVER w AS place, DENSE_RANK() OVER w AS tier
FROM ticks
WINDOW w AS (PARTITION BY symbol ORDER BY ts);
