-- JSON_OBJECTAGG follows updates of a key's value.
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

SELECT shop, JSON_OBJECTAGG(item VALUE total) AS totals
FROM (SELECT shop, item, SUM(quantity) AS total FROM stock WHERE item IS NOT NULL GROUP BY shop, item)
GROUP BY shop;
