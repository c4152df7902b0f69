-- Every change of a balance should have its entries in the journal. One does not, and history finds its commit.
-- silt.commit_time gives the commits fixed dates. In use, they are stamped by the clock.

SET silt.commit_time = '2025-03-01 09:00:00';
CREATE TABLE balances (account STRING PRIMARY KEY, balance DECIMAL(12, 2) NOT NULL) WITH SYSTEM VERSIONING;
CREATE TABLE journal (
  entry BIGINT AUTO_INCREMENT PRIMARY KEY, account STRING NOT NULL, amount DECIMAL(12, 2) NOT NULL
) WITH SYSTEM VERSIONING;

-- The accounts that disagree with the journal. It is kept current by each commit.
CREATE MATERIALIZED VIEW breaks WITH SYSTEM VERSIONING AS
SELECT b.account, b.balance - COALESCE(j.total, 0) AS unexplained
FROM balances b LEFT JOIN (SELECT account, SUM(amount) AS total FROM journal GROUP BY account) j USING (account)
WHERE b.balance <> COALESCE(j.total, 0);

BEGIN;
INSERT INTO balances VALUES ('cash', 1000), ('savings', 5000);
INSERT INTO journal (account, amount) VALUES ('cash', 1000), ('savings', 5000);
COMMIT;

-- A transfer of 250 arrives as 205.
SET silt.commit_time = '2025-03-02 14:30:00';
BEGIN;
UPDATE balances SET balance = balance - 250 WHERE account = 'cash';
UPDATE balances SET balance = balance + 205 WHERE account = 'savings';
INSERT INTO journal (account, amount) VALUES ('cash', -250), ('savings', 250);
COMMIT;

SET silt.commit_time = '2025-03-03 10:00:00';
BEGIN;
UPDATE balances SET balance = balance + 12 WHERE account = 'savings';
INSERT INTO journal (account, amount) VALUES ('savings', 12);
COMMIT;

-- What is wrong, and since when.
SELECT *, ROW_START AS since FROM breaks;

-- The commits whose movements differ from their entries.
SELECT m.committed_at, m.account, m.moved, j.posted
FROM (
  SELECT txn, committed_at, account, SUM(CASE WHEN op LIKE '+%' THEN balance ELSE -balance END) AS moved
  FROM CHANGES(TABLE balances, TIMESTAMP '2025-03-01 00:00:00', TIMESTAMP '2025-04-01 00:00:00')
  GROUP BY txn, committed_at, account
) m
LEFT JOIN (
  SELECT ROW_START_TXN AS txn, account, SUM(amount) AS posted FROM journal GROUP BY ROW_START_TXN, account
) j USING (txn, account)
WHERE m.moved IS DISTINCT FROM j.posted;
