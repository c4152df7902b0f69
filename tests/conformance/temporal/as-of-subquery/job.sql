-- The time of a clause comes from a scalar subquery.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE rates (code VARCHAR(3) PRIMARY KEY, rate DECIMAL(8,4)) WITH SYSTEM VERSIONING;
CREATE TABLE closings (name VARCHAR(10) PRIMARY KEY, closed_at DATETIME(6));
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO rates VALUES ('EUR', 1.1), ('GBP', 1.3);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE rates SET rate = 1.2 WHERE code = 'EUR';
SET silt.commit_time = '2024-03-03 10:00:00';
INSERT INTO closings VALUES ('early', '2024-03-01 23:00:00');
SELECT * FROM rates FOR SYSTEM_TIME AS OF (SELECT closed_at FROM closings WHERE name = 'early') ORDER BY code;
