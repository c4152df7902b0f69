-- A portion of a row passes to another key, and its leftovers get new numbers.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE duties (id INT AUTO_INCREMENT PRIMARY KEY, guard VARCHAR(5), vf DATETIME, vt DATETIME, PERIOD FOR shift (vf, vt), UNIQUE (guard, shift WITHOUT OVERLAPS));
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO duties (guard, vf, vt) VALUES ('ann', '2024-05-01 08:00:00', '2024-05-01 20:00:00'), ('bo', '2024-05-01 08:00:00', '2024-05-01 12:00:00');
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE duties FOR PORTION OF shift FROM '2024-05-01 12:00:00' TO '2024-05-01 14:00:00' SET guard = 'bo' WHERE guard = 'ann';
SELECT guard, vf, vt FROM duties ORDER BY guard, vf;
SELECT COUNT(DISTINCT id) AS ids FROM duties;
