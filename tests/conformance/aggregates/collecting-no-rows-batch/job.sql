-- What each collecting aggregate gives for no rows.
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

SET 'execution.runtime-mode' = 'batch';
SELECT COLLECT(item) AS a, ARRAY_AGG(item) AS b, LISTAGG(item) AS c, PERCENTILE(price, 0.5) AS d, STDDEV(price) AS e,
  APPROX_COUNT_DISTINCT(item) AS f
FROM sales
WHERE quantity > 100;
