-- Columns are dropped, renamed, widened and placed in one statement, and history follows.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE crates (id INT PRIMARY KEY, tag VARCHAR(4), kilos SMALLINT, spare INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO crates VALUES (1, 'a', 10, 0);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE crates SET kilos = 12;
SET silt.commit_time = '2024-03-03 10:00:00';
ALTER TABLE crates DROP COLUMN spare, CHANGE tag label VARCHAR(20), MODIFY kilos BIGINT, ADD COLUMN port VARCHAR(8) DEFAULT 'none' AFTER id;
SET silt.commit_time = '2024-03-04 10:00:00';
UPDATE crates SET label = 'a much longer one', kilos = 5000000000;
SET silt.commit_time = '2024-03-05 10:00:00';
ALTER TABLE crates ALTER COLUMN port SET DEFAULT 'Oslo';
SET silt.commit_time = '2024-03-06 10:00:00';
INSERT INTO crates (id) VALUES (2);
SELECT * FROM crates FOR SYSTEM_TIME ALL ORDER BY id, ROW_START;
