-- 10,000 lookups by key, ten for each item.  The total for items.sql is 10010000.
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_memoize = off;
SELECT sum(price) FROM generate_series(0, 9999) g JOIN item ON id = g % 1000 + 1;
