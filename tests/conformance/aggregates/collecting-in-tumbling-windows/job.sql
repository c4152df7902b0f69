-- LISTAGG and ARRAY_AGG keep the order of arrival within a window.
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

SELECT window_start, LISTAGG(item, ' | ') AS items, ARRAY_AGG(quantity RESPECT NULLS) AS quantities,
  COUNT(DISTINCT shop) AS shops
FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '3' MINUTE))
GROUP BY window_start, window_end;
