-- September is reported on 2 October. Afterwards one payment is corrected, and another moves to October.
-- The export has a row for each version of a payment, and three of its columns make it a bitemporal view.

CREATE TABLE payments (transaction_id STRING, amount DECIMAL(10, 2), booked_on DATE, updated_at TIMESTAMP(0))
WITH ('connector' = 'filesystem', 'path' = 'payments.csv', 'format' = 'csv');

CREATE MATERIALIZED VIEW payment_history WITH (
  'history.business-key' = 'transaction_id',
  'history.valid-time' = 'booked_on',
  'history.recorded-time' = 'updated_at',
  'history.kind' = 'events'
) AS SELECT * FROM payments;

CREATE VIEW takings AS SELECT COUNT(*) AS payments, SUM(amount) AS total FROM payment_history;

-- September as it was reported.
SET silt.as_of = '2025-09-30';
SET silt.as_recorded = '2025-10-02';
SELECT * FROM takings;

-- September as it is known now.
RESET silt.as_recorded;
SELECT * FROM takings;

-- What was believed about each payment, and from when.
RESET silt.as_of;
SELECT transaction_id, amount, booked_on, ROW_START AS believed_from
FROM payment_history FOR SYSTEM_TIME ALL
ORDER BY transaction_id, believed_from;
