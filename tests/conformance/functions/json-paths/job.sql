-- Paths with wildcards, slices, descents and filters.
-- compare: append
SELECT
  id,
  JSON_QUERY(doc, '$.a[*].b') AS c1,
  JSON_QUERY(doc, '$..b') AS c2,
  JSON_QUERY(doc, '$.o.k[0:2]') AS c3,
  JSON_QUERY(doc, '$.o.k[-2:]') AS c4,
  JSON_QUERY(doc, '$.o.k[0,2]') AS c5,
  JSON_VALUE(doc, '$.o.k[-1]') AS c6,
  JSON_QUERY(doc, '$.o.*') AS c7,
  JSON_QUERY(doc, '$.a[?(@.b > 1)]') AS c8,
  JSON_QUERY(doc, '$.a[?(@.c == ''x'' || @.b == 2.5)].b') AS c9,
  JSON_VALUE(doc, '$.a[?(@.b == 1)].c') AS c10,
  JSON_VALUE(doc, '$.a.length()') AS c11,
  JSON_VALUE(doc, '$.a[1].b') AS c12,
  JSON_VALUE(doc, 'o.k[0]') AS c13,
  JSON_VALUE(doc, '$["a b"]') AS c14,
  JSON_QUERY(doc, '$.e[*]') AS c15,
  JSON_QUERY(doc, 'lax $.zz[*]') AS c16,
  JSON_QUERY(doc, '$.zz[*]') AS c17,
  JSON_QUERY(doc, '$.a[*].c') AS c18,
  JSON_QUERY(doc, 'lax $.a[*].c') AS c19,
  JSON_EXISTS(doc, '$.e[*]') AS c20,
  JSON_EXISTS(doc, '$..zz') AS c21,
  JSON_VALUE(doc, '$.o.k.[1]') AS c22,
  JSON_VALUE(doc, '$.[') AS c23,
  JSON_QUERY(doc, '$.o.k' RETURNING ARRAY<STRING>) AS c24,
  JSON_QUERY(doc, '$.a' RETURNING ARRAY<STRING>) AS c25,
  JSON_QUERY(doc, '$.a[*].b' WITH UNCONDITIONAL ARRAY WRAPPER) AS c26,
  JSON_QUERY(doc, '$.a[0][''b'',''c'']') AS c27,
  JSON_VALUE(doc, '$.a[1].b' RETURNING DOUBLE) AS c28
FROM (VALUES
  (1, CAST('{"a":[{"b":1,"c":"x"},{"b":2.50},{"b":null}],"n":null,"e":[],"o":{"k":[1,2,3]},"big":1e3,"a b":1}' AS STRING))
) AS t (id, doc);
