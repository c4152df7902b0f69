-- JSON aggregates nest, sort keys, and treat NULL as their clause says.
-- compare: changelog
CREATE TABLE sales (
  shop STRING,
  item STRING,
  quantity INT,
  price DECIMAL(10, 2),
  weight DOUBLE,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts
) WITH (
  'connector' = 'filesystem',
  'path' = 'sales.csv',
  'format' = 'csv',
  'csv.null-literal' = 'NULL'
);

SELECT shop, JSON_ARRAYAGG(item) AS a, JSON_ARRAYAGG(price NULL ON NULL) AS b,
  JSON_ARRAYAGG(JSON_OBJECT('n' VALUE quantity)) AS c,
  JSON_OBJECTAGG(KEY DATE_FORMAT(ts, 'ss:mm') VALUE item) AS d,
  JSON_OBJECTAGG(DATE_FORMAT(ts, 'ss:mm') VALUE ARRAY[quantity] ABSENT ON NULL) AS e
FROM sales
GROUP BY shop;
