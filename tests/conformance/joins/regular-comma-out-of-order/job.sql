-- The first two tables have no condition between them.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE depts (dept BIGINT, title VARCHAR(20), budget INT)
WITH ('connector' = 'filesystem', 'path' = 'depts.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE sales (id INT, seller INT, part INT, amount DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT *
FROM sales x, depts d, staff s WHERE x.seller = s.id AND s.dept = d.dept AND x.amount * 2 > 15;
