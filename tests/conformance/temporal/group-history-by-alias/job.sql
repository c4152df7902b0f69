-- History is grouped and filtered by select aliases over its system time.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE doors (id INT PRIMARY KEY, opens INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO doors VALUES (1, 0), (2, 0), (3, 0);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE doors SET opens = 1 WHERE id < 3;
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE doors SET opens = 2 WHERE id = 1;
SELECT CAST(ROW_START AS DATE) AS day, COUNT(*) AS made FROM doors FOR SYSTEM_TIME ALL GROUP BY day HAVING made > 1 ORDER BY day;
SELECT YEAR(ROW_START) AS y, MONTH(ROW_START) AS m, COUNT(DISTINCT id) AS n FROM doors FOR SYSTEM_TIME ALL GROUP BY y, m;
SELECT DATE(ROW_START) AS d, MAX(opens) AS most FROM doors FOR SYSTEM_TIME ALL GROUP BY 1 ORDER BY 1;
SELECT id, TIMESTAMPDIFF(HOUR, ROW_START, ROW_END) AS hours FROM doors FOR SYSTEM_TIME ALL WHERE ROW_END < '2030-01-01' ORDER BY id, ROW_START;
