-- Distinct visitors so far, through a view.
-- compare: append

CREATE TABLE clicks (
  visitor STRING,
  page STRING,
  cents INT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '3' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');

CREATE VIEW so_far AS
SELECT window_start AS opened, window_end AS closed, visitor, cents * 2 AS doubled
FROM TABLE(CUMULATE(DATA => TABLE clicks, TIMECOL => DESCRIPTOR(ts), STEP => INTERVAL '10' MINUTE, SIZE => INTERVAL '30' MINUTE));

SELECT opened, closed, COUNT(DISTINCT visitor) AS visitors, SUM(DISTINCT doubled) AS doubled,
  COUNT(DISTINCT visitor) FILTER (WHERE doubled > 20) AS buyers
FROM so_far GROUP BY closed, opened;
