-- PERCENTILE forgets the values of deleted rows.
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

SELECT shop, PERCENTILE(quantity, 0.5) AS median, PERCENTILE(price, 0.25, quantity) AS weighted
FROM stock
GROUP BY shop;
