-- Cumulating windows are joined step by step.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
SELECT o.id, v.van, o.window_end, v.window_end AS van_end
FROM (SELECT * FROM TABLE(CUMULATE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '30' SECOND))) o
FULL JOIN (SELECT * FROM TABLE(CUMULATE(TABLE vans, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '30' SECOND))) v
  ON o.window_start = v.window_start AND o.window_end = v.window_end AND o.depot = v.depot;
