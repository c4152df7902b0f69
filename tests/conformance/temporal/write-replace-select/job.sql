-- REPLACE takes a query, and meets two keys at once.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE desks (id INT PRIMARY KEY, phone INT UNIQUE, who VARCHAR(5)) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO desks VALUES (1, 11, 'a'), (2, 22, 'b'), (3, 33, 'c');
SET silt.commit_time = '2024-03-02 10:00:00';
REPLACE desks SET id = 1, phone = 22, who = 'ab';
SET silt.commit_time = '2024-03-03 10:00:00';
REPLACE INTO desks SELECT id, phone, who FROM desks FOR SYSTEM_TIME AS OF '2024-03-01 12:00:00' WHERE id = 2;
SELECT *, ROW_START AS since, ROW_END AS until FROM desks FOR SYSTEM_TIME ALL ORDER BY id, since;
