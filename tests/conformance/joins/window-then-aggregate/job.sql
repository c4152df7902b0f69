-- A window join keeps its windows, so they can be grouped by.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
SELECT o.window_start, o.window_end, COUNT(*) AS pairs, SUM(v.room) AS room
FROM (SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '20' SECOND))) o JOIN (SELECT * FROM TABLE(TUMBLE(TABLE vans, DESCRIPTOR(ts), INTERVAL '20' SECOND))) v
  ON o.window_start = v.window_start AND o.window_end = v.window_end
GROUP BY o.window_start, o.window_end;
