-- A time with more digits than its column is cut, and a decimal is rounded.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE laps (id INT PRIMARY KEY, at0 DATETIME, at3 DATETIME(3), made DATETIME DEFAULT CURRENT_TIMESTAMP, made3 DATETIME(3) DEFAULT NOW(3), day DATE DEFAULT CURRENT_DATE, price DECIMAL(6,2)) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00.987654';
INSERT INTO laps (id, at0, at3, price) VALUES (1, '2024-01-01 00:00:00.9', TIMESTAMP '2024-01-01 00:00:00.123999', 1.50);
SELECT * FROM laps;
