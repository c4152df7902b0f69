-- A correlated COUNT of no rows is 0.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE sales (id INT, seller INT, part INT, amount DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT name
FROM staff s WHERE (SELECT COUNT(*) FROM sales x WHERE x.seller = s.id) = 0;
