-- A blank line is an empty string, and only a carriage return that ends a line is dropped.
-- compare: changelog
CREATE TABLE log (
  line STRING, chars AS CHAR_LENGTH(line)
) WITH (
  'connector' = 'filesystem',
  'path' = 'log.txt',
  'format' = 'raw'
);

SELECT * FROM log;
