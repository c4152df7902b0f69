-- A line that quotes only its first empty field is a row.
-- compare: changelog
CREATE TABLE t (
  a STRING, b STRING
) WITH (
  'connector' = 'filesystem',
  'path' = 't.csv',
  'format' = 'csv'
);

SELECT * FROM t;
