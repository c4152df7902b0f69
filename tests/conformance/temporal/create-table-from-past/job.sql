-- CREATE TABLE AS copies a past state, with or without history of its own.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE herds (id INT PRIMARY KEY, cows INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO herds VALUES (1, 10), (2, 20);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE herds SET cows = cows + 1;
SET silt.commit_time = '2024-03-03 10:00:00';
CREATE TABLE census AS SELECT id, cows FROM herds FOR SYSTEM_TIME AS OF TIMESTAMP '2024-03-01 12:00:00';
SET silt.commit_time = '2024-03-04 10:00:00';
CREATE TABLE tracked WITH SYSTEM VERSIONING AS SELECT id, cows FROM herds;
SET silt.commit_time = '2024-03-05 10:00:00';
UPDATE tracked SET cows = 0 WHERE id = 1;
SELECT * FROM census ORDER BY id;
SELECT id, cows, ROW_START AS since FROM tracked FOR SYSTEM_TIME ALL ORDER BY id, since;
