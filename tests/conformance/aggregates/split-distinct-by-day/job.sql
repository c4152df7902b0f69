-- DISTINCT counts that are split among threads add up to the same table.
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

SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.mini-batch.allow-latency' = '1 s';
SET 'table.exec.mini-batch.size' = '5';
SET 'table.optimizer.distinct-agg.split.enabled' = 'true';
SELECT CAST(ts AS DATE) AS dt, COUNT(DISTINCT item) AS a, COUNT(DISTINCT shop) FILTER (WHERE quantity > 15) AS b,
  SUM(DISTINCT quantity) AS c, AVG(price) AS d, MAX(item) AS e, COUNT(*) AS f
FROM sales
GROUP BY CAST(ts AS DATE);
