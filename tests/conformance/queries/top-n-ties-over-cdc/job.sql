-- Ties and duplicates in a change stream.
-- compare: final

CREATE TABLE stock (item STRING, shelf INT, units BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'stock.json', 'format' = 'debezium-json');

SELECT shelf, item, units, rn
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shelf ORDER BY units DESC) AS rn FROM stock)
WHERE rn <= 3;
