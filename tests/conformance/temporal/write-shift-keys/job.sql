-- Every key moves up by one, onto the place of the next.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE queue (id INT PRIMARY KEY, rank_no INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO queue VALUES (1, 30), (2, 10), (3, 20);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE queue SET id = id + 1 ORDER BY id DESC;
SELECT * FROM queue ORDER BY id;
