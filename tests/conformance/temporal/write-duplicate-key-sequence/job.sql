-- The rows of one upsert act in turn, and may mix old and proposed values.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE tallies (word VARCHAR(10) PRIMARY KEY, seen INT NOT NULL, best INT) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO tallies VALUES ('a', 1, 4);
SET silt.commit_time = '2024-03-02 10:00:00';
INSERT INTO tallies VALUES ('a', 2, 3), ('b', 1, 1), ('a', 4, 9), ('b', 1, 7) ON DUPLICATE KEY UPDATE seen = (VALUES(seen) + seen), best = GREATEST(best, VALUES(best));
SELECT * FROM tallies ORDER BY word;
SELECT * FROM tallies FOR SYSTEM_TIME AS OF TIMESTAMP '2024-03-01 12:00:00';
