-- A CHECK over two columns passes NULL and holds for updates.
-- compare: changelog
-- fails: spans
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE spans (id INT PRIMARY KEY, low INT, high INT, CONSTRAINT ordered CHECK (low <= high)) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO spans VALUES (1, 1, 2), (2, NULL, 0);
SELECT * FROM spans ORDER BY id;
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE spans SET low = 3 WHERE id = 1;
