-- A number is its bytes, in the order that the option names.
-- compare: changelog
CREATE TABLE t (
  n INT
) WITH (
  'connector' = 'filesystem',
  'path' = 'n.bin',
  'format' = 'raw',
  'raw.endianness' = 'little-endian'
);

SELECT * FROM t;
