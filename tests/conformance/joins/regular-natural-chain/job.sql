-- NATURAL joins on the names that both sides have.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE depts (dept BIGINT, title VARCHAR(20), budget INT)
WITH ('connector' = 'filesystem', 'path' = 'depts.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE sales (id INT, seller INT, part INT, amount DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT *
FROM staff NATURAL JOIN depts NATURAL LEFT JOIN (SELECT seller AS id, COUNT(*) AS sold FROM sales GROUP BY seller);
