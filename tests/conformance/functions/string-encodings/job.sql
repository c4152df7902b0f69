-- Hexadecimal, Base64 and URL encodings.
-- compare: append
SELECT
  id,
  HEX(s) AS c1,
  UNHEX(s) AS c2,
  TO_BASE64(s) AS c3,
  FROM_BASE64(TO_BASE64(s)) AS c4,
  URL_ENCODE(s) AS c5,
  URL_DECODE(s) AS c6,
  ENCODE(s, 'UTF-16') AS c7,
  ENCODE(s, 'utf-16le') AS c8,
  ENCODE(s, 'US-ASCII') AS c9,
  ENCODE(s, 'ISO-8859-1') AS c10,
  DECODE(ENCODE(s, 'UTF-8'), 'ISO-8859-1') AS c11,
  DECODE(ENCODE(s, 'UTF-8'), 'US-ASCII') AS c12,
  DECODE(ENCODE(s, 'UTF-16'), 'UTF-16') AS c13,
  DECODE(ENCODE(s, 'UTF-8'), 'UTF-16BE') AS c14,
  ENCODE(s, 'GBK') AS c15,
  CAST(FROM_BASE64('/w==') AS BYTES) AS c16
FROM (VALUES
  (1, CAST('abc' AS STRING)),
  (2, CAST('' AS STRING)),
  (3, CAST('146' AS STRING)),
  (4, CAST('e88cb6' AS STRING)),
  (5, CAST('z1' AS STRING)),
  (6, CAST('z12' AS STRING)),
  (7, CAST('茶 a+b*~._-/😀' AS STRING)),
  (8, CAST('a%20b+c%E8%8C%B6' AS STRING)),
  (9, CAST('%zz' AS STRING)),
  (10, CAST('%e8' AS STRING)),
  (11, CAST('50%' AS STRING)),
  (12, CAST(NULL AS STRING))
) AS t (id, s);
