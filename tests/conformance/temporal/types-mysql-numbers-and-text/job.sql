-- Display widths, UNSIGNED and the kinds of TEXT.
-- compare: changelog
-- fails: stock
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE stock (id INT(11) UNSIGNED NOT NULL PRIMARY KEY, shelf SMALLINT(5) UNSIGNED, total BIGINT(20), weight DOUBLE, note MEDIUMTEXT, code CHAR(3)) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO stock VALUES (7, 65535, -9000000000, 0.25, 'naïve ☃', 'ab');
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE stock SET note = CONCAT(note, '!'), shelf = shelf - 1;
SELECT shelf, total, weight, note, code FROM stock FOR SYSTEM_TIME ALL ORDER BY shelf;
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE stock SET shelf = -1;
