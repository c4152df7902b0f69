-- CUMULATE over a changelog.
-- compare: append

CREATE TABLE bookings (
  id INT,
  room STRING,
  euros INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '1' HOUR
) WITH ('connector' = 'filesystem', 'path' = 'bookings.json', 'format' = 'debezium-json');

SELECT room, window_start, window_end, SUM(euros) AS euros, MIN(euros) AS least
FROM CUMULATE(TABLE bookings, DESCRIPTOR(ts), INTERVAL '15' MINUTE, INTERVAL '1' HOUR)
GROUP BY room, window_start, window_end;
