-- Conditions under OR, and a spelt-out null-safe equality.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE depts (dept BIGINT, title VARCHAR(20), budget INT)
WITH ('connector' = 'filesystem', 'path' = 'depts.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT s.name, d.title, t.name AS peer
FROM staff s JOIN depts d ON s.dept = d.dept OR (s.dept IS NULL AND d.dept IS NULL)
LEFT JOIN staff t ON (t.boss = s.id AND t.pay > 600) OR (t.boss = s.id AND t.pay IS NULL);
