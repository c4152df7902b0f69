-- A keyed Maxwell table feeds an aggregate.
-- compare: final
CREATE TABLE products (
  id INT, name STRING, kg DECIMAL(5, 2), PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'filesystem',
  'path' = 'products.json',
  'format' = 'maxwell-json'
);

SELECT name, SUM(kg) AS kg FROM products GROUP BY name;
