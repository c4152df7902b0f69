-- An old row is the new one with the values of "old" put back.
-- compare: changelog
CREATE TABLE products (
  id INT, name STRING, kg DECIMAL(5, 2)
) WITH (
  'connector' = 'filesystem',
  'path' = 'products.json',
  'format' = 'maxwell-json'
);

SELECT * FROM products;
