-- Every assignment of an UPDATE reads the old row.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE pairs (id INT PRIMARY KEY, a INT, b INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO pairs VALUES (1, 10, 20), (2, NULL, 5);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE pairs SET a = b, b = a;
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE pairs AS p SET p.a = p.a + p.b, p.b = p.a WHERE p.id = 1;
SELECT id, a, b, ROW_START AS since FROM pairs FOR SYSTEM_TIME ALL ORDER BY id, since;
