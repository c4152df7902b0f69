-- A table keeps its history under a new name, and a new table of the old name has none.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE drafts (id INT PRIMARY KEY, words INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO drafts VALUES (1, 100);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE drafts SET words = 200;
SET silt.commit_time = '2024-03-03 10:00:00';
RENAME TABLE drafts TO essays;
SET silt.commit_time = '2024-03-04 10:00:00';
CREATE TABLE drafts LIKE essays;
SET silt.commit_time = '2024-03-05 10:00:00';
INSERT INTO drafts VALUES (1, 1);
SELECT * FROM essays FOR SYSTEM_TIME ALL ORDER BY words;
SELECT * FROM drafts FOR SYSTEM_TIME ALL;
SET silt.commit_time = '2024-03-06 10:00:00';
DROP TABLE drafts, essays;
