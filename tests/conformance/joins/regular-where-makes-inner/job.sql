-- A filter that removes all padded rows leaves an insert-only join.
-- compare: append

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE depts (dept BIGINT, title VARCHAR(20), budget INT)
WITH ('connector' = 'filesystem', 'path' = 'depts.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT s.name, d.title
FROM staff s LEFT JOIN depts d ON s.dept = d.dept WHERE d.budget > 1000;
