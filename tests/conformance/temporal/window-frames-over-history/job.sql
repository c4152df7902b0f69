-- Windows over versions use named frames, and subqueries find the latest before a time.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE meters (id INT PRIMARY KEY, kwh INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO meters VALUES (1, 5), (2, 7);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE meters SET kwh = kwh + 4;
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE meters SET kwh = kwh + 1 WHERE id = 1;
SELECT id, kwh, ROW_NUMBER() OVER (PARTITION BY id ORDER BY ROW_START DESC) AS age, LEAD(kwh) OVER (PARTITION BY id ORDER BY ROW_START) AS next_kwh, SUM(kwh) OVER (ORDER BY ROW_START) AS running, RANK() OVER (ORDER BY kwh DESC) AS place FROM meters FOR SYSTEM_TIME ALL ORDER BY id, ROW_START;
SELECT m.id, (SELECT h.kwh FROM meters FOR SYSTEM_TIME ALL h WHERE h.id = m.id AND h.ROW_END < '2030-01-01' ORDER BY h.ROW_END DESC LIMIT 1) AS before_kwh FROM meters m ORDER BY m.id;
