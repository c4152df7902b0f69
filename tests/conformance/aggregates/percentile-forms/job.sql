-- PERCENTILE takes an array of shares and a frequency, and skips frequencies that are not positive.
-- compare: changelog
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

SELECT shop, PERCENTILE(weight, 0.5) AS median, PERCENTILE(price, ARRAY[0, 0.25, 1]) AS spread,
  PERCENTILE(weight, 0.75, quantity) AS weighted
FROM sales
GROUP BY shop;
