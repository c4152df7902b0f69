-- UPDATE and DELETE joined to another table change only their target.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE items (id INT PRIMARY KEY, kind VARCHAR(8), price DECIMAL(8,2)) WITH SYSTEM VERSIONING;
CREATE TABLE rises (kind VARCHAR(8) PRIMARY KEY, percent INT);
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO items VALUES (1, 'tea', 4.00), (2, 'rice', 2.50), (3, 'salt', 1.00);
SET silt.commit_time = '2024-03-02 10:00:00';
INSERT INTO rises VALUES ('tea', 10), ('rice', 0);
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE items i JOIN rises r ON r.kind = i.kind SET i.price = i.price + r.percent * 0.01 WHERE r.percent > 0;
SET silt.commit_time = '2024-03-04 10:00:00';
DELETE items FROM items JOIN rises ON rises.kind = items.kind WHERE rises.percent = 0;
SELECT id, price, ROW_START AS since, ROW_END AS until FROM items FOR SYSTEM_TIME ALL ORDER BY id, since;
