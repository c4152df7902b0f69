-- Variance merges across the slices of a window.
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

SELECT window_end, shop, STDDEV_SAMP(price) AS a, VAR_POP(quantity) AS b, ROUND(VAR_SAMP(weight), 6) AS c
FROM CUMULATE(TABLE sales, DESCRIPTOR(ts), INTERVAL '3' MINUTE, INTERVAL '6' MINUTE)
GROUP BY window_start, window_end, shop;
