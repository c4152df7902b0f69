-- Subqueries under OR.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE sales (id INT, seller INT, part INT, amount DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE stock (part INT, units INT)
WITH ('connector' = 'filesystem', 'path' = 'stock.json', 'format' = 'debezium-json');

SELECT name
FROM staff s WHERE EXISTS (SELECT * FROM sales x WHERE x.seller = s.id AND x.amount > 15) OR id IN (SELECT part FROM stock WHERE units > 0) OR pay < 400;
