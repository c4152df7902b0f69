-- Dates and times compare with text and with one another, and take MariaDB's literals.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE visits (id INT PRIMARY KEY, day DATE, at DATETIME(6), flag BOOLEAN) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO visits VALUES (1, '2024-01-05', '2024-01-05', TRUE), (2, DATE '2024-01-06', DATE '2024-01-05', 0), (3, '2024-01-07', '2024-01-07T08:00:00', 1);
SELECT id FROM visits WHERE day = at ORDER BY id;
SELECT id FROM visits WHERE day >= TIMESTAMP '2024-01-05 12:00:00' ORDER BY id;
SELECT id FROM visits WHERE at BETWEEN '2024-01-05' AND '2024-01-07' AND flag ORDER BY id;
SELECT id FROM visits WHERE day IN ('2024-01-05', '2024-01-07') AND ROW_START = '2024-03-01 10:00:00' ORDER BY id;
SELECT id, LEAST(at, ROW_START) AS first, GREATEST(day, DATE '2024-01-06') AS last FROM visits ORDER BY id;
