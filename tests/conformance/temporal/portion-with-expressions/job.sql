-- The ends of a portion are expressions, and SET reads the row before it is cut.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE plans (id INT, fee INT, days INT, vf DATE, vt DATE, PERIOD FOR p (vf, vt), PRIMARY KEY (id, p WITHOUT OVERLAPS)) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO plans VALUES (1, 10, 0, '2024-01-01', '2025-01-01'), (2, 20, 0, '2024-03-01', '2024-03-20');
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE plans FOR PORTION OF p FROM CURRENT_DATE TO DATE '2024-03-01' + INTERVAL 1 MONTH SET fee = fee * 2, days = TIMESTAMPDIFF(DAY, vf, vt);
SET silt.commit_time = '2024-03-03 10:00:00';
DELETE FROM plans FOR PORTION OF p FROM '2024-12-01' TO '9999-12-31' WHERE id IN (SELECT 1);
SELECT * FROM plans ORDER BY id, vf;
SELECT id, fee, vf, vt, ROW_END AS until FROM plans FOR SYSTEM_TIME ALL ORDER BY id, ROW_START, vf;
