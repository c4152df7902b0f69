-- Counts and codes that are zero, negative or large.
-- compare: append
SELECT
  id,
  CHR(n) AS c1,
  REPEAT('a', MOD(n, 5)) AS c2,
  INSTR('banana', 'an', n) AS c3,
  INSTR('banana', 'an', 1, GREATEST(n, 1)) AS c4,
  INSTR('banana', 'a', -1, GREATEST(n, 1)) AS c5,
  SPLIT_INDEX('a,b,,c', ',', n) AS c6,
  SPLIT_INDEX('a,b', 44, n) AS c7,
  SPLIT_INDEX('a b  c', '', n) AS c8,
  SPLIT_INDEX('', ',', n) AS c9,
  SPLIT_INDEX('a::b:::c', '::', n) AS c10,
  BIN(n) AS c11,
  HEX(n) AS c12,
  IS_ALPHA(n) AS c13,
  ELT(n, 'a', 'bc') AS c14
FROM (VALUES
  (1, CAST(0 AS INT)),
  (2, CAST(-1 AS INT)),
  (3, CAST(1 AS INT)),
  (4, CAST(2 AS INT)),
  (5, CAST(-3 AS INT)),
  (6, CAST(200 AS INT)),
  (7, CAST(256 AS INT)),
  (8, CAST(353 AS INT)),
  (9, CAST(NULL AS INT))
) AS t (id, n);
