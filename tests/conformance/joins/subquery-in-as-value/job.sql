-- IN and NOT IN are NULL when a NULL leaves them open.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE depts (dept BIGINT, title VARCHAR(20), budget INT)
WITH ('connector' = 'filesystem', 'path' = 'depts.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT name, dept IN (SELECT dept FROM depts) AS any_dept, dept NOT IN (SELECT dept FROM depts WHERE budget > 0) AS unfunded
FROM staff;
