-- An UPDATE that changes no value still makes a version.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE lamps (id INT PRIMARY KEY, watts INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO lamps VALUES (1, 40), (2, 60);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE lamps SET watts = watts WHERE id = 1;
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE lamps SET watts = 1 WHERE id = 9;
SELECT id, watts, ROW_START AS since, ROW_END AS until FROM lamps FOR SYSTEM_TIME ALL ORDER BY id, since;
