-- Values each order in dollars, at the rate that was in force when it was placed.
-- Orders 1, 3 and 5 are each for 100 euros, and meet three different rates.

CREATE TABLE orders (
  id BIGINT, amount DECIMAL(10, 2), currency STRING, placed_at TIMESTAMP(3),
  WATERMARK FOR placed_at AS placed_at
) WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');

-- A database's change stream. The key and the watermark make it a versioned table.
CREATE TABLE rates (
  currency STRING, rate DECIMAL(10, 4), set_at TIMESTAMP(3),
  PRIMARY KEY (currency) NOT ENFORCED,
  WATERMARK FOR set_at AS set_at
) WITH ('connector' = 'filesystem', 'path' = 'rates.json', 'format' = 'debezium-json');

SELECT o.id, o.placed_at, o.amount, o.currency, r.rate, CAST(o.amount * r.rate AS DECIMAL(12, 2)) AS dollars
FROM orders AS o
JOIN rates FOR SYSTEM_TIME AS OF o.placed_at AS r ON o.currency = r.currency;
