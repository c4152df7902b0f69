-- The limit on a row number stands in ON.
-- compare: final

CREATE TABLE staff (id INT, name STRING, dept INT, boss INT, pay DECIMAL(8, 2))
WITH ('connector' = 'filesystem', 'path' = 'staff.csv', 'format' = 'csv', 'csv.null-literal' = '');

CREATE TABLE sales (id INT, seller INT, part INT, amount DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT s.name, b.amount
FROM staff s LEFT JOIN (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY seller ORDER BY amount DESC) AS n FROM sales) b ON b.seller = s.id AND b.n = 1;
