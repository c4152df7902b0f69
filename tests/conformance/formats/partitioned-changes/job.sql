-- Change messages may lie in partitions.
-- compare: final
CREATE TABLE t (
  id INT, name STRING, kg DECIMAL(5, 2), shop INT
) PARTITIONED BY (shop) WITH (
  'connector' = 'filesystem',
  'path' = 't',
  'format' = 'maxwell-json'
);

SELECT * FROM t WHERE shop > 1;
