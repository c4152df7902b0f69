-- Indexes answer for the present, and a value that a row gave up can be taken again.
-- compare: changelog
-- fails: members
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE members (id INT NOT NULL, email VARCHAR(30), city VARCHAR(10), PRIMARY KEY (id), UNIQUE KEY one_email (email), KEY by_city (city)) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO members VALUES (1, 'a@x', 'Lund'), (2, 'b@x', 'Lund'), (3, NULL, 'Graz'), (4, NULL, NULL);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE members SET email = 'c@x', city = 'Graz' WHERE id = 1;
SET silt.commit_time = '2024-03-03 10:00:00';
INSERT INTO members VALUES (5, 'a@x', 'Lund');
SELECT id FROM members WHERE city = 'Lund' ORDER BY id;
SELECT id FROM members FOR SYSTEM_TIME AS OF '2024-03-01 12:00:00' WHERE city = 'Lund' ORDER BY id;
SELECT id FROM members FOR SYSTEM_TIME ALL WHERE email = 'a@x' ORDER BY id;
SET silt.commit_time = '2024-03-04 10:00:00';
DROP INDEX one_email ON members;
SET silt.commit_time = '2024-03-05 10:00:00';
INSERT INTO members VALUES (6, 'a@x', 'Bern');
SET silt.commit_time = '2024-03-06 10:00:00';
CREATE UNIQUE INDEX again ON members (email);
