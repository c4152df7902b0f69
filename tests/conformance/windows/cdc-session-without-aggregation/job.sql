-- SESSION alone over a changelog.
-- compare: final

CREATE TABLE bookings (
  id INT,
  room STRING,
  euros INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '1' HOUR
) WITH ('connector' = 'filesystem', 'path' = 'bookings.json', 'format' = 'debezium-json');

SELECT id, euros, window_start, window_end
FROM TABLE(SESSION(TABLE bookings PARTITION BY room, DESCRIPTOR(ts), INTERVAL '10' MINUTE));
