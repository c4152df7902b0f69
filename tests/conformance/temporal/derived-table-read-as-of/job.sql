-- A clause on a derived table or a WITH query reaches the tables inside that have none.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE sales (id INT PRIMARY KEY, shop VARCHAR(5), amount INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO sales VALUES (1, 'n', 10), (2, 's', 20), (3, 'n', 5);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE sales SET amount = amount * 2 WHERE shop = 'n';
SET silt.commit_time = '2024-03-03 10:00:00';
DELETE FROM sales WHERE id = 2;
SELECT * FROM (SELECT shop, SUM(amount) AS total FROM sales GROUP BY shop) FOR SYSTEM_TIME AS OF TIMESTAMP '2024-03-01 12:00:00' AS d ORDER BY shop;
WITH old AS (SELECT id, amount FROM sales FOR SYSTEM_TIME AS OF TIMESTAMP '2024-03-01 12:00:00') SELECT old.id, s.amount - old.amount AS gain FROM old LEFT JOIN sales s ON s.id = old.id ORDER BY old.id;
SELECT * FROM (SELECT id, amount FROM sales) FOR SYSTEM_TIME ALL AS d ORDER BY id, amount;
