-- Variance takes rows back, with FILTER too.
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

SELECT shop, VAR_SAMP(quantity) AS a, STDDEV_POP(price) FILTER (WHERE quantity > 1) AS b,
  ROUND(STDDEV(CAST(price AS DOUBLE)), 6) AS c
FROM stock
GROUP BY shop;
