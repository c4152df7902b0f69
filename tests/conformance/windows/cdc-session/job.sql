-- A change that is taken back still holds its session together.
-- compare: append

CREATE TABLE bookings (
  id INT,
  room STRING,
  euros INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '1' HOUR
) WITH ('connector' = 'filesystem', 'path' = 'bookings.json', 'format' = 'debezium-json');

SELECT room, window_start, window_end, COUNT(*) AS n, MAX(euros) AS most
FROM TABLE(SESSION(TABLE bookings PARTITION BY room, DESCRIPTOR(ts), INTERVAL '10' MINUTE))
GROUP BY room, window_start, window_end;
