-- The second left join is bounded by a time that the first may leave NULL.
-- compare: append
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
CREATE TABLE scans (van INT, ts TIMESTAMP(0), WATERMARK FOR ts AS ts - INTERVAL '4' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'scans.csv', 'format' = 'csv');
SELECT o.id, v.van, s.van AS scanned
FROM orders o
LEFT JOIN vans v
  ON o.depot = v.depot AND v.ts BETWEEN o.ts AND o.ts + INTERVAL '8' SECOND
LEFT JOIN scans s
  ON s.van = v.van AND s.ts BETWEEN v.ts - INTERVAL '10' SECOND AND v.ts + INTERVAL '10' SECOND;
