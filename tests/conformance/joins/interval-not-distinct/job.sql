-- IS NOT DISTINCT FROM pairs NULL keys within the interval.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
SELECT o.id, v.van
FROM orders o JOIN vans v
  ON NULLIF(o.depot, '') IS NOT DISTINCT FROM NULLIF(v.depot, '') AND v.ts BETWEEN o.ts AND o.ts + INTERVAL '20' SECOND;
