-- A plain UPDATE may move a period's ends, but not past each other.
-- compare: changelog
-- fails: stays
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE stays (room INT, vf DATE, vt DATE, PERIOD FOR p (vf, vt), PRIMARY KEY (room, p WITHOUT OVERLAPS)) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO stays VALUES (1, '2024-01-01', '2024-01-05'), (1, '2024-01-08', '2024-01-09');
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE stays SET vt = '2024-01-08' WHERE vf = '2024-01-01';
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE stays SET vf = vf + INTERVAL 1 DAY WHERE vf = '2024-01-01';
SELECT * FROM stays FOR SYSTEM_TIME ALL ORDER BY ROW_START, vf;
SET silt.commit_time = '2024-03-04 10:00:00';
UPDATE stays SET vt = vf;
