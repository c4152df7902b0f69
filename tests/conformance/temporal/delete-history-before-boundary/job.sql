-- DELETE HISTORY BEFORE keeps a version that ends at exactly that time.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE dials (id INT PRIMARY KEY, mark INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO dials VALUES (1, 1), (2, 1);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE dials SET mark = 2;
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE dials SET mark = 3 WHERE id = 1;
SET silt.commit_time = '2024-03-04 10:00:00';
DELETE FROM dials WHERE id = 2;
SET silt.commit_time = '2024-03-05 10:00:00';
DELETE HISTORY FROM dials BEFORE SYSTEM_TIME TIMESTAMP '2024-03-03 10:00:00';
SELECT id, mark, ROW_START AS since, ROW_END AS until FROM dials FOR SYSTEM_TIME ALL ORDER BY id, since;
SET silt.commit_time = '2024-03-06 10:00:00';
DELETE HISTORY FROM dials BEFORE SYSTEM_TIME '2024-03-03 10:00:00.000001';
SELECT id, mark FROM dials FOR SYSTEM_TIME ALL ORDER BY id, ROW_START;
SET silt.commit_time = '2024-03-07 10:00:00';
UPDATE dials SET mark = 4;
SELECT id, mark FROM dials FOR SYSTEM_TIME AS OF TIMESTAMP '2024-03-03 12:00:00' ORDER BY id;
