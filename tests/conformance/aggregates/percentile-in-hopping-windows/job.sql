-- Aggregates that cannot merge and those that can share a sliding window.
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

SELECT window_end, PERCENTILE(weight, 0.5) AS median, VAR_POP(price) AS spread, COLLECT(shop) AS shops
FROM TABLE(HOP(TABLE sales, DESCRIPTOR(ts), INTERVAL '2' MINUTE, INTERVAL '4' MINUTE))
GROUP BY window_start, window_end;
