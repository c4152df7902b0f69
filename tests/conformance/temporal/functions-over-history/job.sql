-- MariaDB's common date and NULL functions over versions.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE loans (id INT PRIMARY KEY, due DATE, holder VARCHAR(5)) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO loans VALUES (1, '2024-03-31', NULL);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE loans SET due = DATE_ADD(due, INTERVAL 1 MONTH), holder = 'al';
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE loans SET due = DATE_SUB(due, INTERVAL 2 DAY);
SELECT due, IFNULL(holder, '-') AS who, DATEDIFF(due, ROW_START) AS days_left, DAY(due) AS d, IF(holder <=> NULL, 'free', 'out') AS state FROM loans FOR SYSTEM_TIME ALL ORDER BY ROW_START;
SELECT due FROM loans FOR SYSTEM_TIME AS OF DATE_SUB(TIMESTAMP '2024-03-03 12:00:00', INTERVAL 1 DAY);
SELECT due FROM loans FOR SYSTEM_TIME ALL ORDER BY ROW_START LIMIT 1, 1;
