-- Addresses with unusual parts.
-- compare: append
SELECT
  id,
  PARSE_URL(u, 'PROTOCOL') AS c1,
  PARSE_URL(u, 'HOST') AS c2,
  PARSE_URL(u, 'PATH') AS c3,
  PARSE_URL(u, 'QUERY') AS c4,
  PARSE_URL(u, 'REF') AS c5,
  PARSE_URL(u, 'AUTHORITY') AS c6,
  PARSE_URL(u, 'FILE') AS c7,
  PARSE_URL(u, 'USERINFO') AS c8,
  PARSE_URL(u, 'QUERY', 'x') AS c9,
  PARSE_URL(u, 'QUERY', 'y') AS c10,
  PARSE_URL(u, 'host') AS c11,
  PARSE_URL(u, 'HOST', 'x') AS c12
FROM (VALUES
  (1, CAST('HTTP://Ex.com:80' AS STRING)),
  (2, CAST('http://[::1]:8/a?x=1&x=2&y#' AS STRING)),
  (3, CAST('ftp://u:p@h/p' AS STRING)),
  (4, CAST('file:/tmp/a' AS STRING)),
  (5, CAST('file:///tmp/a' AS STRING)),
  (6, CAST('mailto:a@b.c' AS STRING)),
  (7, CAST('s3://b/k' AS STRING)),
  (8, CAST(' http://h?a.b=1 ' AS STRING)),
  (9, CAST('http://h:x/' AS STRING)),
  (10, CAST('//h/p' AS STRING)),
  (11, CAST('http://h/a/../b#f?x=1' AS STRING)),
  (12, CAST('http://a@b@c/' AS STRING)),
  (13, CAST('http:p' AS STRING)),
  (14, CAST('http://h:/?' AS STRING))
) AS t (id, u);
