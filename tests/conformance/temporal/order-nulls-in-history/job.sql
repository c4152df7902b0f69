-- NULL comes first in ascending order and last in descending order.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE marks (id INT PRIMARY KEY, score INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO marks VALUES (1, NULL), (2, 5);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE marks SET score = 3 WHERE id = 1;
SELECT id, score FROM marks FOR SYSTEM_TIME ALL ORDER BY score, id;
SELECT id, score FROM marks FOR SYSTEM_TIME ALL ORDER BY score DESC, id;
SELECT AVG(score) AS mean, SUM(score) AS total FROM marks FOR SYSTEM_TIME ALL;
