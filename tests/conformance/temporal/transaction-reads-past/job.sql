-- Inside a transaction that has written, the past is as it was.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE purses (id INT PRIMARY KEY, coins INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO purses VALUES (1, 10), (2, 20);
SET silt.commit_time = '2024-03-02 10:00:00';
START TRANSACTION READ WRITE;
UPDATE purses SET coins = coins + 1;
DELETE FROM purses WHERE id = 2;
SELECT * FROM purses ORDER BY id;
SELECT * FROM purses FOR SYSTEM_TIME AS OF TIMESTAMP '2024-03-01 12:00:00' ORDER BY id;
COMMIT;
SELECT * FROM purses FOR SYSTEM_TIME AS OF TIMESTAMP '2024-03-02 12:00:00' ORDER BY id;
