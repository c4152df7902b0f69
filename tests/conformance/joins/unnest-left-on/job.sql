-- A left join pads a row none of whose elements passes ON.
-- compare: append
CREATE TABLE docs (
  id INT, tags ARRAY<STRING>, attrs MAP<STRING, INT>, items ARRAY<ROW<sku STRING, n INT>>, grid ARRAY<ARRAY<INT>>,
  ts TIMESTAMP(3), WATERMARK FOR ts AS ts
) WITH ('connector' = 'filesystem', 'path' = 'docs.json', 'format' = 'json');
SELECT id, tag
FROM docs
LEFT JOIN UNNEST(tags) AS t (tag)
  ON tag = 'a';
