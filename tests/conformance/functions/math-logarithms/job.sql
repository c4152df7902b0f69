-- Logarithms and powers at the edges of their domains.
-- compare: append
SELECT
  id,
  LN(x) AS c1,
  LOG(x) AS c2,
  LOG2(x) AS c3,
  LOG10(x) AS c4,
  LOG(2, x) AS c5,
  EXP(x) AS c6,
  COT(x) AS c7,
  ASIN(x) AS c8,
  E() AS c9,
  PI AS c10,
  DEGREES(x) AS c11,
  LOG(x, 8) AS c12
FROM (VALUES
  (1, CAST(1 AS DOUBLE)),
  (2, CAST(0 AS DOUBLE)),
  (3, CAST(-1 AS DOUBLE)),
  (4, CAST(8 AS DOUBLE)),
  (5, CAST(0.5 AS DOUBLE)),
  (6, CAST(1000 AS DOUBLE)),
  (7, CAST(NULL AS DOUBLE))
) AS t (id, x);
