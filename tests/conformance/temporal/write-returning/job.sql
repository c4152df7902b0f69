-- INSERT, REPLACE and DELETE give back the rows that they wrote.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE notes (id INT AUTO_INCREMENT PRIMARY KEY, body VARCHAR(20), stars INT DEFAULT 3) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO notes (body) VALUES ('first'), ('second') RETURNING id, body, stars;
SET silt.commit_time = '2024-03-02 10:00:00';
REPLACE INTO notes VALUES (2, 'again', 5) RETURNING id, stars * 2 AS doubled;
SET silt.commit_time = '2024-03-03 10:00:00';
DELETE FROM notes WHERE id = 1 RETURNING *;
SELECT * FROM notes FOR SYSTEM_TIME ALL ORDER BY id, ROW_START;
