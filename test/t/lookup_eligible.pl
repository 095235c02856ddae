# What runs the stock code, how a user finds that out, and life beside other extensions.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Test::More;

my $node = start_lookup_node('main', 'buffers.size' => '1MB');
my $session = LookupTest->new($node);
my $major = int($session->sql('SHOW server_version_num') / 10000);

$session->sql(
	q{
	CREATE TABLE item (id int PRIMARY KEY, shelf int, slot int, code int);
	INSERT INTO item SELECT id, nullif(id % 20, 0), id / 20, id FROM generate_series(1, 1000) id;
	CREATE INDEX item_place ON item (shelf, slot);
	CREATE INDEX item_code ON item USING hash (code);
	CREATE UNLOGGED TABLE unlogged AS TABLE item;
	CREATE INDEX ON unlogged (id);
	CREATE TEMP TABLE temporary AS TABLE item;
	CREATE INDEX ON temporary (id);
	CREATE TABLE filler WITH (fillfactor = 10) AS SELECT generate_series(1, 4000);
	CREATE TABLE pair AS SELECT g % 5 AS a, g / 50 AS b FROM generate_series(0, 499) g;
	CREATE INDEX ON pair (a, b);
	CREATE ROLE clerk;
	GRANT SELECT ON item TO clerk;
	VACUUM ANALYZE item, unlogged, temporary, pair;
	PREPARE by_id AS SELECT * FROM item WHERE id = 7}
);

my $join = 'SELECT sum(code) FROM generate_series(1, 1000) g JOIN item ON id = g';
my $serializable = 'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE';

sub notices
{
	my ($sql, $setup) = @_;
	my (undef, $messages) = $session->attempt(
		"BEGIN; @{[ $setup // '' ]}; SET LOCAL client_min_messages = notice;
		SET LOCAL buffers.log_lookups = on; $sql; ROLLBACK"
	);

	return $messages;
}

# The stock code runs, and the user is told so.
sub refused
{
	my ($name, $sql, %options) = @_;

	$session->not_served($name, $sql, %options);
	like(
		notices($sql, $options{setup}),
		qr/lookups on index "\w+" are not served: \w/,
		"a reason is given: $name"
	);
	return;
}

is($session->sql('SHOW buffers.lookups'), 'on', 'lookups are on by default');
$session->served('a cached plan', 'EXECUTE by_id');
is($session->measure("SET ROLE clerk; SET buffers.lookups = off; $join; RESET ROLE")->{lookups},
	0, 'any user can turn them off');
is($session->measure('EXECUTE by_id')->{lookups}, 0, 'which holds for a cached plan');
like(notices($join), qr/not served: .*buffers\.lookups/, 'and is given as the reason');
$session->sql('RESET buffers.lookups');
is($session->measure($join)->{lookups}, 1000, 'each search counts once');
is($session->measure("EXPLAIN $join")->{lookups}, 0, 'EXPLAIN alone searches nothing');
like(
	notices($join, 'SET LOCAL ROLE clerk'),
	qr/\ANOTICE: .*lookups on index "item_pkey" are served\n?\z/,
	'any user can ask whether a query is served'
);

refused('a range', 'SELECT * FROM item WHERE id > 990');
refused('a range after an equality', 'SELECT * FROM item WHERE shelf = 3 AND slot < 9');
refused('an array', 'SELECT * FROM item WHERE id IN (1, 5, 9)');
refused('IS NULL', 'SELECT * FROM item WHERE shelf IS NULL');
refused('a row comparison', 'SELECT * FROM item WHERE (shelf, slot) > (19, 40)');
refused('no leading column', 'SELECT * FROM item WHERE slot = 3');
refused('no condition', 'SELECT * FROM item ORDER BY id LIMIT 3');
refused(
	'two keys for one column', 'SELECT (SELECT id FROM item WHERE shelf = g
	AND shelf = ANY (ARRAY[2, g / 2]) LIMIT 1) FROM generate_series(1, 9) g'
);
refused(
	'a backward scan',
	'SELECT * FROM item WHERE shelf = 3 ORDER BY slot DESC',
	plan => qr/Backward/
);
refused('a hash index', 'SELECT * FROM item WHERE code = 3', plan => qr/item_code/);
refused('a catalog', q{SELECT relname FROM pg_class WHERE oid = 'item'::regclass});
refused('an unlogged table', 'SELECT * FROM unlogged WHERE id = 3');
refused('a temporary table', 'SELECT * FROM temporary WHERE id = 3');
refused(
	'a scrollable cursor', 'DECLARE c SCROLL CURSOR FOR SELECT id FROM item WHERE shelf = 3;
		FETCH 3 FROM c; FETCH PRIOR FROM c; FETCH LAST FROM c; CLOSE c',
	script => 1,
	rows => "3\n23\n43\n23\n983"
);

# The outer side is served, and the inner side goes back to a mark for each equal outer row.
my $merge = 'SELECT count(*) FROM pair x JOIN pair y USING (b) WHERE x.a = 1 AND y.a = 2';
my $merging = 'SET LOCAL enable_mergejoin = on; SET LOCAL enable_nestloop = off';
$session->served(
	'a merge join', $merge,
	setup => $merging,
	rows => '1000',
	plan => qr/Merge Join.*\n.*\n +->  Index.*\n(.*\n)+ +->  Index.*rows=\d{3}/
);
like(
	notices($merge, $merging),
	qr/are served.*are not served: .*merge join/s,
	'but not its inner side'
);

refused(
	'a parallel-aware scan', 'SELECT count(code) FROM item WHERE shelf = 3',
	script => 1,
	rows => '50',
	setup => join ';',
	map { "SET LOCAL $_" } 'max_parallel_workers_per_gather = 1',
	'parallel_setup_cost = 0', 'parallel_tuple_cost = 0', 'min_parallel_table_scan_size = 0',
	'min_parallel_index_scan_size = 0', 'cpu_tuple_cost = 10'
);
refused('SERIALIZABLE, with a plan that was served before', 'EXECUTE by_id',
	setup => $serializable);
like(
	$session->compare('EXECUTE by_id', setup => $serializable)->{locks},
	qr/^page\|item_pkey\|.*SIReadLock/m,
	'which takes its predicate locks'
);
$session->served(
	'REPEATABLE READ',
	'EXECUTE by_id',
	setup => 'SET TRANSACTION ISOLATION LEVEL REPEATABLE READ'
);

$session->sql(
	q{CREATE FUNCTION count_versions(text) RETURNS bigint
		AS 'buffers', 'buffers_test_count_versions' LANGUAGE C;
	CREATE TABLE edited (id int PRIMARY KEY, n int);
	INSERT INTO edited VALUES (1, 1); UPDATE edited SET n = 2}
);
my $versions = $session->measure(q{SELECT count_versions('SELECT n FROM edited WHERE id = 1')});
is("$versions->{rows} $versions->{lookups}", '2 0', 'a snapshot that is not MVCC gets each version');

SKIP:
{
	skip 'EXPLAIN takes options of extensions from PostgreSQL 18 on', 3 if $major < 18;
	like(
		$session->sql("EXPLAIN (BUFFERS_LOOKUPS) $join"),
		qr/Buffers Lookups: served$/m,
		'EXPLAIN shows a served scan'
	);
	like(
		$session->sql(
			'EXPLAIN (BUFFERS_LOOKUPS, ANALYZE, FORMAT json) SELECT * FROM item WHERE id > 9'),
		qr/"Buffers Lookups": "not served: \w/,
		'and why another is not'
	);
	unlike($session->sql("EXPLAIN (BUFFERS_LOOKUPS off, VERBOSE) $join"),
		qr/Lookups/, 'only when asked');
}

my $pinner = LookupTest->new($node);
$pinner->sql(
	q{SELECT buffers.drop_all();
	SELECT buffers.pin('filler', g) FROM buffers.summary, generate_series(0, frames::int - 1) g}
);
my $crowded = $session->compare($join);
is($crowded->{difference} . $crowded->{rows}, '500500', 'a query succeeds with every frame pinned');
cmp_ok($crowded->{lookup_fallbacks}, '>', 0, 'by falling back on the stock code');
is($crowded->{hits}, 0, 'without the pool');

# With the root and one leaf among the pinned pages, one scan goes back and forth.
$pinner->sql(
	q{SELECT buffers.unpin(frame) FROM buffers.pages WHERE block < 2;
	SELECT buffers.pin('item_pkey', 1), buffers.pin('item_pkey', 3)});
for my $columns ('id', 'item.*')
{
	my $mixed = $session->served("some keys of a join for $columns",
		"SELECT g, $columns FROM generate_series(1, 300) g LEFT JOIN item ON id = g * 701 % 1100");

	cmp_ok($mixed->{lookup_fallbacks}, '>', 0, 'while the others fall back');
}
$pinner->quit;
$node->poll_query_until('postgres', 'SELECT pinned = 0 FROM buffers.summary') or die 'pins remain';
$session->warm($join);
is($session->served('once the pins are gone', $join)->{lookup_fallbacks}, 0, 'nothing falls back');

$session->sql('CREATE EXTENSION pg_stat_statements');
for my $libraries ('buffers,pg_stat_statements,auto_explain',
	'auto_explain,pg_stat_statements,buffers')
{
	$session->quit;
	configure($node, shared_preload_libraries => $libraries);
	$node->restart;
	$session = LookupTest->new($node);
	$session->sql('SELECT pg_stat_statements_reset()');
	$session->answers("served with $libraries", $join, '500500');
	is(
		$session->sql(
			q{SELECT calls, rows FROM pg_stat_statements WHERE query LIKE 'SELECT sum(code)%'}),
		'1|1',
		'pg_stat_statements counts the query'
	);
	like(
		notices(
			$join, join ';',
			map { "SET LOCAL auto_explain.$_" } 'log_min_duration = 0',
			'log_analyze = on',
			'log_level = notice'
		),
		qr/are served.*Index Scan using item_pkey .* rows=1(\.00)? loops=1000\)/s,
		'auto_explain measures the scan'
	);
}

SKIP:
{
	skip 'old_snapshot_threshold ended with PostgreSQL 16', 2 if $major > 16;
	$session->quit;
	configure($node, old_snapshot_threshold => '1h');
	$node->restart;
	$session = LookupTest->new($node);
	refused('old_snapshot_threshold', $join);
}
$session->quit;

done_testing();
