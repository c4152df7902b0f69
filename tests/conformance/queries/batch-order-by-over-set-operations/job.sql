-- INTERSECT binds tighter than UNION, and ORDER BY applies to the whole.
-- compare: changelog

SET 'execution.runtime-mode' = 'batch';

CREATE TABLE sales (
  shop STRING,
  item STRING,
  euros INT,
  ts TIMESTAMP(3),
  pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'sales.json', 'format' = 'json');

(SELECT item, euros FROM sales ORDER BY euros DESC, item LIMIT 2)
UNION SELECT item, euros FROM sales INTERSECT SELECT * FROM (VALUES ('tea', 10), ('jam', 10), ('fig', 20), ('oil', 80))
EXCEPT SELECT 'tea', 10
ORDER BY euros DESC, 1;
