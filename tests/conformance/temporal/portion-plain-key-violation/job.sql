-- Leftovers break a key that does not have the period.
-- compare: changelog
-- fails: rents
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE rents (flat INT PRIMARY KEY, rent INT, vf DATE, vt DATE, PERIOD FOR p (vf, vt));
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO rents VALUES (1, 500, '2024-01-01', '2025-01-01');
SET silt.commit_time = '2024-03-02 10:00:00';
DELETE FROM rents FOR PORTION OF p FROM '2024-01-01' TO '2024-02-01';
SELECT * FROM rents;
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE rents FOR PORTION OF p FROM '2024-05-01' TO '2024-06-01' SET rent = 1;
