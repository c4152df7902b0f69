-- Collecting aggregates and variance slide with an OVER frame.
-- compare: append
CREATE TABLE sales (
  shop STRING,
  item STRING,
  quantity INT,
  price DECIMAL(10, 2),
  weight DOUBLE,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts
) WITH (
  'connector' = 'filesystem',
  'path' = 'sales.csv',
  'format' = 'csv',
  'csv.null-literal' = 'NULL'
);

SELECT ts, LISTAGG(item, '') OVER w AS a, COLLECT(quantity) OVER w AS b, VAR_POP(price) OVER w AS c
FROM sales
WINDOW w AS (PARTITION BY shop ORDER BY ts ROWS BETWEEN 2 PRECEDING AND CURRENT ROW);
