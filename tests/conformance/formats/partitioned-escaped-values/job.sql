-- Folder names are unescaped, and values take their types.
-- compare: append
CREATE TABLE t (
  v INT, p STRING, ok BOOLEAN
) PARTITIONED BY (p, ok) WITH (
  'connector' = 'filesystem',
  'path' = 't',
  'format' = 'csv'
);

SELECT * FROM t;
