-- A table without history has none to delete.
-- compare: changelog
-- fails: scraps
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE scraps (id INT PRIMARY KEY);
DELETE HISTORY FROM scraps;
