-- A timestamp names its folder as Java prints it.
-- compare: append
CREATE TABLE t (
  v INT, at_ TIMESTAMP(3)
) PARTITIONED BY (at_) WITH (
  'connector' = 'filesystem',
  'path' = 't',
  'format' = 'json'
);

SELECT * FROM t;
