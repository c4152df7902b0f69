-- A table is refilled from its own past, and from its own present.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE lots (id INT PRIMARY KEY, qty INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO lots VALUES (1, 5), (2, 6), (3, 7);
SET silt.commit_time = '2024-03-02 10:00:00';
DELETE FROM lots WHERE id < 3;
SET silt.commit_time = '2024-03-03 10:00:00';
INSERT INTO lots SELECT id + 10, qty FROM lots FOR SYSTEM_TIME AS OF TIMESTAMP '2024-03-01 12:00:00';
SET silt.commit_time = '2024-03-04 10:00:00';
INSERT INTO lots SELECT id + 100, qty + 1 FROM lots;
SET silt.commit_time = '2024-03-05 10:00:00';
DELETE FROM lots WHERE qty > (SELECT AVG(qty) FROM lots FOR SYSTEM_TIME AS OF '2024-03-01 12:00:00' AS old);
SELECT id, qty, ROW_START AS since, ROW_END AS until FROM lots FOR SYSTEM_TIME ALL ORDER BY id;
