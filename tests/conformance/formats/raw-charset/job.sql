-- Text is converted from raw.charset.
-- compare: changelog
CREATE TABLE t (
  line STRING
) WITH (
  'connector' = 'filesystem',
  'path' = 't.txt',
  'format' = 'raw',
  'raw.charset' = 'ISO-8859-1'
);

SELECT UPPER(line) AS shout FROM t;
