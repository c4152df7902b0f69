-- Default names of a map.
-- compare: append
CREATE TABLE docs (
  id INT, tags ARRAY<STRING>, attrs MAP<STRING, INT>, items ARRAY<ROW<sku STRING, n INT>>, grid ARRAY<ARRAY<INT>>,
  ts TIMESTAMP(3), WATERMARK FOR ts AS ts
) WITH ('connector' = 'filesystem', 'path' = 'docs.json', 'format' = 'json');
SELECT * FROM (SELECT id, attrs
FROM docs
WHERE id > 1), UNNEST(attrs) WITH ORDINALITY;
