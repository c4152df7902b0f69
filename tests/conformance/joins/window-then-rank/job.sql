-- The best pair of each window.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
SELECT id, van
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY ws, we ORDER BY id DESC, van) AS n
FROM (SELECT o.id, v.van, o.window_start AS ws, o.window_end AS we
FROM (SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '20' SECOND))) o, (SELECT * FROM TABLE(TUMBLE(TABLE vans, DESCRIPTOR(ts), INTERVAL '20' SECOND))) v
WHERE o.window_start = v.window_start AND o.window_end = v.window_end AND o.depot = v.depot))
WHERE n <= 2;
