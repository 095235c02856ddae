# Parallel scans: each row goes to exactly one process, and what the workers count
# reaches the statistics.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node(
	'main',
	max_parallel_workers_per_gather => 2,
	parallel_setup_cost => 0,
	parallel_tuple_cost => 0,
	min_parallel_table_scan_size => 0,
	min_parallel_index_scan_size => 0,
	cpu_tuple_cost => 1);
my $session = LookupTest->new($node);

# Some pages are all-visible, and others have dead rows and heap-only versions.
$session->sql(
	q{CREATE TABLE t WITH (fillfactor = 60) AS
		SELECT g * 7919 % 30000 AS k, g AS v, 'row ' || g AS note FROM generate_series(1, 30000) g;
	CREATE INDEX t_k ON t (k);
	CREATE TABLE parts (LIKE t INCLUDING INDEXES) PARTITION BY HASH (k);
	CREATE TABLE part0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE UNLOGGED TABLE part1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO parts TABLE t;
	VACUUM ANALYZE t, parts;
	DELETE FROM t WHERE v % 100 = 7 AND v < 9000;
	UPDATE t SET note = 'new' WHERE v % 50 = 3 AND v < 9000});

my %scans = (
	'Seq Scan' => only_plan('seqscan'),
	'Index Scan' => only_plan('indexscan'),
	'Index Only Scan' => only_plan('indexonlyscan'),
	'Bitmap Heap Scan' => only_plan('bitmapscan'));
my $digest = 'count(*), sum(hashint4(k))';
my $range = 'k BETWEEN 100 AND 25000';

# Each is [name, query, further settings, what else its plan must have].
my @cases = (
	[ 'a range', "SELECT $digest FROM t WHERE $range" ],
	[ 'a filter', "SELECT $digest FROM t WHERE $range AND k <> 500 AND k % 3 = 0" ],
	[ 'a list', "SELECT $digest FROM t WHERE k = ANY (ARRAY(SELECT generate_series(1, 30000, 7)))" ],
	[ 'little memory', "SELECT $digest FROM t WHERE $range", 'SET work_mem = 64' ],
	[ 'no leader', "SELECT $digest FROM t WHERE $range", 'SET parallel_leader_participation = off' ],
	[ 'no workers to be had', "SELECT $digest FROM t WHERE $range", 'SET max_parallel_workers = 0' ],
	[ 'SERIALIZABLE', "SELECT $digest FROM t WHERE $range", 'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE' ],
	[ 'own changes', "SELECT $digest FROM t WHERE $range", 'DELETE FROM t WHERE v % 9 = 0' ],
	[ 'partitions', "SELECT $digest FROM parts WHERE $range", '', qr/Append/ ],
	[
		'a rescan',
		"SELECT * FROM (SELECT $digest FROM t WHERE $range) _ RIGHT JOIN (VALUES (1), (2), (3)) v(n) ON true",
		'', qr/Gather.* loops=3/
	],
	[
		'a hash join', "SELECT $digest FROM t a JOIN t b USING (k) WHERE a.$range AND b.$range",
		'SET enable_hashjoin = on; SET enable_nestloop = off', qr/Parallel Hash/
	],
	[
		'an order and a limit', "SELECT k FROM t WHERE $range ORDER BY k DESC LIMIT 700",
		'SET enable_sort = on', qr/Gather Merge/
	]);

sub attempt_with
{
	my ($lookups, $setup, $sql) = @_;

	return join '', $session->attempt("BEGIN; $setup; SET buffers.lookups = $lookups; $sql; ROLLBACK");
}

for my $scan (sort keys %scans)
{
	for my $case (@cases)
	{
		my ($name, $sql, $more, $also) = @$case;
		my $setup = ($more // '') =~ /enable_/ ? "$scans{$scan}; $more" : ($more // '') . "; $scans{$scan}";
		my $plan = attempt_with('off', $setup, "EXPLAIN (ANALYZE, COSTS off, TIMING off) $sql");
		my $rows;

		die "$name has another plan:\n$plan" unless $plan =~ /Parallel $scan/ && $plan =~ ($also // qr/^/);
		my $moved = $session->counted(sub { $rows = attempt_with('on', $setup, $sql) });

		is_deeply(
			[ $rows, $moved->{lookups} > 0 ],
			[ attempt_with('off', "$setup; SET max_parallel_workers_per_gather = 0", $sql), 1 ],
			"Parallel $scan: $name");
	}

	my $alone = "$scans{$scan}; SET parallel_leader_participation = off";

	like(attempt_with('on', $alone, "SELECT sum(1 / (k - 20000)) FROM t WHERE $range"),
		qr/22012.*parallel worker/s, "Parallel $scan: a worker's error reaches the client");
	is($session->pinned, 0, '... and leaves no pin');

	# Workers have exited, and so reported, by the end of the statement.
	my ($served, $stock) = map {
		my $lookups = $_;

		$session->sql("$scans{$scan}; PREPARE q AS SELECT $digest FROM t WHERE $range; EXECUTE q;
			SELECT pg_stat_force_next_flush() \\gset\nSELECT pg_stat_reset()");
		$session->sql("SET buffers.lookups = $lookups; EXECUTE q; DEALLOCATE q");
		$session->sql("SELECT pg_stat_force_next_flush() \\gset
			SELECT seq_tup_read, t.idx_tup_fetch, idx_tup_read
			FROM pg_stat_all_tables t JOIN pg_stat_all_indexes USING (relid) WHERE relid = 't'::regclass");
	} qw(on off);

	is($served, $stock, "Parallel $scan: the rows read are counted, $stock");
}

# One process is held on the first of eight pages, until the other has come to the last.
my $holder = LookupTest->new($node);

$session->sql(
	q{CREATE TABLE eight WITH (fillfactor = 10, parallel_workers = 1) AS
		SELECT k, repeat('-', 500) FROM generate_series(1, 8) k;
	CREATE INDEX ON eight (k); ANALYZE eight;
	CREATE FUNCTION process(k int) RETURNS int PARALLEL SAFE COST 10000 LANGUAGE plpgsql AS
		'BEGIN PERFORM pg_advisory_xact_lock_shared(k); RETURN pg_backend_pid(); END';
	SET buffers.lookups = on; SELECT count(*) FROM eight});
for my $scan ('Seq Scan', 'Bitmap Heap Scan')
{
	$holder->sql('SELECT pg_advisory_lock(1), pg_advisory_lock(8)');
	my $moved = $session->counted(
		sub {
			$session->start("$scans{$scan}; SELECT count(*) FROM (SELECT process(k) FROM eight WHERE k > 0 OFFSET 0) _
				GROUP BY process ORDER BY 1");
			$node->poll_query_until('postgres', q{SELECT count(*) = 2 FROM pg_locks WHERE NOT granted});
			$holder->sql('SELECT pg_advisory_unlock_all()');
			is($session->finish, "1\n7", "Parallel $scan: a process takes no page before it needs it");
		});

	is($moved->{lookups}, 2, '... with both served');
}
$_->quit for $session, $holder;

done_testing();
