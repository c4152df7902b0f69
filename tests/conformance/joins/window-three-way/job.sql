-- The result of a window join joins a third window.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
CREATE TABLE scans (van INT, ts TIMESTAMP(0), WATERMARK FOR ts AS ts - INTERVAL '4' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'scans.csv', 'format' = 'csv');
SELECT o.id, v.van, s.ts
FROM (SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '20' SECOND))) o JOIN (SELECT * FROM TABLE(TUMBLE(TABLE vans, DESCRIPTOR(ts), INTERVAL '20' SECOND))) v
  ON o.window_start = v.window_start AND o.window_end = v.window_end AND o.depot = v.depot
LEFT JOIN (SELECT * FROM TABLE(TUMBLE(TABLE scans, DESCRIPTOR(ts), INTERVAL '20' SECOND))) s
  ON s.van = v.van AND s.window_start = v.window_start AND s.window_end = v.window_end;
