-- A generated column is computed for past versions too.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE boxes (id INT PRIMARY KEY, w INT, h INT, area BIGINT GENERATED ALWAYS AS (w * h) VIRTUAL) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO boxes (id, w, h) VALUES (1, 2, 3);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE boxes SET w = 5 WHERE area = 6;
SELECT * FROM boxes FOR SYSTEM_TIME ALL ORDER BY area;
