-- LISTAGG with FILTER in each grouping set.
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

SELECT shop, LISTAGG(item, '; ') FILTER (WHERE quantity > 8) AS items, COLLECT(DISTINCT item) AS kinds
FROM sales
GROUP BY ROLLUP (shop);
