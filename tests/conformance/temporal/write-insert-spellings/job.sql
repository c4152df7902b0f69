-- INSERT takes SET, VALUE, an empty row and DEFAULT in place of a value.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE tins (id INT AUTO_INCREMENT PRIMARY KEY, label VARCHAR(10) DEFAULT 'plain', grams INT DEFAULT 400) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO tins SET label = 'beans', grams = 415;
SET silt.commit_time = '2024-03-02 10:00:00';
INSERT INTO tins (label) VALUE ('peas');
SET silt.commit_time = '2024-03-03 10:00:00';
INSERT INTO tins () VALUES ();
SET silt.commit_time = '2024-03-04 10:00:00';
INSERT INTO tins VALUES (DEFAULT, DEFAULT, 800), (NULL, 'corn', DEFAULT);
SET silt.commit_time = '2024-03-05 10:00:00';
UPDATE tins SET label = DEFAULT, grams = DEFAULT WHERE id = 1;
SELECT id, label, grams, ROW_START AS since, ROW_END AS until FROM tins FOR SYSTEM_TIME ALL ORDER BY id, since;
