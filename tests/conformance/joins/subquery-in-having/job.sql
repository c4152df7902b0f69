-- HAVING compares with a subquery.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE depts (dept BIGINT, title VARCHAR(20), budget INT)
WITH ('connector' = 'filesystem', 'path' = 'depts.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT dept, SUM(pay) AS cost
FROM staff GROUP BY dept HAVING SUM(pay) > (SELECT MAX(budget) FROM depts WHERE title <> 'Design') AND dept IN (SELECT dept FROM depts);
