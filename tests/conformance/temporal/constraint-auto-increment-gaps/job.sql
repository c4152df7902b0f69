-- Numbers go on after an explicit one, and are not given again after a delete.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE tickets (id INT NOT NULL AUTO_INCREMENT, seat VARCHAR(3), PRIMARY KEY (id)) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO tickets (seat) VALUES ('a'), ('b');
SET silt.commit_time = '2024-03-02 10:00:00';
INSERT INTO tickets VALUES (10, 'c');
SET silt.commit_time = '2024-03-03 10:00:00';
INSERT INTO tickets VALUES (NULL, 'd');
SET silt.commit_time = '2024-03-04 10:00:00';
DELETE FROM tickets WHERE id = 11;
SET silt.commit_time = '2024-03-05 10:00:00';
INSERT INTO tickets (seat) VALUES ('e');
SET silt.commit_time = '2024-03-06 10:00:00';
INSERT INTO tickets VALUES (5, 'f');
SET silt.commit_time = '2024-03-07 10:00:00';
INSERT INTO tickets VALUES (0, 'g');
SELECT * FROM tickets FOR SYSTEM_TIME ALL ORDER BY id;
