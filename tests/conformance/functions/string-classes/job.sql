-- Character codes and classes outside ASCII.
-- compare: append
SELECT
  id,
  ASCII(s) AS c1,
  INITCAP(s) AS c2,
  IS_ALPHA(s) AS c3,
  IS_DIGIT(s) AS c4,
  IS_DECIMAL(s) AS c5,
  REVERSE(s) AS c6,
  HASH_CODE(s) AS c7,
  TRANSLATE(s, 'a茶1a', 'X😀') AS c8,
  TRANSLATE(s, 'ab', CAST(NULL AS STRING)) AS c9,
  TRANSLATE(s, CAST(NULL AS STRING), 'a') AS c10,
  SPLIT(s, '') AS c11,
  LPAD(s, 6, '') AS c12,
  RPAD(s, -1, 'x') AS c13
FROM (VALUES
  (1, CAST('éa Éb' AS STRING)),
  (2, CAST('茶' AS STRING)),
  (3, CAST('a1b c_d' AS STRING)),
  (4, CAST('١٢' AS STRING)),
  (5, CAST('1e5' AS STRING)),
  (6, CAST(' 1' AS STRING)),
  (7, CAST('+1' AS STRING)),
  (8, CAST('.5' AS STRING)),
  (9, CAST('1.' AS STRING)),
  (10, CAST('NaN' AS STRING)),
  (11, CAST('1d' AS STRING)),
  (12, CAST('0x1F' AS STRING)),
  (13, CAST('abc' AS STRING)),
  (14, CAST('' AS STRING)),
  (15, CAST(NULL AS STRING))
) AS t (id, s);
