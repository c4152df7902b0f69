-- Rows are joined to their window's greatest value by its end.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
SELECT o.id, w.most
FROM orders o JOIN (SELECT window_end, MAX(qty) AS most
FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '20' SECOND))
GROUP BY window_start, window_end) w
  ON o.qty = w.most AND o.ts BETWEEN w.window_end - INTERVAL '20' SECOND AND w.window_end;
