# Unlogged and temporary tables, and those that are new under wal_level = minimal, change with no
# new LSN.  Their scans are served all the same, with no copy and no reliance on an LSN.
#
# Rounds and seeds are as in lookup_random.pl.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Random;
use RandomQuery;
use RandomRound;
use RandomTable;
use ScanShapes;
use Test::More;

my ($node, $session, @kinds) =
  start_random_node('main', wal_level => 'minimal', max_wal_senders => 0, temp_buffers => '1MB');
my @persistences = qw(UNLOGGED TEMP new);
my @seeds = seeds(12);

for my $seed (@seeds)
{
	srand $seed;
	my $persistence = $persistences[ $seed % @persistences ];
	my $table = RandomTable->new($session, pick(@kinds), \@kinds, persistence => $persistence);

	round_is_faultless($seed, $table,
		sub { map { $table->age if $_; try_queries($session, $table, $persistence, query_shapes()) } 0 .. 2 });
	is($session->sql(q{SELECT count(*) FROM all_pages WHERE relation IN ('t'::regclass, 't_key'::regclass)}),
		0, 'no page was copied');
	$session->sql($persistence eq 'new' ? 'ROLLBACK' : 'DROP TABLE t, p');
}
SKIP:
{
	skip 'too few rounds to meet every kind of table', 1 if @seeds < 12;
	is(uncovered(@persistences, query_shapes()), '', 'every kind of table and of query was served');
}

# A scan has passed dead rows, whose entries it will mark as it leaves the leaf.  By then other
# entries stand in their places.
$session->sql('RESET ALL; CREATE EXTENSION pageinspect');
for my $persistence (@persistences)
{
	for my $shape (scan_shapes(1, 100))
	{
		my $keys = sub { join "\n", $shape->{order} < 0 ? reverse @_ : @_ };
		my $create = "CREATE @{[ $persistence =~ s/new//r ]} TABLE t (k int, v int); CREATE INDEX t_k ON t (k)";

		$session->sql(
			"BEGIN; $create;
			SAVEPOINT s; INSERT INTO t SELECT generate_series(1, 99, 2); ROLLBACK TO s;
			INSERT INTO t SELECT generate_series(2, 100, 2); $shape->{setup};
			DECLARE c NO SCROLL CURSOR FOR $shape->{sql}; MOVE 20 c;
			INSERT INTO t SELECT generate_series(-30, 0); INSERT INTO t SELECT generate_series(1, 99, 2)");

		my $rest = $session->sql('FETCH ALL c; CLOSE c');
		my $all = $session->measure($shape->{sql});
		my @even = map { 2 * $_ } 1 .. 50;

		is_deeply(
			[ $rest, join("\n", sort { $a <=> $b } split /\n/, $all->{rows}), $all->{lookups} > 0 ],
			[ $keys->(@even[ $shape->{order} < 0 ? 0 .. 29 : 20 .. 49 ]), join("\n", 1 .. 100), 1 ],
			"$persistence, $shape->{name}: no live entry is marked on a leaf that changed in mid-scan");
		$session->sql('ROLLBACK');
	}
}

# VACUUM could give a dead row's line pointer to a new row with the same key, and only the scan's
# pin on the leaf keeps it from then marking that row's entry.
my $vacuum = LookupTest->new($node);
for my $scan (qw(indexscan indexonlyscan))
{
	$session->sql(
		'CREATE UNLOGGED TABLE t AS SELECT g AS k, 0 AS v FROM generate_series(1, 1000) g;
		CREATE INDEX t_k ON t (k); DELETE FROM t WHERE k + 0 = 2');
	my $first = $session->measure(
		only_plan($scan) . '; BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT k FROM t WHERE k > 0; MOVE 300 c');

	$vacuum->start('VACUUM (INDEX_CLEANUP on) t')->sleeps('BufferPin');
	$session->sql('COMMIT');
	is($vacuum->finish, '', "VACUUM waits for the leaf that an $scan is on");
	$session->answers_without_copies('... which was served',
		'INSERT INTO t VALUES (2); SELECT count(k) FROM t WHERE k > 0; DROP TABLE t', 1000);
}

# The first releases of 18 would let the outer scan's read stream pin every local buffer.
$session->sql(
	'RESET ALL;
	CREATE TEMP TABLE t WITH (fillfactor = 10) AS SELECT g AS id, g * 7919 % 8000 AS k FROM generate_series(1, 8000) g;
	CREATE TEMP TABLE u WITH (fillfactor = 10) AS TABLE t; CREATE INDEX ON u (id); ANALYZE t, u');
$session->served(
	'a temporary table larger than temp_buffers leaves a buffer for the scan inside',
	'SELECT sum((SELECT k FROM u WHERE id = t.k)) FROM t',
	setup => only_plan('bitmapscan') . '; SET LOCAL enable_seqscan = on; SET LOCAL jit = off',
	plan => qr/Seq Scan on t.*Bitmap Heap Scan on u/s,
	no_copies => 1);

# On those, the stock code fails here.
$session->sql(only_plan('indexscan', 'seqscan') . '; SET jit = off');
$session->answers_without_copies('... and two, for a leaf and a page of the table',
	'SELECT count((SELECT k FROM u WHERE id = t.k + 1)) FROM t', 8000);

my $foreign = $session->sql(q{SELECT relnamespace::regnamespace || '.t' FROM pg_class WHERE oid = 't'::regclass});

like($vacuum->run("SET buffers.explain_lookups = on; EXPLAIN TABLE $foreign"),
	qr/not served: the table is temporary in another session|cannot access temporary/,
	"another session's temporary table is left to the server");
$_->quit for $session, $vacuum;

SKIP:
{
	skip 'only 18 combines as many reads', 1 if $node->pg_version < 18;
	configure($node, io_max_combine_limit => 128, io_combine_limit => 128, temp_buffers => 129);
	$node->restart;
	$session = LookupTest->new($node);
	$session->sql(
		'CREATE TEMP TABLE t WITH (fillfactor = 10) AS SELECT g * 7919 % 800 AS k FROM generate_series(1, 20000) g;
		CREATE TEMP TABLE u WITH (fillfactor = 10) AS TABLE t');
	$session->answers_without_copies('one combined read does not take the last local buffer',
		q{SELECT count((SELECT k FROM u WHERE ctid = format('(%s,1)', t.k)::tid)) FROM t}, 20000);
	$session->quit;
}

done_testing();
