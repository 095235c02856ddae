# The ways to a page that has no copy: the directory, the server's own, and read-ahead.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node(
	'main',
	'buffers.size' => '1MB',
	shared_buffers => '8MB',
	allow_in_place_tablespaces => 'on'
);
my $session = LookupTest->new($node);

# Each row has its own page, far from its neighbours', and none is all-visible.
$session->sql(
	q{
	CREATE EXTENSION pg_buffercache;
	CREATE EXTENSION pg_prewarm;
	CREATE FUNCTION advised() RETURNS bigint RETURN (SELECT advised FROM buffers.stats);
	CREATE TABLESPACE elsewhere LOCATION '';
	CREATE TABLE t WITH (fillfactor = 10) TABLESPACE elsewhere AS
		SELECT g * 109 % 600 AS k, repeat('-', 500) AS v FROM generate_series(1, 600) g;
	CREATE INDEX t_k ON t (k);
	CREATE TABLE filler WITH (fillfactor = 10) AS SELECT v FROM t, generate_series(1, 2);
	CREATE TABLE dense AS SELECT g AS k, g AS v FROM generate_series(1, 2260) g;
	CREATE INDEX dense_k ON dense (k);
	ANALYZE t, dense}
);

sub evict
{
	my $relation = $_[0] // 't';

	for (1 .. 20)
	{
		$session->sql(q{SELECT pg_prewarm('filler') FROM generate_series(1, 2)});
		return unless $session->sql(
			"SELECT count(*) FROM pg_buffercache
			WHERE relfilenode = pg_relation_filenode('$relation') AND relforknumber = 0");
	}
	die "$relation stays in shared_buffers";
}

# How many pages a query advises, starting with none of the table in shared_buffers.
sub advice_for
{
	my ($sql, $rows) = @_;

	evict();
	$session->sql(q{SELECT pg_prewarm('t_k')});
	return advice_now($sql, $rows);
}

sub advice_now
{
	my ($sql, $rows) = @_;
	my $before = $session->sql('SELECT advised()');
	my $result = $session->measure($sql);

	die "not served, or wrong: $sql\n$result->{rows}" unless $result->{lookups} && $result->{rows} eq $rows;
	return $session->sql("SELECT advised() - $before");
}

my $range = 'SELECT count(v) FROM t WHERE k BETWEEN 100 AND 299';

# The directory

evict();
cmp_ok($session->visits('t_k', $range)->{misses}, '>=', 200, 'the server reads pages that it lacks');
my $again = $session->visits('t_k', $range);
is($again->{rows}, 200, 'the next scan has the same rows');
cmp_ok($again->{located_hits}, '>=', 195, 'from located pages, with no VACUUM and no copy');

# ReadBuffer would raise their usage counts, or the server would evict the hottest pages first.
$session->sql("$range;" x 5);
cmp_ok(
	$session->sql(
		q{SELECT count(*) FROM pg_buffercache
		WHERE relfilenode = pg_relation_filenode('t') AND usagecount = 5}
	),
	'>=', 200,
	'which count as used'
);

evict();
$session->sql(q{UPDATE t SET k = k - 1 WHERE k + 0 = 100; SELECT pg_prewarm('t')});
my $moved = $session->visits('t_k', $range);
is($moved->{rows}, 199, 'pages that have moved to other buffers are found');
cmp_ok($moved->{misses}, '>=', 190, 'by the server');
cmp_ok($session->visits('t_k', $range)->{located_hits}, '>=', 190, 'and are then located again');

# A scan that has had to read several pages stops looking for the next, until the server has one.
evict();
$session->sql('SELECT count(v) FROM t WHERE k BETWEEN 120 AND 299');
my $partly = $session->visits('t_k', "SELECT count((SELECT v FROM t WHERE k = g)) FROM generate_series(101, 299) g");
ok($partly->{misses} >= 20 && $partly->{misses} <= 30, 'pages in shared_buffers are located after a run of reads')
  or diag $partly->{misses};

my $dense = $session->visits('dense_k', 'SELECT count(v) FROM dense WHERE k > 0');
is($dense->{rows}, 2260, 'a scan reads ten full pages');
my $dense_visits = $dense->{located_hits} + $dense->{misses} + $dense->{copy_hits};
ok($dense_visits >= 10 && $dense_visits <= 30, "whose rows share their $dense_visits visits");

# Rows that are prefetched, as in all but the first blocks of a table, are not read from copies.

$session->sql(
	q{CREATE TABLE large WITH (fillfactor = 10) AS
		SELECT g AS k, repeat('-', 500) AS v FROM generate_series(0, 299) g;
	CREATE INDEX large_k ON large (k);
	VACUUM ANALYZE large}
);
for ([ 'k BETWEEN 200 AND 219', 0 ], [ 'k BETWEEN 20 AND 39', 20 ], [ 'k = 200', 1 ])
{
	my ($keys, $copies) = @$_;

	my $count = q{SELECT count(*) FROM all_pages WHERE relation = 'large'::regclass};
	my $scans = "DO 'BEGIN FOR i IN 1 .. 2000 LOOP PERFORM count(v) FROM large WHERE $keys; END LOOP; END'";

	# Pages that share an admission counter take longer.
	$session->sql('SELECT buffers.drop_all()');
	$session->sql("$scans; $count") >= $copies and last for 1 .. 20;
	is($session->sql($count), $copies, "many scans for $keys leave $copies copies");
}

# Read-ahead

$session->sql('SET buffers.test_slow_reads = on');
for my $shape (grep { $_->{name} =~ /^(Index|Bitmap Heap) Scan/ && !$_->{own_scan} } scan_shapes(300, 499))
{
	next if !$shape->{order} && $node->pg_version >= 18;    # the server's read stream does it
	my $rows = $session->sql(
		"$shape->{setup}; SET buffers.lookups = off; $shape->{sql}; RESET buffers.lookups");

	cmp_ok(advice_for($shape->{sql}, $rows), '>=', $shape->{order} ? 100 : 50, "$shape->{name} reads ahead");
	is(advice_now($shape->{sql}, $rows), 0, 'but not pages in shared_buffers');
}

$session->sql(only_plan('indexscan'));
$range = 'SELECT count(v) FROM t WHERE k BETWEEN 300 AND 499';
is(advice_for('SELECT k FROM t WHERE k >= 300 ORDER BY k LIMIT 1', 300), 0, 'LIMIT 1 reads nothing ahead');

# By the last of 50 rows, it has advised the 49 that follow its first read, and some more.
sub is_ahead_by
{
	my ($most, $name) = @_;
	my $ahead = advice_for('SELECT count(v) FROM (SELECT v FROM t WHERE k >= 100 ORDER BY k LIMIT 50) _', 50) - 49;

	return ok($ahead >= $most / 2 - 1 && $ahead <= $most, $name) || diag "it is $ahead pages ahead";
}

$session->sql('ALTER TABLESPACE elsewhere SET (random_page_cost = 4)');
is_ahead_by(16, 'with effective_io_concurrency left alone, a scan is up to 16 pages ahead');
$session->sql('ALTER TABLESPACE elsewhere SET (effective_io_concurrency = 1)');
is_ahead_by(1, "a tablespace's setting of 1 is honoured");
$session->sql('ALTER TABLESPACE elsewhere RESET (effective_io_concurrency)');
for my $concurrency (1, 4, 40)
{
	$session->sql("SET effective_io_concurrency = $concurrency");
	is_ahead_by($concurrency, "and so is a session's of $concurrency");
}
$session->sql('SET effective_io_concurrency = 0');
is(advice_for($range, 200), 0, 'effective_io_concurrency = 0 turns it off');
$session->sql('ALTER TABLESPACE elsewhere SET (effective_io_concurrency = 8)');
cmp_ok(advice_for($range, 200), '>=', 100, "unless the tablespace's setting turns it on");

# This index has 250 leaves, which splits have left in no order.
$session->sql(
	q{RESET effective_io_concurrency;
	CREATE TABLE keys (k int, padding text); CREATE INDEX keys_k ON keys (k) INCLUDE (padding);
	INSERT INTO keys SELECT g, repeat('-', 400) FROM generate_series(1, 3300) g ORDER BY hashint4(g);
	VACUUM ANALYZE keys; } . only_plan('indexonlyscan'));
for my $direction (qw(ASC DESC))
{
	my $keys = "SELECT count(k) FROM (SELECT k FROM keys WHERE k > 0 ORDER BY k $direction LIMIT %d) _";

	evict('keys_k');
	cmp_ok(advice_now(sprintf($keys, 3300), 3300), '>=', 200, "leaves are read ahead, $direction");
	is(advice_now(sprintf($keys, 3300), 3300), 0, 'but not those in shared_buffers');
	evict('keys_k');
	is(advice_now(sprintf($keys, 1), 1), 0, 'nor for one row');
}

SKIP:
{
	skip 'PostgreSQL 18 is the first to count combined reads', 4 if $node->pg_version < 18;

	my $reads = q{SELECT pg_stat_force_next_flush() \gset
		SELECT sum(reads) FROM pg_stat_get_backend_io(pg_backend_pid())};

	for my $scan (qw(bitmapscan seqscan))
	{
		my $sql = 'SELECT count(v) FROM large WHERE k >= 20';
		my ($stock, $served) = map {
			$session->sql(only_plan($scan) . "; SET buffers.lookups = $_; $sql");
			evict('large');

			my $before = $session->sql($reads);
			my $moved = $session->measure($sql);

			+{ %$moved, calls => $session->sql($reads) - $before };
		} qw(off on);

		cmp_ok($served->{misses}, '>=', 280, "a served $scan reads a run of pages");
		ok($served->{calls} > 0 && $served->{calls} <= $stock->{calls} + 5,
			"... in $served->{calls} calls, as few as the stock one's $stock->{calls}");
	}
}

pool_is_sound($node);
$session->quit;

done_testing();
