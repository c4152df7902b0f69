-- One ALTER adds the system time columns, their period and versioning.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE desks (id INT PRIMARY KEY, room INT);
SET silt.commit_time = '2024-03-01 10:00:00';
ALTER TABLE desks ADD COLUMN s TIMESTAMP(6) GENERATED ALWAYS AS ROW START, ADD COLUMN e TIMESTAMP(6) GENERATED ALWAYS AS ROW END, ADD PERIOD FOR SYSTEM_TIME (s, e), ADD SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-02 10:00:00';
INSERT INTO desks (id, room) VALUES (1, 10);
SET silt.commit_time = '2024-03-03 10:00:00';
UPDATE desks SET room = 11;
SELECT * FROM desks FOR SYSTEM_TIME ALL ORDER BY s;
