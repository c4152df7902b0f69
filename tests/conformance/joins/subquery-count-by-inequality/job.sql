-- A subquery that is correlated by an inequality.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT name, (SELECT COUNT(*) + 1 FROM staff t WHERE t.pay > s.pay) AS place
FROM staff s;
