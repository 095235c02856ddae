# Each kind of query that is served gives the stock server's answers.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main');
my $session = LookupTest->new($node);

$session->sql(
	q{
	CREATE TABLE item (id int PRIMARY KEY, shelf int, slot int, name text, manual text);
	ALTER TABLE item ALTER manual SET STORAGE external;
	INSERT INTO item SELECT id, id % 20, id / 20 % 10, 'Item ' || id,
		CASE WHEN id % 500 = 7 THEN repeat(md5(id::text), 100) END
		FROM generate_series(1, 2000) id;
	CREATE INDEX item_place ON item (shelf, slot DESC) INCLUDE (name);
	CREATE INDEX item_name ON item (lower(name)) WHERE slot < 9;
	ALTER TABLE item ADD colour text DEFAULT 'red';
	CREATE TABLE sale (id int PRIMARY KEY, item int REFERENCES item ON DELETE CASCADE);
	INSERT INTO sale SELECT id, nullif(id * 7 % 300, 0) FROM generate_series(1, 900) id;
	CREATE INDEX ON sale (item);
	CREATE TABLE archive (LIKE item);
	CREATE TABLE nothing (id int PRIMARY KEY);
	CREATE MATERIALIZED VIEW names AS SELECT id, name::name COLLATE "C" AS name FROM item;
	CREATE INDEX ON names (name);
	CREATE TABLE part (id int PRIMARY KEY, note text) PARTITION BY HASH (id);
	CREATE TABLE part0 PARTITION OF part FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE part1 (note text, gone int, id int NOT NULL);
	ALTER TABLE part1 DROP gone;
	ALTER TABLE part ATTACH PARTITION part1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO part SELECT id, name FROM item;
	CREATE FUNCTION name_of(wanted int) RETURNS text STABLE LANGUAGE plpgsql
		AS 'BEGIN RETURN (SELECT name FROM item WHERE id = wanted); END';
	CREATE FUNCTION names_on(int) RETURNS SETOF text LANGUAGE sql
		AS 'SELECT name FROM item WHERE shelf = $1';
	CREATE FUNCTION noisy(n int) RETURNS int STABLE LANGUAGE plpgsql
		AS $$BEGIN RAISE WARNING 'key %', n; RETURN n; END$$;
	CREATE ROLE clerk;
	GRANT SELECT ON item TO clerk;
	ALTER TABLE item ENABLE ROW LEVEL SECURITY;
	CREATE POLICY even ON item USING (id % 2 = 0);
	VACUUM ANALYZE item, sale, names, part, nothing;
	PREPARE by_id(int8) AS SELECT * FROM item WHERE id = $1}
);

my $keys = 'generate_series(-4, 2100, 41) g';
my $system = 'i.ctid, i.tableoid::regclass, i.xmin, i.xmax, i.cmin, i.cmax';
my $generic = 'SET LOCAL plan_cache_mode = force_generic_plan';
my $unhashed = 'SET LOCAL enable_hashagg = off';

my @reads = (
	[ 'one row', 'SELECT * FROM item WHERE id = 42', rows => '42|2|2|Item 42|NULL|red' ],
	[ 'no row', 'SELECT * FROM item WHERE id = 2001', rows => '' ],
	[ 'the key on the left', 'SELECT name FROM item WHERE 42 = id', rows => 'Item 42' ],
	[ 'system columns', "SELECT $system FROM item i WHERE shelf = 3" ],
	[ 'whole rows', 'SELECT i FROM item i WHERE shelf = 3' ],
	[ 'a toasted value', 'SELECT manual FROM item WHERE id = 507', rows => qr/^\w{3200}$/ ],
	[ 'two columns', 'SELECT id FROM item WHERE slot = 4 AND shelf = 3' ],
	[ 'included columns', 'SELECT slot, name FROM item WHERE shelf = 3', plan => qr/Index Only/ ],
	[ 'an index-only name', q{SELECT name FROM names WHERE name = 'Item 9'}, plan => qr/Only/, no_copies => 1 ],
	[
		'a partial index on an expression',
		q{SELECT id FROM item WHERE lower(name) = 'item 5' AND slot < 9},
		plan => qr/item_name/
	],
	[ 'a filter', 'SELECT * FROM item WHERE shelf = 3 AND id % 3 = 0', plan => qr/Rows Removed/ ],
	[
		'GROUP BY', 'SELECT slot, count(*), min(colour), max(name) FROM item WHERE shelf = 3
			GROUP BY slot ORDER BY slot DESC',
		setup => $unhashed,
		plan => qr/GroupAggregate.*\n.*\n.*Index Scan/
	],
	[
		'DISTINCT',
		'SELECT DISTINCT ON (slot) * FROM item WHERE shelf = 3 ORDER BY slot DESC',
		plan => qr/Unique.*\n.*Index Scan/
	],
	[
		'WITH TIES',
		'SELECT * FROM item WHERE shelf = 3 ORDER BY slot DESC FETCH FIRST 11 ROWS WITH TIES',
		plan => qr/Limit.*rows=20.*\n.*Index Scan/
	],
	[ 'a sort', 'SELECT * FROM item WHERE shelf = 3 ORDER BY name DESC' ],
	[
		'an incremental sort', 'SELECT * FROM item WHERE shelf = 3 ORDER BY slot DESC, name DESC',
		setup => 'SET LOCAL enable_sort = off',
		plan => qr/Incremental Sort/
	],
	[ 'a window', 'SELECT *, lag(name) OVER (ORDER BY slot DESC) FROM item WHERE shelf = 3' ],
	[
		'a merge of two scans',
		'SELECT * FROM ((SELECT * FROM item WHERE shelf = 3 ORDER BY slot DESC)
			UNION ALL (SELECT * FROM item WHERE shelf = 4 ORDER BY slot DESC)) _ ORDER BY slot DESC',
		plan => qr/Merge Append/
	],
	[ 'a CTE', 'WITH s AS (SELECT * FROM item WHERE shelf = 3) TABLE s UNION ALL TABLE s' ],
	[
		'recursion', 'WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL
			SELECT id * 2 FROM r JOIN item ON id = n) SELECT max(n) FROM r',
		rows => '2048'
	],
	[ 'an inner join', "SELECT g, i.*, $system FROM $keys JOIN item i ON id = g" ],
	[ 'a join with no output', "SELECT count(*) FROM $keys JOIN item ON id = g", rows => '48' ],
	[ 'a left join', "SELECT g, i, $system FROM $keys LEFT JOIN item i ON id = g" ],
	[
		'join filters', "SELECT g, name FROM $keys LEFT JOIN item ON shelf = g % 25 AND g % 3 = 0
			AND id < 500 WHERE coalesce(id, 1) % 7 <> g % 7",
		plan => qr/Removed by Join Filter.*Removed by Filter.*Removed by Filter/s
	],
	[
		'a semi join',
		"SELECT g FROM $keys WHERE EXISTS (SELECT FROM item WHERE shelf = g % 25)",
		plan => qr/Semi Join/
	],
	[
		'an anti join',
		"SELECT g FROM $keys WHERE NOT EXISTS (SELECT FROM item WHERE shelf = g % 25 AND id > g)",
		plan => qr/Anti Join/
	],
	[
		'a chain of joins', 'SELECT s.id, i.name, j.name FROM sale s JOIN item i ON i.id = s.item
			LEFT JOIN item j ON j.id = i.slot WHERE s.item = 14'
	],
	[
		'a served outer side',
		'SELECT i.name, s.id FROM item i LEFT JOIN sale s ON s.item = i.id WHERE shelf = 3'
	],
	[
		'a constant inner side',
		"SELECT g, name FROM $keys LEFT JOIN item ON shelf = 3 AND slot = 2 AND g < 500"
	],
	[
		'a lateral limit',
		"SELECT * FROM $keys, LATERAL (SELECT name FROM item WHERE shelf = g % 25 LIMIT 2) _"
	],
	[
		'a join rescanned before its end', 'SELECT (SELECT g || name FROM generate_series(r, 30) g
			JOIN item ON shelf = g OFFSET r * 7 LIMIT 1) FROM generate_series(1, 25) r'
	],
	[
		'a join whose inner key comes from above',
		'SELECT (SELECT sum(id + g) FROM generate_series(0, 3) g
			LEFT JOIN item ON shelf = r AND slot = g) FROM generate_series(1, 25) r'
	],
	[
		'a subplan in the inner filter', "SELECT g, id FROM $keys LEFT JOIN item i ON id = g
			AND (SELECT count(*) FROM sale WHERE item = i.shelf + g % 2) > 0"
	],
	[
		'a subplan in the inner key',
		"SELECT g, name FROM $keys LEFT JOIN item ON id = (SELECT max(id) FROM sale WHERE item = g)"
	],
	[
		'memoize', 'SELECT s.id, name FROM sale s LEFT JOIN item i ON i.id = s.item',
		setup => 'SET LOCAL enable_memoize = on',
		plan => qr/Memoize/
	],
	[
		'the outer side of a merge join',
		'SELECT i.id, g FROM item i LEFT JOIN generate_series(1, 5) g
			ON slot = g WHERE shelf = 3 ORDER BY slot DESC',
		setup => 'SET LOCAL enable_mergejoin = on; SET LOCAL enable_nestloop = off',
		plan => qr/Merge Left Join/
	],
	[
		'both sides of a hash join', 'SELECT * FROM item i JOIN item j ON i.id % 7 = j.id % 7
			WHERE i.shelf = 3 AND j.shelf = 4 AND j.id < i.id / 4',
		setup => 'SET LOCAL enable_hashjoin = on; SET LOCAL enable_nestloop = off',
		plan => qr/Hash Join/
	],
	[ 'a subplan', "SELECT (SELECT name FROM item WHERE id = g) FROM $keys", plan => qr/SubPlan/ ],
	[ 'an array of a subplan', "SELECT ARRAY(SELECT name FROM item WHERE shelf = g) FROM $keys" ],
	[
		'an init plan',
		'SELECT name FROM item WHERE id = (SELECT item FROM sale WHERE id = 2)',
		rows => 'Item 14'
	],
	[ 'a hashed subplan', "SELECT g IN (SELECT id FROM item WHERE shelf = 17) FROM $keys" ],
	[ 'a prepared statement', 'EXECUTE by_id(42)', setup => $generic, plan => qr/id = \$1/ ],
	[ 'PL/pgSQL', "SELECT name_of(g) FROM $keys" ],
	[ 'a function that yields row by row', 'SELECT names_on(3), names_on(4) LIMIT 50' ],
	[
		'null keys',
		'SELECT name FROM unnest(ARRAY[1, NULL, 0, NULL, 2]) g LEFT JOIN item ON id = g'
	],
	[
		'an empty index',
		"SELECT * FROM $keys LEFT JOIN nothing n ON n.id = g LEFT JOIN item ON item.id = g"
	],
	[
		'partitions',
		"SELECT p.tableoid::regclass, p.* FROM $keys JOIN part p ON id = g",
		plan => qr/Append/
	],
	[ 'COPY', 'COPY (SELECT * FROM item WHERE shelf = 3) TO STDOUT', script => 1 ],
	[
		'row security', "SELECT count(*) FROM $keys JOIN item ON id = g",
		setup => 'SET LOCAL ROLE clerk',
		rows => '24'
	],
	[
		'keys are computed once each',
		'SELECT name FROM generate_series(1, 3) g JOIN item ON id = noisy(g)',
		error => qr/key 3/
	],
	[
		'an error in a key',
		"SELECT name FROM $keys JOIN item ON id = 9000 / (g - 201)",
		error => qr/22012/
	],
	[
		'an error in a filter',
		'SELECT * FROM item WHERE shelf = 3 AND 9 / slot > 0',
		error => qr/22012/
	],
	[ 'too many rows', 'SELECT (SELECT name FROM item WHERE shelf = 3)', error => qr/21000/ ]
);

my $cursor = 'DECLARE c NO SCROLL CURSOR FOR SELECT';
my $change_current = q{MOVE 3 IN c; UPDATE item SET colour = 'blue' WHERE CURRENT OF c RETURNING id;
	FETCH c; DELETE FROM item WHERE CURRENT OF c RETURNING id; CLOSE c};
my @writes = (
	[ 'INSERT', 'INSERT INTO archive SELECT * FROM item WHERE shelf = 7 RETURNING *' ],
	[
		'the source of an INSERT is left alone',
		"INSERT INTO archive SELECT * FROM item WHERE id = 42;
			SELECT $system FROM item i WHERE id = 42",
		script => 1
	],
	[
		'CREATE TABLE AS', 'SAVEPOINT s; CREATE TABLE made AS SELECT * FROM item WHERE shelf = 7;
			TABLE made; ROLLBACK TO s',
		script => 1
	],
	[
		'WHERE CURRENT OF an index-only scan',
		"$cursor slot FROM item WHERE shelf = 5; $change_current",
		script => 1,
		rows => qr/^\d+\n9\n\d+$/
	],
	[ 'WHERE CURRENT OF', "$cursor * FROM item WHERE shelf = 6; $change_current", script => 1 ],
	[
		'WHERE CURRENT OF a locking cursor',
		"$cursor * FROM $keys JOIN item ON id = g FOR UPDATE OF item; $change_current",
		script => 1
	],
	[ 'UPDATE', q{UPDATE item SET name = name || '!' WHERE id = 42 RETURNING *} ],
	[
		'UPDATE of the scanned index',
		'UPDATE item SET slot = slot - 1 WHERE shelf = 3 RETURNING *'
	],
	[ 'UPDATE with a join', "UPDATE item SET colour = g FROM $keys WHERE id = g RETURNING *" ],
	[ 'UPDATE across partitions', 'UPDATE part SET id = id + 5001 WHERE id = 3 RETURNING *' ],
	[ 'DELETE', 'DELETE FROM sale WHERE item = 14 RETURNING ctid, *' ],
	[
		'MERGE', "MERGE INTO item USING $keys ON id = g WHEN MATCHED THEN UPDATE SET colour = g
			WHEN NOT MATCHED THEN INSERT VALUES (g); SELECT colour FROM $keys JOIN item ON id = g",
		script => 1
	],
	[ 'FOR UPDATE', 'SELECT * FROM item WHERE shelf = 3 FOR UPDATE' ],
	[ 'FOR SHARE with a join', "SELECT * FROM $keys JOIN item ON id = g FOR SHARE OF item" ],
	[
		'a foreign key check',
		'INSERT INTO sale SELECT -g, g FROM generate_series(1, 9) g RETURNING *',
		script => 1
	],
	[ 'a foreign key violation', 'INSERT INTO sale VALUES (0, 1), (-1, 2001)', error => qr/23503/ ],
	[
		'a cascade', 'DELETE FROM item WHERE id = 14; SELECT count(*) FROM sale WHERE item = 14',
		script => 1,
		rows => '0'
	]
);

for (@reads)
{
	$session->sql('SELECT buffers.drop_all()');
	$session->served(@$_);
}
for (@writes)
{
	$session->sql(
		q{VACUUM item, sale; SELECT buffers.prewarm(oid) FROM pg_class
		WHERE relname ~ '^(item|sale)' AND relnamespace = 'public'::regnamespace}
	);
	$session->served(@$_, writes => 1);
}

# The leader does none of the work, so every lookup counted is a worker's.
$session->served(
	'parallel workers', 'SELECT count(name), sum(slot) FROM sale JOIN item ON item.id = sale.item',
	script => 1,
	rows => qr/^897\|/,
	setup => join ';',
	map { "SET LOCAL $_" } 'max_parallel_workers_per_gather = 1',
	'parallel_leader_participation = off', 'enable_seqscan = on', 'parallel_setup_cost = 0',
	'parallel_tuple_cost = 0', 'min_parallel_table_scan_size = 0', 'cpu_tuple_cost = 1'
);

# Columns of each width and alignment, nulls in each place, a dropped column, and rows that
# are older than the last two columns.
$session->sql(
	q{CREATE TABLE mixed (a bool, b int8, gone int2, c int2, d "char", id int, e float4, f text);
	INSERT INTO mixed SELECT nullif(g % 7, 0) > 3, nullif(g % 11, 0) * -5000000000, 1,
		-nullif(g % 13, 0), chr(65 + g % 26), g, nullif(g % 17, 0) / 4.0, g
		FROM generate_series(1, 300) g;
	ALTER TABLE mixed DROP gone, ADD late int8 DEFAULT -7, ADD later int2;
	INSERT INTO mixed SELECT a, b, c, d, -id, e, f, id, c FROM mixed;
	CREATE INDEX ON mixed (id);
	CREATE TABLE short AS SELECT a, b, c, d, id FROM mixed;
	ALTER TABLE short ADD late int8 DEFAULT -7;
	CREATE INDEX ON short (id);
	VACUUM ANALYZE mixed, short}
);
my $layouts = 'SELECT m.*, s.* FROM mixed m JOIN short s USING (id) WHERE m.id > -200';
for my $scan (qw(indexscan bitmapscan))
{
	$session->served("$_ of $scan", "SELECT $_ FROM mixed WHERE id > -200", setup => only_plan($scan))
	  for 'a', 'c, b', 'e, d', 'late, later, f';
	$session->served("a join of such rows by $scan", $layouts, setup => only_plan($scan));
}

SKIP:
{
	skip 'this server has no JIT', 2
	  if $session->sql('SET jit = on; SELECT pg_jit_available(); RESET jit') ne 't';
	$session->served(
		'compiled expressions', "SELECT i.*, i.ctid FROM $keys JOIN item i ON id = g AND slot > 2",
		script => 1,
		setup => 'SET LOCAL jit = on; SET LOCAL jit_above_cost = 0'
	);
	$session->served('compiled deforming', $layouts,
		script => 1, setup => 'SET LOCAL jit = on; SET LOCAL jit_above_cost = 0');
}

is($session->pinned, 0, 'no frame stays pinned');
pool_is_sound($node);
$session->quit;

done_testing();
