-- The spread of integers is truncated, and that of decimals has six places.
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

SELECT shop, VAR_POP(quantity) AS a, var_samp(ALL quantity) AS b, STDDEV_POP(quantity) AS c,
  STDDEV(CAST(quantity AS BIGINT)) AS d, VAR_POP(price) AS e, VARIANCE(price) AS f, STDDEV_POP(price) AS g,
  STDDEV_SAMP(price) AS h
FROM sales
GROUP BY shop;
