-- A subquery inside a subquery, over changes.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE depts (dept BIGINT, title VARCHAR(20), budget INT)
WITH ('connector' = 'filesystem', 'path' = 'depts.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE sales (id INT, seller INT, part INT, amount DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE stock (part INT, units INT)
WITH ('connector' = 'filesystem', 'path' = 'stock.json', 'format' = 'debezium-json');

SELECT title
FROM depts d WHERE EXISTS (SELECT 1 FROM staff s WHERE s.dept = d.dept AND s.id IN (
  SELECT seller FROM sales x WHERE NOT EXISTS (SELECT 1 FROM stock k WHERE k.part = x.part)));
