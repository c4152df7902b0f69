-- A scalar subquery without an aggregate follows its changes.
-- compare: final

CREATE TABLE sales (id INT, seller INT, part INT, amount DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE stock (part INT, units INT)
WITH ('connector' = 'filesystem', 'path' = 'stock.json', 'format' = 'debezium-json');

SELECT id, (SELECT units FROM stock k WHERE k.part = x.part) AS units
FROM sales x;
