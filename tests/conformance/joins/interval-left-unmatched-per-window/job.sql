-- Orders that no van took are counted by window.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
CREATE VIEW missed AS SELECT o.id, o.ts
FROM orders o
LEFT JOIN vans v
  ON o.depot = v.depot AND v.room >= o.qty AND v.ts BETWEEN o.ts AND o.ts + INTERVAL '15' SECOND
WHERE v.van IS NULL;
SELECT window_end, COUNT(*) AS n
FROM TABLE(TUMBLE(TABLE missed, DESCRIPTOR(ts), INTERVAL '10' SECOND))
GROUP BY window_start, window_end;
