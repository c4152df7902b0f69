-- The time attribute passes through UNNEST.
-- compare: append
CREATE TABLE docs (
  id INT, tags ARRAY<STRING>, attrs MAP<STRING, INT>, items ARRAY<ROW<sku STRING, n INT>>, grid ARRAY<ARRAY<INT>>,
  ts TIMESTAMP(3), WATERMARK FOR ts AS ts
) WITH ('connector' = 'filesystem', 'path' = 'docs.json', 'format' = 'json');
CREATE VIEW tagged AS SELECT ts, tag
FROM docs
INNER JOIN UNNEST(tags) AS t (tag)
  ON tag <> 'a';
SELECT window_end, tag, COUNT(*) AS n
FROM TABLE(TUMBLE(TABLE tagged, DESCRIPTOR(ts), INTERVAL '10' SECOND))
GROUP BY window_start, window_end, tag;
