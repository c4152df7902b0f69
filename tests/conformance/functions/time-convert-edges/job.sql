-- Wrong times and zones.
-- compare: append
SELECT
  id,
  CONVERT_TZ(s, z, 'UTC') AS c1
FROM (VALUES
  (1, CAST('2026-03-08 02:30:00' AS STRING), CAST('America/New_York' AS STRING)),
  (2, CAST('2026-11-01 01:30:00' AS STRING), CAST('America/New_York' AS STRING)),
  (3, CAST('2026-01-01' AS STRING), CAST('UTC' AS STRING)),
  (4, CAST('2026-01-01 10:00:00.123' AS STRING), CAST('PST' AS STRING))
) AS t (id, s, z);
