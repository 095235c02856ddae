-- The soak's tables, and its work as functions.  Each check holds in any one snapshot, so
-- it holds on a standby and after a crash too.  A failed check raises "wrong answer".

CREATE EXTENSION amcheck;
CREATE EXTENSION pageinspect;
CREATE EXTENSION pagefile;

-- 2,000 families of 10 accounts.  Each family's balances add up to 0.
CREATE TABLE accounts (id int PRIMARY KEY, family int, name text UNIQUE, balance bigint);
INSERT INTO accounts SELECT n, n / 10, 'account ' || n, 0 FROM generate_series(0, 19999) AS n;
CREATE INDEX ON accounts (family) INCLUDE (balance);

-- Seldom changed, so mostly all-visible, and larger than the pool.
CREATE TABLE squares (n bigint PRIMARY KEY, square bigint, digits char(60));
INSERT INTO squares SELECT n, n * n, n FROM generate_series(0::bigint, 49999) AS n;

-- A batch's items come and go together, which splits, deletes and recycles index pages.
CREATE TABLE batches (id int PRIMARY KEY, size int);
INSERT INTO batches SELECT n, 0 FROM generate_series(0, 49) AS n;
CREATE TABLE items (batch int, n int, PRIMARY KEY (batch, n));
CREATE INDEX ON items (batch);
CREATE INDEX ON squares USING brin (square) WITH (pages_per_range = 4);
CREATE INDEX ON squares USING hash (digits);

VACUUM ANALYZE;
DO $$ BEGIN PERFORM buffers.keep('squares_pkey'); END $$;

CREATE FUNCTION pick(n int) RETURNS int RETURN floor(random() * n);

-- Mostly small numbers, so that some pages are hot.
CREATE FUNCTION pick_skewed(n int) RETURNS int RETURN floor(random() ^ 6 * n);

CREATE FUNCTION expect(what text, got anycompatible, wanted anycompatible) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
	IF got IS DISTINCT FROM wanted THEN
		RAISE 'wrong answer: % is %, not %', what, got, wanted;
	END IF;
END $$;

-- STABLE functions see one snapshot throughout.
CREATE FUNCTION check_family(f int) RETURNS void STABLE LANGUAGE plpgsql AS $$
DECLARE
	answer text;
BEGIN
	SELECT concat_ws(' ', count(by_id), sum(by_id), count(by_name), sum(by_name),
					 (SELECT count(*) || ' ' || sum(balance) FROM accounts WHERE family = f))
	INTO answer
	FROM (SELECT (SELECT balance FROM accounts WHERE id = n) AS by_id,
				 (SELECT balance FROM accounts WHERE name = 'account ' || n) AS by_name
		  FROM generate_series(f * 10, f * 10 + 9) AS n) AS members;
	PERFORM expect('family ' || f, answer, '10 0 10 0 10 0');
END $$;

CREATE FUNCTION check_squares(first int) RETURNS void STABLE LANGUAGE plpgsql AS $$
DECLARE
	right_rows bigint;
BEGIN
	SELECT count(*) INTO right_rows FROM generate_series(first, first + 99) AS k
	WHERE (SELECT square FROM squares WHERE n = k) = k::bigint * k;
	PERFORM expect('the count of squares from ' || first, right_rows, 100);
END $$;

CREATE FUNCTION check_batch(b int) RETURNS void STABLE LANGUAGE plpgsql AS $$
DECLARE
	wanted int := (SELECT size FROM batches WHERE id = b);
	together bigint := (SELECT count(*) FROM items WHERE batch = b);
	singly bigint := (SELECT count((SELECT n FROM items WHERE batch = b AND n = k))
					  FROM generate_series(1, 1000, 10) AS k);
BEGIN
	PERFORM expect('batch ' || b, together || ' ' || singly, wanted || ' ' || (wanted + 9) / 10);
END $$;

-- The checks of ranges are planned anew at each call, for the kind of scan in force.
CREATE FUNCTION check_families(first int) RETURNS void STABLE LANGUAGE plpgsql AS $$
DECLARE
	condition text := (ARRAY['family BETWEEN $1 AND $1 + 2', 'family IN ($1 + 2, $1, NULL, $1 + 1)',
							 'id >= $1 * 10 AND id < $1 * 10 + 30',
							 'family = $1 OR id BETWEEN $1 * 10 + 5 AND $1 * 10 + 29'])[1 + pick(4)];
	answer text;
BEGIN
	EXECUTE format($q$SELECT count(*) || ' ' || sum(balance) FROM accounts WHERE %s$q$, condition)
	INTO answer USING first;
	PERFORM expect(format('%s, for %s,', condition, first), answer, '30 0');
END $$;

CREATE FUNCTION check_batches(first int) RETURNS void STABLE LANGUAGE plpgsql AS $$
DECLARE
	direction text := (ARRAY['ASC', 'DESC'])[1 + pick(2)];
	order_by text := format('ORDER BY batch %1$s, n %1$s', direction);
	condition text := (ARRAY['batch IN ($1, $1 + 1)', 'batch >= $1 AND batch <= $1 + 1',
							 '(batch, n) > ($1, 0) AND (batch, n) < ($1 + 2, 0)'])[1 + pick(3)];
	same bool;
BEGIN
	EXECUTE format('SELECT ARRAY(SELECT batch * 1000 + n FROM items WHERE %s %2$s) =
						   ARRAY(SELECT batch * 1000 + n
								 FROM batches AS _ (batch), generate_series(1, size) AS n
								 WHERE batch IN ($1, $1 + 1) %2$s)', condition, order_by)
	INTO same USING first;
	PERFORM expect(format('whether %s %s, for %s, is right', condition, direction, first), same, true);
END $$;

CREATE FUNCTION check_lossy(first bigint) RETURNS void STABLE LANGUAGE plpgsql
SET enable_bitmapscan = on AS $$
BEGIN
	PERFORM expect('the sum of roots from ' || first, sum(n), (100 * first + 4950)::numeric)
	FROM squares WHERE square BETWEEN first * first AND (first + 99) * (first + 99);
END $$;

-- Each of a family's accounts meets all ten.
CREATE FUNCTION check_merge(f int) RETURNS void STABLE LANGUAGE plpgsql
SET enable_nestloop = off SET enable_hashjoin = off SET enable_material = off AS $$
BEGIN
	PERFORM expect('the merge from family ' || f, count(*) || ' ' || sum(b.balance), '300 0')
	FROM accounts AS a JOIN accounts AS b USING (family)
	WHERE a.family BETWEEN f AND f + 2 AND b.family BETWEEN f AND f + 2;
END $$;

CREATE FUNCTION check_cursor(b int) RETURNS void STABLE LANGUAGE plpgsql AS $$
DECLARE
	size int := (SELECT size FROM batches WHERE id = b);
	batch_items SCROLL CURSOR FOR SELECT n FROM items WHERE batch = b ORDER BY n;
	place int;
	item int;
BEGIN
	OPEN batch_items;
	FOR jump IN 1..4 LOOP
		place := 1 + pick(size);
		FETCH ABSOLUTE place FROM batch_items INTO item;
		PERFORM expect('an item of batch ' || b, item, CASE WHEN size > 0 THEN place END);
	END LOOP;
	CLOSE batch_items;
END $$;

-- A sequential scan, or a scan of any kind that workers share.
CREATE FUNCTION check_all_families(low int) RETURNS void STABLE LANGUAGE plpgsql
SET enable_seqscan = on SET parallel_setup_cost = 0 SET cpu_tuple_cost = 1
SET min_parallel_table_scan_size = 0 SET min_parallel_index_scan_size = 0
SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
	answer text;
BEGIN
	PERFORM set_config('max_parallel_workers_per_gather', pick(3)::text, true),
			set_config('enable_seqscan', (pick(2) = 0)::text, true);
	EXECUTE $q$SELECT count(*) || ' ' || sum(balance) FROM accounts
			   WHERE family >= $1 AND name <> '' AND balance IS NOT NULL$q$ INTO answer USING low;
	PERFORM expect('the families from ' || low, answer, (2000 - low) * 10 || ' 0');
END $$;

-- The index's own code finds these rows.
CREATE FUNCTION check_hashed(k bigint) RETURNS void STABLE LANGUAGE plpgsql AS $$
BEGIN
	PERFORM expect('the roots with the digits of ' || k, array_agg(n), ARRAY[k])
	FROM squares WHERE digits = k::text::bpchar;
END $$;

CREATE FUNCTION check_some_range() RETURNS void LANGUAGE plpgsql
SET enable_indexscan = on SET enable_indexonlyscan = on SET enable_bitmapscan = off AS $$
DECLARE
	scan int := pick(3);
BEGIN
	PERFORM set_config('enable_indexonlyscan', (scan = 0)::text, true),
			set_config('enable_indexscan', (scan < 2)::text, true),
			set_config('enable_bitmapscan', (scan = 2)::text, true);
	IF pick(40) = 0 THEN PERFORM check_all_families(pick(2000)); END IF;
	CASE pick(8)
		WHEN 0, 1 THEN PERFORM check_families(pick_skewed(1997));
		WHEN 2, 3 THEN PERFORM check_batches(pick(49));
		WHEN 4 THEN PERFORM check_lossy(pick_skewed(49900));
		WHEN 5 THEN PERFORM check_merge(pick_skewed(1997));
		WHEN 6 THEN PERFORM check_cursor(pick(50));
		WHEN 7 THEN PERFORM check_hashed(pick_skewed(50000));
	END CASE;
END $$;

-- A copy is never ahead of the page, nor behind what the page was before the call.
CREATE FUNCTION check_page(block int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	copy bytea := buffers.read('squares', block);
	copy_lsn pg_lsn := (page_header(copy)).lsn;
	lsn_before pg_lsn := (page_header(get_raw_page('squares', block))).lsn;
BEGIN
	PERFORM expect('whether a copy is no newer than its page', copy_lsn <= lsn_before, true);
	copy_lsn := (page_header(buffers.read('squares', block))).lsn;
	PERFORM expect('whether a copy is current', copy_lsn >= lsn_before, true);
END $$;

-- A row is read from its frame only after the whole pool has been turned over.
CREATE FUNCTION check_long_pin(k int, dropping bool) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	answer text;
BEGIN
	PERFORM buffers.read('squares', (ctid::text::point)[0]::int) FROM squares WHERE n = k;
	SELECT CASE WHEN buffers.drop_relation('squares', CASE WHEN dropping THEN 0 ELSE 9999 END)
					 + (SELECT count(buffers.read('squares', block))
						FROM generate_series(0, 599) AS block) > 0 THEN digits END
	INTO answer FROM squares WHERE n = k;
	PERFORM expect('a row under a long pin', answer, k::text);
END $$;

CREATE FUNCTION read_something() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	PERFORM check_family(pick_skewed(2000)), check_squares(pick_skewed(49900)),
			check_batch(pick(50)), check_page(pick(500));
	PERFORM check_some_range();
	IF pick(100) = 0 THEN PERFORM check_long_pin(pick(50000), pick(2) = 0); END IF;
END $$;

CREATE FUNCTION transfer(f int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	payer int := f * 10 + pick(5);
	payee int := f * 10 + 5 + pick(5);
	amount int := pick(1000);
BEGIN
	UPDATE accounts SET balance = balance - amount WHERE id = payer;
	UPDATE accounts SET balance = balance + amount WHERE name = 'account ' || payee;
END $$;

CREATE FUNCTION replace_batch(b int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	new_size int := pick(2) * pick(1000);
BEGIN
	UPDATE batches SET size = new_size WHERE id = b;
	DELETE FROM items WHERE batch = b;
	INSERT INTO items SELECT b, generate_series(1, new_size);
END $$;

-- A table's whole life, with its pages in the pool whenever its file goes.
CREATE PROCEDURE churn_table(client int) LANGUAGE plpgsql AS $$
DECLARE
	name text := 'churn_' || client;
	total bigint;
BEGIN
	EXECUTE format('DROP TABLE IF EXISTS %I', name);
	EXECUTE format('CREATE TABLE %I (id int PRIMARY KEY, value int)', name);
	IF pick(4) = 0 THEN PERFORM buffers.keep(name); END IF;
	COMMIT;
	FOR round IN 1..3 LOOP
		EXECUTE format('TRUNCATE %I', name);
		EXECUTE format('INSERT INTO %I SELECT generate_series(1, 500), $1', name) USING round;
		PERFORM buffers.read(name, 0), buffers.prewarm(name || '_pkey');
		IF round = 2 THEN ROLLBACK; ELSE COMMIT; END IF;
		EXECUTE format('SELECT sum((SELECT value FROM %I WHERE id = n))
						FROM generate_series(1, 500) AS n', name) INTO total;
		PERFORM expect(name, total, 500 * CASE round WHEN 2 THEN 1 ELSE round END);
	END LOOP;
END $$;

-- A queue in an unlogged table, which its clients share.  Each replaces its own ten jobs at once,
-- so it has ten, or none since a crash.
CREATE UNLOGGED TABLE jobs (client int, due bigint);
CREATE INDEX ON jobs (client, due);

CREATE FUNCTION requeue(me int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	removed bigint;
BEGIN
	PERFORM pg_advisory_xact_lock(me);
	DELETE FROM jobs WHERE client = me;
	GET DIAGNOSTICS removed = ROW_COUNT;
	PERFORM expect('whether a client had all its jobs or none', removed IN (0, 10), true);
	INSERT INTO jobs SELECT me, pick(1000) FROM generate_series(1, 10);
	PERFORM expect('the number of jobs', count(due), 10) FROM jobs WHERE client = me AND due >= 0;
END $$;

CREATE FUNCTION page_image(file int, block int, version int) RETURNS bytea
RETURN convert_to(rpad('', 8000, concat_ws(' ', file, block, version, '')), 'UTF8');

-- More pages than the writable share holds.
CREATE PROCEDURE write_file(file int, version int) BEGIN ATOMIC
	SELECT count(pagefile_write(file, block, page_image(file, block, version))::text)
	FROM generate_series(0, 199) AS block;
END;

CREATE PROCEDURE check_file(file int, version int, blocks int) LANGUAGE plpgsql AS $$
DECLARE
	wrong int[] := ARRAY(
		SELECT block FROM generate_series(0, blocks - 1) AS block
		WHERE substr(pagefile_read(file, block), 1, 8000) <> page_image(file, block, version));
BEGIN
	PERFORM expect('the list of bad pages in file ' || file, wrong, '{}');
END $$;

CREATE FUNCTION churn_file(file int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	version int := pick(1000000);
	blocks int := 100 + pick(100);
BEGIN
	CALL write_file(file, version);
	PERFORM pagefile_truncate(file, blocks);
	IF pick(3) = 0 THEN PERFORM pagefile_flush(file); END IF;
	CALL check_file(file, version, blocks);
	IF pick(3) = 0 THEN PERFORM pagefile_drop(file); END IF;
END $$;

CREATE PROCEDURE check_pool() LANGUAGE plpgsql AS $$
DECLARE
	problems text[] := ARRAY(SELECT * FROM buffers.verify());
BEGIN
	PERFORM expect('what verify() finds', problems, '{}');
END $$;

CREATE PROCEDURE write_something(client int) LANGUAGE plpgsql AS $$
DECLARE
	choice int := pick(1000);
	k int := pick_skewed(50000);
BEGIN
	CASE
		WHEN choice < 100 THEN PERFORM requeue(client);
		WHEN choice < 750 THEN PERFORM transfer(pick_skewed(2000));
		WHEN choice < 800 THEN PERFORM transfer(pick_skewed(2000)); ROLLBACK;
		WHEN choice < 830 THEN UPDATE squares SET square = square WHERE n = k;
		WHEN choice < 950 THEN PERFORM replace_batch(pick(50));
		WHEN choice < 965 THEN PERFORM replace_batch(pick(50)); ROLLBACK;
		WHEN choice < 980 THEN CALL churn_table(client);
		WHEN choice < 990 THEN PERFORM churn_file(client);
		WHEN choice < 995 THEN CALL check_pool();
		WHEN choice < 999 THEN PERFORM buffers.drop_relation('accounts_pkey');
		ELSE PERFORM buffers.drop_all();
	END CASE;
END $$;

-- With no client at work.  Replay and autovacuum pin a frame for a moment as they drop it.
CREATE PROCEDURE check_at_rest() LANGUAGE plpgsql AS $$
DECLARE
	pins bigint;
BEGIN
	FOR attempt IN 1..100 LOOP
		pins := (SELECT pinned FROM buffers.summary);
		EXIT WHEN pins = 0;
		PERFORM pg_sleep(0.1);
	END LOOP;
	PERFORM expect('the number of pinned frames', pins, 0);
	CALL check_pool();
	PERFORM verify_heapam.* FROM unnest('{accounts,squares,batches,items}'::regclass[]) AS rel,
			verify_heapam(rel);
	PERFORM expect('whether amcheck finds a damaged table', FOUND, false);
	PERFORM bt_index_check(indexrelid, heapallindexed => true) FROM pg_index
	WHERE indrelid = ANY ('{accounts,squares,batches,items}'::regclass[]) AND indisvalid
	  AND pg_index_column_has_property(indexrelid, 1, 'orderable');
END $$;
