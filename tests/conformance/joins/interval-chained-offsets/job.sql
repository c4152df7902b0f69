-- Offsets may stand on both sides, and the tightest bound counts.
-- compare: final
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
SELECT o.id, v.van
FROM orders o
LEFT JOIN vans v
  ON o.depot = v.depot AND INTERVAL '2' SECOND + o.ts - INTERVAL '0.5' SECOND <= v.ts + INTERVAL '6' SECOND AND v.ts < o.ts + INTERVAL '1' MINUTE AND v.ts <= o.ts + INTERVAL '0:12' MINUTE TO SECOND AND o.qty > 1;
