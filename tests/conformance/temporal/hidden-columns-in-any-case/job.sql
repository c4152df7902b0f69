-- The system time columns are found in lower case and through an alias, and stay out of a star.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE kites (id INT PRIMARY KEY, colour VARCHAR(8)) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO kites VALUES (1, 'red');
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE kites SET colour = 'blue';
SELECT k.*, k.row_start, row_end FROM kites FOR SYSTEM_TIME ALL k ORDER BY row_start;
SELECT a.colour AS was, b.colour AS became FROM kites FOR SYSTEM_TIME ALL a JOIN kites FOR SYSTEM_TIME ALL b ON a.id = b.id AND a.row_end = b.row_start;
SELECT id, old.colour FROM kites JOIN kites FOR SYSTEM_TIME AS OF '2024-03-01 12:00:00' AS old USING (id);
