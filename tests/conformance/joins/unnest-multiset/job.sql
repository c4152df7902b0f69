-- A multiset gives each element as often as it holds it.
-- compare: final
CREATE TABLE orders (id INT, depot STRING, qty INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');
SELECT depot, q
FROM (SELECT depot, COLLECT(qty) AS qs
FROM orders
GROUP BY depot), UNNEST(qs) AS t (q);
