-- Digests of bytes, and lengths that vary.
-- compare: append
SELECT
  id,
  SHA2('a', n) AS c1,
  SHA2('a', 384) AS c2,
  MD5(x'01') AS c3,
  TO_BASE64(x'01ff') AS c4
FROM (VALUES
  (1, CAST(224 AS INT)),
  (2, CAST(512 AS INT)),
  (3, CAST(NULL AS INT))
) AS t (id, n);
