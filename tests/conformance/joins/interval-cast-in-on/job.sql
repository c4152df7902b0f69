-- A CAST inside the condition still makes an interval join.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
SELECT a.id, b.van FROM orders a LEFT JOIN vans b ON a.depot = b.depot AND CAST(a.ts AS TIMESTAMP(3)) BETWEEN b.ts AND b.ts + INTERVAL '5' SECOND;
