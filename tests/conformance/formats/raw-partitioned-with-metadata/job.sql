-- Partition and metadata columns do not count against the one column of raw.
-- compare: append
CREATE TABLE log (
  host STRING, line STRING, name STRING METADATA FROM 'file.name'
) PARTITIONED BY (host) WITH (
  'connector' = 'filesystem',
  'path' = 'log',
  'format' = 'raw'
);

SELECT * FROM log WHERE line LIKE 'GET%';
