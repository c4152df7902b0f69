-- The separators of STR_TO_MAP are regular expressions.
-- compare: append
SELECT
  id,
  STR_TO_MAP(s) AS c1,
  STR_TO_MAP(s, '\|', ':') AS c2,
  STR_TO_MAP(s, ',\s*', '\s*=\s*') AS c3,
  SPLIT(s, ',') AS c4,
  STR_TO_MAP(s, '|', ':') AS c5
FROM (VALUES
  (1, CAST('' AS STRING)),
  (2, CAST('a=1,' AS STRING)),
  (3, CAST(',a=1' AS STRING)),
  (4, CAST('a=1=2, b = 3' AS STRING)),
  (5, CAST('a:1|b:2' AS STRING)),
  (6, CAST('=' AS STRING)),
  (7, CAST('a=1,,b=2,,' AS STRING))
) AS t (id, s);
