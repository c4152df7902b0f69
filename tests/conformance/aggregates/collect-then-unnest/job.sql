-- A multiset from COLLECT is unnested with its repeats.
-- compare: final
CREATE TABLE stock (
  id INT,
  shop STRING,
  item STRING,
  quantity INT,
  price DECIMAL(10, 2)
) WITH (
  'connector' = 'filesystem',
  'path' = 'stock.json',
  'format' = 'debezium-json'
);

SELECT shop, item
FROM (SELECT shop, COLLECT(item) AS items FROM stock GROUP BY shop) AS s, UNNEST(s.items) AS u (item);
