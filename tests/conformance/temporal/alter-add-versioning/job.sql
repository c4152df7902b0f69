-- History starts when versioning is added, and goes when it is dropped.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE desks (id INT PRIMARY KEY, room INT);
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO desks VALUES (1, 10), (2, 20);
SET silt.commit_time = '2024-03-02 10:00:00';
ALTER TABLE desks ADD SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE desks SET room = 11 WHERE id = 1;
SELECT id, room, ROW_START AS since, ROW_END AS until FROM desks FOR SYSTEM_TIME ALL ORDER BY id, since;
SELECT * FROM desks FOR SYSTEM_TIME AS OF TIMESTAMP '2024-03-02 12:00:00' ORDER BY id;
SET silt.commit_time = '2024-03-04 10:00:00';
ALTER TABLE desks DROP SYSTEM VERSIONING;
SELECT * FROM desks ORDER BY id;
