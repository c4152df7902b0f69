-- The mean rating of each word in reviews, by the reviewer's domain. First build the library, as functions.c says.
CREATE FUNCTION split_address AS 'split_address' LANGUAGE C USING LIBRARY 'libfunctions.so';
CREATE FUNCTION words AS 'words' LANGUAGE C USING LIBRARY 'libfunctions.so';
CREATE FUNCTION weighted_avg AS 'weighted_avg' LANGUAGE C USING LIBRARY 'libfunctions.so';
CREATE FUNCTION domain_of(address STRING) RETURNS STRING AS 'LOWER(split_address(address).domain)';

CREATE VIEW reviews (author, review, stars, votes) AS VALUES
  ('a@example.com', 'fast and small', 5, 3),
  ('b@EXAMPLE.com', 'too small', 1, 1),
  ('c@example.org', 'fast', 4, 2);

SET 'execution.runtime-mode' = 'batch';

SELECT domain_of(author) AS domain, word, weighted_avg(stars, votes) AS rating
FROM reviews, LATERAL TABLE(words(review))
WHERE word IN ('fast', 'small')
GROUP BY domain_of(author), word;
