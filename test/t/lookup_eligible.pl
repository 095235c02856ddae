# What runs the stock code, how a user finds that out, and life beside other extensions.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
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
	CREATE ACCESS METHOD same_heap TYPE TABLE HANDLER heap_tableam_handler;
	CREATE TABLE renamed USING same_heap AS TABLE item;
	CREATE TABLE filler WITH (fillfactor = 10) AS SELECT generate_series(1, 4000);
	CREATE ROLE clerk;
	GRANT SELECT ON item TO clerk;
	VACUUM ANALYZE item, renamed;
	PREPARE by_id AS SELECT * FROM item WHERE id = 7}
);

my $join = 'SELECT sum(code) FROM generate_series(1, 1000) g JOIN item ON id = g';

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
	my ($name, $reason, $sql, %options) = @_;

	$session->not_served($name, $sql, %options);
	like(
		notices($sql, $options{setup}),
		qr/(lookups on index|sequential scans of table) "\w+" are not served: \Q$reason/,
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

like(notices('SELECT count(*) FROM item', only_plan('seqscan')),
	qr/\ANOTICE: .*sequential scans of table "item" are served\n?\z/, 'a sequential scan too');

refused("an $_ of a catalog", 'the table is a system catalog', 'SELECT relname FROM pg_class WHERE oid < 200',
	setup => only_plan($_))
  for qw(indexscan bitmapscan seqscan);
$session->served('the heap under another name', 'SELECT * FROM renamed WHERE id = 3', no_copies => 1);

for my $setting (qw(off on))
{
	configure($node, 'buffers.enabled' => $setting);
	$node->reload;
	1 until $session->sql('SHOW buffers.enabled') eq $setting;
	next if $setting eq 'on';
	refused("an $_ with the extension disabled", 'buffers.enabled is off', 'SELECT * FROM item WHERE id < 9',
		setup => only_plan($_))
	  for qw(indexscan bitmapscan seqscan);
}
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
			'EXPLAIN (BUFFERS_LOOKUPS, ANALYZE, FORMAT json) SELECT * FROM pg_class WHERE oid = 9'),
		qr/"Buffers Lookups": "not served: \w/,
		'and why another is not'
	);
	unlike($session->sql("EXPLAIN (BUFFERS_LOOKUPS off, VERBOSE) $join"),
		qr/Lookups/, 'only when asked');
}

my $marked = 'SET buffers.explain_lookups = on; EXPLAIN (COSTS off) %s; RESET buffers.explain_lookups';
like($session->sql(sprintf $marked, $join), qr/Index Scan using item_pkey on item \[served\]$/m,
	'a setting marks served scans in plans');
like($session->sql(sprintf $marked, 'SELECT * FROM pg_class WHERE oid = 9'),
	qr/on pg_class \[not served: the table is a system catalog\]$/m, 'and gives the reason for others');
unlike($session->sql(sprintf $marked =~ s/COSTS off/FORMAT json/r, $join), qr/served/,
	'leaves the formats that programs read alone');
unlike($session->sql("EXPLAIN $join"), qr/served/, 'and is off by default');

my $pinner = LookupTest->new($node);

$session->sql("PREPARE cached AS $join; EXECUTE cached");
$pinner->sql('BEGIN; REINDEX INDEX item_pkey');
like($session->sql('SET lock_timeout = 1000;' . $marked =~ s/%s/EXECUTE cached/r . '; RESET lock_timeout'),
	qr/using item_pkey on item \[served\]$/m, 'EXPLAIN of a cached plan waits for no lock on its index');
$pinner->sql('ROLLBACK');
$pinner->sql(
	q{SELECT buffers.drop_all();
	SELECT buffers.pin('filler', g) FROM buffers.summary, generate_series(0, frames::int - 1) g}
);
$session->answers_without_copies('a scan is served with every frame pinned', $join, '500500');

# With the root and one leaf among the pinned pages, one scan goes back and forth.
$pinner->sql(
	q{SELECT buffers.unpin(frame) FROM buffers.pages WHERE block < 2;
	SELECT buffers.pin('item_pkey', 1), buffers.pin('item_pkey', 3)});
for my $columns ('id', 'item.*')
{
	my $mixed = $session->served("some keys of a join for $columns",
		"SELECT g, $columns FROM generate_series(1, 300) g LEFT JOIN item ON id = g * 701 % 1100");

	cmp_ok($mixed->{originals}, '>', 0, "while the others read the server's pages");
}
$pinner->quit;
$node->poll_query_until('postgres', 'SELECT pinned = 0 FROM buffers.summary') or die 'pins remain';
$session->sql('SELECT buffers.drop_all()');
$session->warm($join);
is($session->measure($join)->{originals}, 0, 'once there is room, every page gets a copy');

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
	skip 'old_snapshot_threshold ended with PostgreSQL 16', 3 if $major > 16;
	$session->quit;
	configure($node, old_snapshot_threshold => '1h');
	$node->restart;
	$session = LookupTest->new($node);
	refused('old_snapshot_threshold', 'old_snapshot_threshold is set', $join);
	is($session->sql(q{SELECT active, detail FROM buffers.status WHERE item = 'scans'}),
		'f|old_snapshot_threshold is set', 'buffers.status says so');
}
$session->quit;

done_testing();
