-- Unknown types and bad lines are skipped on request.
-- compare: changelog
CREATE TABLE products (
  id INT, name STRING, kg DECIMAL(5, 2)
) WITH (
  'connector' = 'filesystem',
  'path' = 'products.json',
  'format' = 'maxwell-json',
  'maxwell-json.ignore-parse-errors' = 'true'
);

SELECT * FROM products;
