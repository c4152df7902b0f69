-- Java's format strings.
-- compare: append
SELECT
  id,
  PRINTF('%d|%5d|%-5d|%05d|%+d|%,d|%(d|%x|%#o|%X', n, n, n, n, n, n * 100000, n, n, n, n) AS c1,
  PRINTF('%f|%.2f|%10.1f|%,.0f|%e|%.2E|%g|%s|%010.2f', x, x, x, x, x, x, x, x, x) AS c2,
  PRINTF('%s|%4s|%-4s|%.1s|%S|%b|%%|%n|%2$s|%<s', s, n, s, s, s, s) AS c3,
  PRINTF('%d', s) AS c4,
  PRINTF('%s %s', s) AS c5,
  PRINTF('%c', 65) AS c6,
  PRINTF('%s %b', TRUE, FALSE) AS c7,
  PRINTF('%f', n) AS c8,
  PRINTF('%q') AS c9,
  PRINTF('%s', 1.25) AS c10
FROM (VALUES
  (1, CAST(42 AS INT), CAST(1234.565 AS DOUBLE), CAST('ab' AS STRING)),
  (2, CAST(-7 AS INT), CAST(-0.00015 AS DOUBLE), CAST('茶' AS STRING)),
  (3, CAST(NULL AS INT), CAST(NULL AS DOUBLE), CAST(NULL AS STRING))
) AS t (id, n, x, s);
