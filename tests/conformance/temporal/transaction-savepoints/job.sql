-- Work after a savepoint is undone, and the rest commits at one time.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE purses (id INT PRIMARY KEY, coins INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO purses VALUES (1, 10), (2, 20);
SET silt.commit_time = '2024-03-02 10:00:00';
BEGIN;
UPDATE purses SET coins = 11 WHERE id = 1;
SAVEPOINT half;
DELETE FROM purses WHERE id = 2;
INSERT INTO purses VALUES (3, 30);
SELECT * FROM purses ORDER BY id;
ROLLBACK TO SAVEPOINT half;
INSERT INTO purses VALUES (4, 40);
RELEASE SAVEPOINT half;
COMMIT WORK;
SELECT id, coins, ROW_START AS since, ROW_END AS until FROM purses FOR SYSTEM_TIME ALL ORDER BY id, since;
