-- CURRENT_TIMESTAMP and NOW in time clauses, with intervals.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE tanks (id INT PRIMARY KEY, litres INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO tanks VALUES (1, 100);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE tanks SET litres = 80;
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE tanks SET litres = 55;
SET silt.commit_time = '2024-03-03 18:00:00';
SELECT litres FROM tanks FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP;
SELECT litres FROM tanks FOR SYSTEM_TIME AS OF NOW(6) - INTERVAL 1 DAY;
SELECT litres FROM tanks FOR SYSTEM_TIME AS OF TIMESTAMP NOW() - INTERVAL 2 DAY;
SELECT litres FROM tanks FOR SYSTEM_TIME FROM NOW() - INTERVAL 1 DAY TO NOW() ORDER BY litres;
SELECT litres FROM tanks FOR SYSTEM_TIME BETWEEN (NOW() - INTERVAL 1 YEAR) AND NOW() ORDER BY litres;
SELECT litres FROM tanks FOR SYSTEM_TIME AS OF CURRENT_DATE;
