-- DISTINCT drops repeated values from a variance.
-- compare: final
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

SELECT shop, VAR_POP(DISTINCT quantity) AS a, ROUND(STDDEV_SAMP(DISTINCT weight), 6) AS b
FROM sales
GROUP BY shop;
