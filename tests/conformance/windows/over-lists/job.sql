-- Aggregates that depend on order slide with the frame.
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

SELECT seq, LISTAGG(side, '>') OVER w AS path, ARRAY_AGG(price) OVER w AS prices
FROM ticks
WINDOW w AS (PARTITION BY symbol ORDER BY ts ROWS BETWEEN 2 PRECEDING AND CURRENT ROW);
