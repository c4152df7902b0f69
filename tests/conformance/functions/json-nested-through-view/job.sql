-- JSON that a function has just built nests without quotes; JSON that is a column or a choice is a string.
-- compare: changelog
CREATE TABLE visits (id INT, page STRING, ms DOUBLE, share FLOAT) WITH (
  'connector' = 'filesystem', 'path' = 'visits.csv', 'format' = 'csv'
);
CREATE VIEW described AS SELECT id, page, ms, share, JSON_OBJECT('host' VALUE PARSE_URL(page, 'HOST')) AS site FROM visits;

SELECT
  id,
  JSON_OBJECT('site' VALUE site, 'ms' VALUE ms, 'share' VALUE share) AS through_view,
  JSON_ARRAY(CASE WHEN id = 1 THEN JSON_ARRAY(id) ELSE page END) AS chosen,
  JSON_OBJECT('query' VALUE STR_TO_MAP(PARSE_URL(page, 'QUERY'), '&', '=')) AS query_map,
  ARRAY_JOIN(ARRAY_SORT(ARRAY_DISTINCT(SPLIT(PARSE_URL(page, 'PATH'), '/'))), '|') AS parts,
  TYPEOF(ms) AS ms_type,
  CURRENT_DATABASE() AS db
FROM described;
