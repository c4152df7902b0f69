-- A period and a key WITHOUT OVERLAPS are added to rows that are there.
-- compare: changelog
-- fails: lets
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE lets (flat INT NOT NULL, rent INT, vf DATE NOT NULL, vt DATE NOT NULL);
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO lets VALUES (1, 500, '2024-01-01', '2024-07-01'), (1, 550, '2024-07-01', '2025-01-01');
SET silt.commit_time = '2024-03-02 10:00:00';
ALTER TABLE lets ADD PERIOD FOR term (vf, vt);
SET silt.commit_time = '2024-03-03 10:00:00';
ALTER TABLE lets ADD UNIQUE (flat, term WITHOUT OVERLAPS);
SET silt.commit_time = '2024-03-04 10:00:00';
UPDATE lets FOR PORTION OF term FROM '2024-06-01' TO '2024-08-01' SET rent = 0;
SELECT * FROM lets ORDER BY vf;
SET silt.commit_time = '2024-03-05 10:00:00';
INSERT INTO lets VALUES (1, 1, '2024-12-31', '2025-02-01');
