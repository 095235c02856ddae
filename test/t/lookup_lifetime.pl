# Scans that are suspended, abandoned, cancelled or rechecked keep their rows and leak no pin.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node(
	'main',
	'buffers.size' => '1MB',
	shared_buffers => '96MB',
	max_locks_per_transaction => 256
);
my ($session, $other) = map { LookupTest->new($node) } 1 .. 2;
my $pid = $session->sql('SELECT pg_backend_pid()');

$other->sql(
	q{
	CREATE TABLE item (id int PRIMARY KEY, shelf int, name text);
	INSERT INTO item SELECT id, id % 10, 'Item ' || id FROM generate_series(1, 1000) id;
	CREATE INDEX item_shelf ON item (shelf, id) INCLUDE (name);
	CREATE TABLE filler WITH (fillfactor = 10) AS SELECT generate_series(1, 6000);
	CREATE TABLE tie WITH (fillfactor = 10) AS
		SELECT 1 AS k, text 'same' AS label, repeat(g::text, 500) FROM generate_series(1, 9) g;
	CREATE INDEX tie_key ON tie (k, label);
	VACUUM ANALYZE item, tie, filler}
);

my $cache = q{SELECT buffers.drop_all(), buffers.prewarm('item'), buffers.prewarm('item_pkey'),
	buffers.prewarm('item_shelf'), buffers.prewarm('tie'), buffers.prewarm('tie_key')};
my $overwrite = q{SELECT buffers.drop_all(), buffers.prewarm('filler')};
$other->sql($overwrite);
is($other->sql('SELECT frames - used FROM buffers.summary'), 0, 'one table can fill the pool');

my $on_shelf = 'FROM item WHERE shelf = 3';
my @names = map { 'Item ' . (10 * $_ + 3) } 0 .. 99;

sub open_cursor
{
	my ($query, $kind) = @_;

	$other->sql($cache);
	$session->sql('SELECT buffers.reset_stats()');
	return $session->sql("DECLARE c NO SCROLL CURSOR @{[ $kind // '' ]} FOR $query; FETCH c");
}

# Whether that cursor read a copy.  Its counts arrive when it ends.
sub read_copies { return $session->sql('SELECT copy_hits > 0 FROM buffers.stats'); }

sub wait_for
{
	my ($event) = @_;

	$node->poll_query_until('postgres',
		"SELECT wait_event = '$event' FROM pg_stat_activity WHERE pid = $pid")
	  or die "the session never waited for $event";
	return;
}

# Between any two fetches, every frame that is not pinned gets another page.
$session->sql('SET enable_hashagg = off');
for my $scan (qw(indexscan indexonlyscan bitmapscan))
{
	for my $case (
		[ 'a scan', "SELECT name $on_shelf" ],
		[ 'a whole row', "SELECT * $on_shelf" ],
		[ 'a backward range', 'SELECT name FROM item WHERE id < 900 ORDER BY id DESC' ],
		[ 'a list', 'SELECT name FROM item WHERE shelf IN (2, 7)' ],
		[ 'an outer row', "SELECT name, g FROM item, generate_series(shelf, 5) g WHERE shelf = 3" ],
		[
			'an inner row',
			'SELECT name, generate_series(1, 3) FROM generate_series(1, 900, 200) g JOIN item ON id = g'
		],
		[
			'a key taken from a row',
			"SELECT (SELECT i.name || j.name FROM item j WHERE j.id = i.id + 500)
				FROM item i WHERE shelf = 3"
		],
		[ 'the last row of DISTINCT', "SELECT DISTINCT ON (id) * $on_shelf ORDER BY id" ],
		[ 'the first row of a group', "SELECT id, min(name) $on_shelf GROUP BY id ORDER BY id" ],
		[
			'the row that WITH TIES compares with',
			'SELECT * FROM tie WHERE k = 1 ORDER BY label FETCH FIRST ROW WITH TIES'
		],
		[ 'a window', "SELECT lag(name) OVER (ORDER BY id) $on_shelf" ]
	  )
	{
		my ($name, $query) = @$case;
		my $expected = $session->sql(
			"BEGIN; @{[ only_plan($scan) =~ s/SET/SET LOCAL/gr ]}; SET LOCAL buffers.lookups = off;
			DECLARE stock CURSOR FOR $query; FETCH 7 stock; SET LOCAL buffers.lookups = on"
		);
		my @rows = (open_cursor($query), map { $other->sql($overwrite); $session->sql('FETCH 2 c') } 1 .. 3);

		$session->sql('COMMIT');
		is_deeply(
			[ read_copies(), join "\n", @rows ],
			[ 't', $expected ],
			"$name outlives its page's place in the pool, by $scan"
		);
	}
}
is($other->pinned, 0, 'cursors that end with their transaction leave no pin');

# A row that goes unchanged to the client can lie in a copy.  Any other receiver gets the original.
$session->sql(
	q{SET enable_indexonlyscan = off;
	CREATE FUNCTION run(query text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE query; END'});
for my $case (
	[ 'the client', '%s', 2 ],
	[ 'a new table', 'CREATE TEMP TABLE made ON COMMIT DROP AS %s', 1 ],
	[ 'a function', q{SELECT run('%s')}, 1 ],
	[ 'a cursor', 'BEGIN; DECLARE c NO SCROLL CURSOR FOR %s; FETCH c; COMMIT', 1 ])
{
	my ($receiver, $statement, $copies) = @$case;

	$other->sql($cache);
	is( $session->visits('item_pkey', sprintf $statement, 'SELECT * FROM item WHERE id = 3')->{copy_hits},
		1 + $copies, "a whole row for $receiver: which of its three pages are copies");
}
$session->sql('BEGIN');
my $first_held = open_cursor("SELECT * $on_shelf", 'WITH HOLD');

$other->sql($overwrite);
is( "$first_held\n" . $session->sql('COMMIT; FETCH ALL c; CLOSE c'),
	join("\n", map { /(\d+)/ && "$1|3|$_" } @names),
	'a cursor of whole rows can be held');

$session->sql('BEGIN');
open_cursor('SELECT name, g FROM item, generate_series(shelf - 2, 2) g WHERE id = 3');
cmp_ok($other->pinned, '>', 0, 'a suspended scan pins the copy that its row is on');
$other->sql(q{UPDATE item SET name = 'Changed' WHERE id = 3; SELECT buffers.prewarm('item')});
is($session->sql('FETCH c; COMMIT'), 'Item 3|2', 'which a refresh does not rewrite');
$other->sql(q{UPDATE item SET name = 'Item 3' WHERE id = 3; VACUUM item});

for my $ending ('ROLLBACK TO s', 'RELEASE s', 'SELECT 1 / 0; ROLLBACK TO s')
{
	$session->sql('BEGIN');
	my $first =
	  open_cursor('SELECT name, g FROM item, generate_series(shelf, 4) g WHERE shelf = 3');
	my ($inside) = $session->attempt("SAVEPOINT s; MOVE 98 c; FETCH 2 c; $ending");

	$other->sql($overwrite);
	is_deeply(
		[ $first, $inside, $session->sql('FETCH 2 c; COMMIT'), read_copies() ],
		[ "$names[0]|3", "$names[49]|4\n$names[50]|3", "$names[50]|4\n$names[51]|3", 't' ],
		"a cursor read in a savepoint goes on after $ending"
	);
}

$session->sql('BEGIN; SAVEPOINT s');
open_cursor("SELECT name $on_shelf");
$session->sql('RELEASE s');
$other->sql($overwrite);
is($session->sql('FETCH c; COMMIT; BEGIN; SAVEPOINT s'),
	$names[1], 'a cursor outlives its savepoint');
open_cursor("SELECT name $on_shelf");
$session->sql('ROLLBACK TO s');
is($other->pinned, 0, 'or loses its pins when that is rolled back');

# The failed cursor lingers, and must not take the next scan's pins with it when it is closed.
open_cursor('SELECT 1 / (id - 13) FROM item WHERE shelf = 3');
like(($session->attempt('SAVEPOINT s; FETCH c; ROLLBACK TO s'))[1],
	qr/22012/, 'a cursor fails inside a savepoint');
$session->sql('DECLARE d NO SCROLL CURSOR FOR
	SELECT name, g FROM item, generate_series(shelf - 2, 2) g WHERE shelf = 3; FETCH d; CLOSE c');
$other->sql($overwrite);
is($session->sql('FETCH d; COMMIT'), 'Item 3|2', 'and closing it leaves another alone');
is($other->pinned, 0, 'neither leaves a pin');
$session->sql('BEGIN');

open_cursor("SELECT name $on_shelf", 'WITH HOLD');
$session->sql('COMMIT');
is(read_copies(), 't', 'a holdable cursor is served');
is($other->pinned, 0, 'holds no pin after its transaction');
$other->sql($overwrite);
is($session->sql('FETCH ALL c; CLOSE c'), join("\n", @names[ 1 .. 99 ]), 'and has all its rows');

$other->sql($cache);
$session->answers(
	'a procedure commits and rolls back inside a loop over a scan', qq{
	CREATE TEMP TABLE seen (name text);
	DO \$\$ DECLARE r record; BEGIN FOR r IN SELECT * $on_shelf LOOP
		INSERT INTO seen VALUES (r.name);
		IF r.id % 20 = 3 THEN ROLLBACK; ELSE COMMIT; END IF;
	END LOOP; END \$\$;
	SELECT count(DISTINCT name) FROM seen}, '50'
);
$session->answers(
	'errors are caught in mid-scan', qq{
	DO \$\$ BEGIN FOR n IN 1 .. 300 LOOP
		BEGIN PERFORM 1 / (id - 503) $on_shelf; EXCEPTION WHEN division_by_zero THEN END;
	END LOOP; END \$\$;
	SELECT pinned FROM buffers.summary}, '0'
);

# Each query would run for hours, and all but the first return no row on the way.
for my $query (
	"SELECT pg_sleep(10000) $on_shelf",
	'SELECT FROM (SELECT generate_series(1, 1e12::int8) g) _
		JOIN item ON id = g % 1000 WHERE name = g::text',
	'SELECT FROM item a, item b, item c, item d, item e, item f
		WHERE a.shelf = 3 AND b.shelf = a.id % 10
		AND c.shelf = b.id % 10 AND d.shelf = c.id % 10 AND e.shelf = d.id % 10 AND f.id = -e.id',
	'SELECT FROM (SELECT generate_series(1, 1e12::int8) g) _
		JOIN item ON id > g % 9 WHERE name = g::text'
  )
{
	my $messages;
	my $moved = $other->counted(
		sub {
			$other->sql($cache);
			$session->start("SET join_collapse_limit = 1; $query");
			$node->poll_query_until('postgres', 'SELECT pinned > 0 FROM buffers.summary')
			  or die 'no scan began';
			$other->sql("SELECT pg_cancel_backend($pid)");
			$messages = $session->finish;
		}
	);

	like($messages, qr/57014/, 'a scan is cancelled');
	is_deeply(
		[ $moved->{lookups} > 0, $other->pinned ],
		[ 1, 0 ],
		'its lookups count, and its pins go'
	);
}

# EvalPlanQual: the statement waits for a row, then checks its new version.
for my $case (
	[ q{UPDATE item SET name = name || '!' WHERE id = 5 RETURNING name}, q{name = 'New'}, 'New!' ],
	[ 'SELECT name FROM item WHERE id = 5 FOR UPDATE', 'id = -5', '' ],
	[ 'SELECT name FROM item WHERE shelf = 5 AND id = 5 FOR SHARE', 'shelf = 6', '' ],
	[ 'SELECT id FROM item WHERE id BETWEEN 4 AND 6 FOR UPDATE', 'id = -5', "4\n6" ],
	[ 'SELECT id FROM item WHERE id IN (-5, 4, 5) FOR UPDATE', 'id = -5', "4\n-5" ],
	[
		only_plan('bitmapscan') . '; SELECT id FROM item WHERE id BETWEEN 4 AND 6 FOR UPDATE',
		'id = -5', "4\n6"
	],
	[ 'DELETE FROM item WHERE id = 5 AND shelf = 5 RETURNING name', q{name = 'New'}, 'New' ],
	[
		'SELECT g, i.name, j.name FROM generate_series(4, 6) g JOIN item i ON i.id = g
			JOIN item j ON j.id = i.shelf + 500 FOR UPDATE OF i',
		q{name = 'New'}, "4|Item 4|Item 504\n5|New|Item 505\n6|Item 6|Item 506"
	],
	[
		'UPDATE item i SET name = (SELECT name FROM item WHERE id = i.shelf + 500)
			WHERE id = 5 RETURNING name',
		'shelf = 7',
		'Item 507'
	]
  )
{
	my ($sql, $change, $expected) = @$case;
	my $rows;
	my $moved = $other->counted(
		sub {
			$other->sql(
				"VACUUM item; $cache; BEGIN; SET LOCAL buffers.lookups = off;
				UPDATE item SET $change WHERE id = 5"
			);
			$session->start("BEGIN; $sql");
			wait_for('transactionid');
			$other->sql('COMMIT');
			$rows = $session->finish;
			$session->sql('ROLLBACK');
		}
	);

	is_deeply(
		[ $moved->{copy_hits} > 0, $rows ],
		[ 1, $expected ],
		"a row is rechecked after SET $change"
	);
	$other->sql(q{UPDATE item SET id = 5, shelf = 5, name = 'Item 5' WHERE id IN (5, -5)});
}

# Many more scans are open at once than the pool has frames, and each is on a row.
my $partitions = 2000;
$other->sql(
	qq{
	CREATE TABLE part (k int, n int, name varchar(20)) PARTITION BY LIST (n);
	DO \$\$ BEGIN FOR n IN 1 .. $partitions LOOP
		EXECUTE format('CREATE TABLE part%s PARTITION OF part FOR VALUES IN (%s)', n, n);
	END LOOP; END \$\$}
);
$other->sql(
	"INSERT INTO part SELECT 1, n, n * 2 + g
		FROM generate_series(1, $partitions) n, generate_series(0, 1) g;
	CREATE INDEX ON part (k, name); VACUUM part; SELECT buffers.drop_all();
	SELECT count(buffers.prewarm('part' || n || suffix))
	FROM generate_series(1, 40) n, unnest('{\"\", _k_name_idx}'::text[]) suffix"
);
my $merged = $session->answers(
	"$partitions partitions are merged",
	'SET enable_sort = off; SELECT name FROM part WHERE k = 1 ORDER BY name',
	join "\n", sort map { "$_" } 2 .. 2 * $partitions + 1
);
is($merged->{lookups}, $partitions, 'with one search each');
is($other->pinned, 0, 'no frame stays pinned');

# Appending to an array makes a memory context, and allocates nothing in its parent.
$other->sql(
	q{CREATE TABLE list AS SELECT id, ARRAY[id] AS ids FROM item;
	CREATE UNIQUE INDEX ON list (id); VACUUM ANALYZE list}
);
$session->sql('BEGIN');
my $joined = $session->measure(
	q{DECLARE c NO SCROLL CURSOR FOR
		SELECT n FROM generate_series(1, 1000) n LEFT JOIN list ON id = n
		WHERE cardinality(ids || n) > 0;
	MOVE 900 c;
	SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'expanded array';
	COMMIT}
);
is("$joined->{lookups} $joined->{rows}", '900 1', "a join frees each row's memory");

$session->sql('BEGIN');
open_cursor("SELECT name $on_shelf");
$session->quit;
ok($node->poll_query_until('postgres', 'SELECT pinned = 0 FROM buffers.summary'),
	'a backend that exits in mid-scan leaves no pin');
pool_is_sound($node);
$other->quit;

done_testing();
