-- The window_time of an aggregate bounds an interval join.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
SELECT o.id, w.n
FROM orders o
LEFT JOIN (SELECT depot, window_time AS wt, COUNT(*) AS n
FROM TABLE(TUMBLE(TABLE vans, DESCRIPTOR(ts), INTERVAL '20' SECOND))
GROUP BY depot, window_start, window_end, window_time) w
  ON o.depot = w.depot AND o.ts > w.wt AND o.ts <= w.wt + INTERVAL '20' SECOND;
