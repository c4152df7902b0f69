-- The bounds are in ON and the key is in WHERE.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
SELECT o.depot, o.id, v.van
FROM orders o JOIN vans v
  ON v.ts BETWEEN o.ts - INTERVAL '7' SECOND AND o.ts
WHERE UPPER(o.depot) = UPPER(v.depot) AND (o.qty = 1 OR v.room > 2);
