-- In batch mode padded rows are never taken back.
-- compare: append

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE depts (dept BIGINT, title VARCHAR(20), budget INT)
WITH ('connector' = 'filesystem', 'path' = 'depts.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE sales (id INT, seller INT, part INT, amount DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'csv.null-literal' = '');

SET 'execution.runtime-mode' = 'batch';
SELECT d.title, s.name, 100 / (SELECT COUNT(*) FROM sales) AS each_sale
FROM depts d FULL JOIN staff s ON s.dept = d.dept AND s.pay < d.budget / 2;
