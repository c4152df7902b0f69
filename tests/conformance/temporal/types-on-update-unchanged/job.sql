-- ON UPDATE CURRENT_TIMESTAMP stays put when an UPDATE changes no value.
-- compare: changelog
SET silt.commit_time = '2019-01-01 00:00:00';
CREATE TABLE cards (id INT PRIMARY KEY, pin INT, touched DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6));
SET silt.commit_time = '2024-03-01 10:00:00';
INSERT INTO cards (id, pin) VALUES (1, 1111), (2, 2222);
SET silt.commit_time = '2024-03-02 10:00:00';
UPDATE cards SET pin = 1111;
SELECT * FROM cards ORDER BY id;
