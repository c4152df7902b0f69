-- A field that has the name of a partition column is passed over.
-- compare: append
CREATE TABLE t (
  v INT, p STRING
) PARTITIONED BY (p) WITH (
  'connector' = 'filesystem',
  'path' = 't',
  'format' = 'json'
);

SELECT * FROM t WHERE p = 'a' OR v = 3;
