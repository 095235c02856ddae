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
	CREATE FUNCTION advised() RETURNS bigint AS 'buffers', 'buffers_test_advised' LANGUAGE C;
	CREATE TABLESPACE elsewhere LOCATION '';
	CREATE TABLE t WITH (fillfactor = 10) TABLESPACE elsewhere AS
		SELECT g * 109 % 600 AS k, repeat('-', 500) AS v FROM generate_series(1, 600) g;
	CREATE INDEX t_k ON t (k);
	CREATE TABLE filler WITH (fillfactor = 10) AS SELECT v FROM t, generate_series(1, 2);
	CREATE TABLE dense AS SELECT g AS k, g AS v FROM generate_series(1, 2260) g;
	CREATE INDEX dense_k ON dense (k);
	ANALYZE t, dense}
);

sub cached_pages
{
	return $session->sql(
		q{SELECT count(*) FROM pg_buffercache
		WHERE relfilenode = pg_relation_filenode('t') AND relforknumber = 0}
	);
}

sub evict
{
	for (1 .. 20)
	{
		$session->sql(q{SELECT pg_prewarm('filler') FROM generate_series(1, 2)});
		return if cached_pages() == 0;
	}
	die 'the table stays in shared_buffers';
}

# How many pages a query advises, starting with none of the table in shared_buffers.
sub advice_for
{
	my ($sql, $rows) = @_;

	evict();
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

my $dense = $session->visits('dense_k', 'SELECT count(v) FROM dense WHERE k > 0');
is($dense->{rows}, 2260, 'a scan reads ten full pages');
cmp_ok($dense->{located_hits} + $dense->{misses} + $dense->{copy_hits},
	'<=', 30, 'whose rows share their visits');

# In a large table, a batch earns copies only of the pages that its backend keeps coming back to.

$session->sql(
	q{CREATE TABLE large WITH (fillfactor = 10) AS
		SELECT g AS k, repeat('-', 500) AS v FROM generate_series(0, 2099) g;
	CREATE INDEX large_k ON large (k);
	VACUUM ANALYZE large}
);
for ([ 511, 0 ], [ 49, 50 ])
{
	my ($last, $copies) = @$_;

	$session->sql('SELECT buffers.drop_all()');
	$session->sql("SELECT count(v) FROM large WHERE k <= $last;" x 12);
	is($session->sql(q{SELECT count(*) FROM all_pages WHERE relation = 'large'::regclass AND block < 500}),
		$copies, "scans of blocks 0 to $last leave $copies copies");
}

# Read-ahead

$session->sql('SET buffers.test_slow_reads = on');
for my $shape (grep { $_->{name} =~ /^(Index|Bitmap Heap) Scan/ } scan_shapes(300, 499))
{
	my $rows = $session->sql(
		"$shape->{setup}; SET buffers.lookups = off; $shape->{sql}; RESET buffers.lookups");

	cmp_ok(advice_for($shape->{sql}, $rows), '>=', $shape->{order} ? 100 : 50, "$shape->{name} reads ahead");
	is(advice_now($shape->{sql}, $rows), 0, 'but not pages in shared_buffers');
}

$session->sql(only_plan('indexscan'));
$range = 'SELECT count(v) FROM t WHERE k BETWEEN 300 AND 499';
is(advice_for('SELECT k FROM t WHERE k >= 300 ORDER BY k LIMIT 1', 300), 0, 'LIMIT 1 reads nothing ahead');

# By the last of 20 rows, it has advised those that follow the three slow reads, and some more.
sub is_ahead_by
{
	my ($most, $name) = @_;
	my $ahead = advice_for('SELECT count(v) FROM (SELECT v FROM t WHERE k >= 300 ORDER BY k LIMIT 20) _', 20) - 16;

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

pool_is_sound($node);
$session->quit;

done_testing();
