-- An array of arrays is unnested twice.
-- compare: append
CREATE TABLE docs (
  id INT, tags ARRAY<STRING>, attrs MAP<STRING, INT>, items ARRAY<ROW<sku STRING, n INT>>, grid ARRAY<ARRAY<INT>>,
  ts TIMESTAMP(3), WATERMARK FOR ts AS ts
) WITH ('connector' = 'filesystem', 'path' = 'docs.json', 'format' = 'json');
SELECT id, r, c, x
FROM docs, UNNEST(grid) WITH ORDINALITY AS g (line, r), UNNEST(line) WITH ORDINALITY AS l (x, c);
