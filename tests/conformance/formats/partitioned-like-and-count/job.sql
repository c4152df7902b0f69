-- LIKE takes the partition key along, and a query may read nothing but that.
-- compare: final
CREATE TABLE t (
  v INT, p STRING
) PARTITIONED BY (p) WITH (
  'connector' = 'filesystem',
  'path' = 't',
  'format' = 'csv'
);

CREATE TABLE u LIKE t;

SELECT p, COUNT(*) AS n FROM u WHERE UPPER(p) IN ('A', 'B') GROUP BY p;
