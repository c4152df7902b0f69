-- A seed gives Java's sequence, whether it is a constant or comes from the row.
-- compare: changelog
CREATE TABLE draws (n INT) WITH ('connector' = 'filesystem', 'path' = 'draws.csv', 'format' = 'csv');

SELECT n, RAND(7) AS fraction, RAND_INTEGER(7, 100) AS below_100, RAND_INTEGER(-3, 16) AS nibble, RAND(n) AS own FROM draws;
