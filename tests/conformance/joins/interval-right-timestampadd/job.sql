-- TIMESTAMPADD can spell the bounds of a right interval join.
-- compare: final
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
CREATE TABLE vans (van BIGINT, depot STRING, room INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'vans.csv', 'format' = 'csv');
SELECT o.id, v.van
FROM orders o
RIGHT OUTER JOIN vans v
  ON v.depot = o.depot AND v.ts >= TIMESTAMPADD(SECOND, -5, o.ts) AND TIMESTAMPADD(SECOND, 10, o.ts) > v.ts;
