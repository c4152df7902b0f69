-- What counts as empty and as an error, in each mode.
-- compare: append
SELECT
  id,
  JSON_VALUE(d, '$.a' DEFAULT 'empty' ON EMPTY DEFAULT 'error' ON ERROR) AS c1,
  JSON_VALUE(d, 'lax $.a' DEFAULT 'empty' ON EMPTY DEFAULT 'error' ON ERROR) AS c2,
  JSON_VALUE(d, 'strict $.a' DEFAULT 'empty' ON EMPTY DEFAULT 'error' ON ERROR) AS c3,
  JSON_VALUE(d, '$') AS c4,
  JSON_EXISTS(d, '$.a' UNKNOWN ON ERROR) AS c5,
  JSON_EXISTS(d, 'lax $.a' UNKNOWN ON ERROR) AS c6,
  JSON_EXISTS(d, 'strict $.a' TRUE ON ERROR) AS c7,
  JSON_QUERY(d, '$.a' EMPTY ARRAY ON EMPTY EMPTY OBJECT ON ERROR) AS c8,
  JSON_QUERY(d, 'lax $.a' EMPTY ARRAY ON EMPTY EMPTY OBJECT ON ERROR) AS c9,
  JSON_QUERY(d, '$.a' WITH CONDITIONAL ARRAY WRAPPER) AS c10,
  JSON_QUERY(d, 'lax $.a' WITH UNCONDITIONAL ARRAY WRAPPER) AS c11,
  d IS JSON AS c12,
  d IS JSON SCALAR AS c13,
  d IS NOT JSON AS c14
FROM (VALUES
  (1, CAST('{"a":1}' AS STRING)),
  (2, CAST('{"a":null}' AS STRING)),
  (3, CAST('{"a":[1]}' AS STRING)),
  (4, CAST('{"a":{"b":1}}' AS STRING)),
  (5, CAST('{}' AS STRING)),
  (6, CAST('[1]' AS STRING)),
  (7, CAST('{bad' AS STRING)),
  (8, CAST('' AS STRING)),
  (9, CAST('7' AS STRING)),
  (10, CAST('{"a":1,"a":2}' AS STRING)),
  (11, CAST(NULL AS STRING))
) AS t (id, d);
