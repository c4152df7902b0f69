-- Empty matches, groups that take no part, and patterns that vary or are wrong.
-- compare: append
SELECT
  id,
  REGEXP(s, p) AS c1,
  REGEXP_REPLACE(s, p, '-') AS c2,
  REGEXP_EXTRACT(s, p) AS c3,
  REGEXP_EXTRACT(s, p, 1) AS c4,
  REGEXP_EXTRACT(s, p, -1) AS c5,
  REGEXP_COUNT(s, p) AS c6,
  REGEXP_INSTR(s, p) AS c7,
  REGEXP_SUBSTR(s, p) AS c8,
  REGEXP_EXTRACT_ALL(s, p) AS c9,
  REGEXP_EXTRACT_ALL(s, p, 0) AS c10,
  REGEXP_EXTRACT_ALL(s, p, 2) AS c11
FROM (VALUES
  (1, CAST('abc' AS STRING), CAST('' AS STRING)),
  (2, CAST('a茶b' AS STRING), CAST('x*' AS STRING)),
  (3, CAST('baac' AS STRING), CAST('a*' AS STRING)),
  (4, CAST('ab' AS STRING), CAST('(a)|(b)' AS STRING)),
  (5, CAST('ab' AS STRING), CAST('(x)?b' AS STRING)),
  (6, CAST('ab' AS STRING), CAST('(' AS STRING)),
  (7, CAST('a1é' AS STRING), CAST('\p{Alpha}+' AS STRING)),
  (8, CAST('aBc' AS STRING), CAST('[a-z&&[^a]]' AS STRING)),
  (9, CAST('a茶' AS STRING), CAST('\p{IsHan}' AS STRING)),
  (10, CAST('É' AS STRING), CAST('(?iu)é' AS STRING)),
  (11, CAST('a.b' AS STRING), CAST('\Q.\E' AS STRING)),
  (12, CAST('ab' AS STRING), CAST('[a[b]]+' AS STRING)),
  (13, CAST('é x' AS STRING), CAST('\b\w' AS STRING)),
  (14, CAST('aé' AS STRING), CAST('(?U)\w+' AS STRING)),
  (15, CAST('a-b' AS STRING), CAST('[\w-.]+' AS STRING)),
  (16, CAST('ab' AS STRING), CAST(NULL AS STRING))
) AS t (id, s, p);
