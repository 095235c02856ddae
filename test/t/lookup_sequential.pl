# Sequential scans: which conditions are tested on the page, and what the stock scan does besides
# returning rows: row security, its ring of buffers, synchronized starts, hint bits and pruning.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use RandomFilter;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main', shared_buffers => '8MB', enable_seqscan => 'on');
my ($session, $other) = map { LookupTest->new($node) } 1 .. 2;

$session->sql(
	$RandomFilter::operators . q{;
	CREATE EXTENSION pageinspect; CREATE EXTENSION pg_buffercache;
	CREATE FUNCTION filtered() RETURNS bigint AS 'buffers', 'buffers_test_filtered' LANGUAGE C;
	CREATE TABLE t (k int, gone int8, flag bool, note text, wide int8, day date, ratio float8, story text);
	INSERT INTO t SELECT g, g, nullif(g % 3, 0) = 1, 'note ' || g % 10, nullif(g % 10, 0),
		date '2024-01-01' + g % 10, CASE g % 10 WHEN 0 THEN 'NaN'::float8 ELSE g % 10 END,
		CASE WHEN g % 100 = 0 THEN repeat('long', 900) ELSE 'short' END
		FROM generate_series(1, 900) g;
	ALTER TABLE t DROP gone, ADD late int DEFAULT 7;
	ALTER TABLE t ALTER late SET DEFAULT 8;
	INSERT INTO t SELECT k + 900, flag, note, wide, day, ratio, story FROM t WHERE k <= 100;
	CREATE INDEX t_k ON t (k);
	CREATE TABLE told AS SELECT k, noise() AS story FROM generate_series(1, 20) k;
	VACUUM ANALYZE t});

sub served { return $session->served(@_, no_copies => 1); }

# Each is [condition, how many of the 1,000 rows meet it, how many are rejected on the page if
# that is not all the others but 16].  The node rejects those first, and so hands over its filter.
my @filters = (
	[ 'wide = 3', 100 ],
	[ '3::int2 < wide', 600 ],
	[ 'wide <> (SELECT 3)', 800 ],
	[ 'wide IN (1, 2, NULL)', 200 ],
	[ 'wide IS NULL', 100 ],
	[ 'flag', 334 ],
	[ 'NOT flag', 333 ],
	[ 'flag IS NOT TRUE', 666 ],
	[ q{note = 'note 3'}, 100 ],
	[ q{day >= '2024-01-09'}, 200 ],
	[ q{ratio = 'NaN'}, 100 ],
	[ q{story = repeat('long', 900)}, 10 ],
	[ q{note LIKE '%3'}, 100 ],
	[ 'late = 7', 900 ],
	[ 'late = 8 AND wide > 5', 40 ],
	[ 'wide = 3 AND k % 20 = 3', 50, 885 ],
	[ 'k % 20 = 3', 50, 0 ],
	[ 'wide::int ?< 3', 300, 0 ]);

for my $scan (qw(seqscan indexscan bitmapscan))
{
	$session->sql(only_plan($scan));
	for my $filter (@filters)
	{
		my ($condition, $rows, $rejected) = @$filter;
		my $sql = "SELECT count(story) FROM t WHERE $condition" . ($scan eq 'seqscan' ? '' : ' AND k > 0');

		served("$scan where $condition", $sql, rows => $rows, plan => qr/Removed by Filter/);
		is($session->sql("SELECT filtered() AS before \\gset\n$sql \\gset\nSELECT filtered() - :before"),
			$rejected // 984 - $rows, '... with the rows rejected on the page');
	}

	served("$scan stops before the row that would fail", 'SELECT k FROM t WHERE k > 0 AND k !/ 5 LIMIT 4');
	served('... and else fails there', 'SELECT k FROM t WHERE k > 0 AND k !/ 5 LIMIT 5', error => qr/22012/);
	served('... unless a condition before it rejects that row',
		'SELECT count(*) FROM t WHERE k > 0 AND wide <> 5 AND k !/ 5', rows => 800);
	served('... which one after it does not',
		'SELECT count(*) FROM t WHERE k > 0 AND k !/ 5 AND wide <> 5', error => qr/22012/);
}

# The node tests the whole filter again on a row that passes a part of it on the page.
my @toast_scans = map {
	$session->sql(
		"SELECT pg_stat_force_next_flush() \\gset
		BEGIN; SET LOCAL buffers.lookups = $_; SELECT count(*) FROM told WHERE story = noise() AND k % 2 = 0;
		SELECT pg_stat_get_xact_numscans(indexrelid) FROM pg_index, pg_class
		WHERE oid = 'told'::regclass AND indrelid = reltoastrelid; COMMIT")
} qw(on off);
is("@toast_scans", "10\n20 10\n20", 'a toasted value is read once');

# A condition's value is computed when the first row needs it, and so perhaps never.
$session->sql(only_plan('seqscan'));
served('a subquery that no row gets to',
	'SELECT count(*) FROM t WHERE wide = 77 AND k = (SELECT 1 / (g - 1) FROM generate_series(1, 1) g)',
	rows => 0);
served('... not even one whose text is toasted',
	q{SELECT count(*) FROM t WHERE story = 'none' AND k = (SELECT 1 / (g - 1) FROM generate_series(1, 1) g)
		AND length(story) + k > 0},
	rows => 0, plan => qr/Filter: \(\(story = /);
served('a parameter that changes with each rescan',
	'SELECT ARRAY(SELECT (SELECT count(*) FROM t WHERE wide = g) FROM unnest(ARRAY[1, NULL, 77, 2]) g)',
	rows => '{100,0,0,100}');
served(
	'WHERE CURRENT OF, after a turn',
	'DECLARE c SCROLL CURSOR FOR SELECT k FROM t WHERE wide = 3; MOVE 60 c; MOVE BACKWARD 31 c;
	UPDATE t SET late = 0 WHERE CURRENT OF c RETURNING k; CLOSE c',
	script => 1, writes => 1, rows => 283);

# The policy comes first, so the operator never sees the rows that it hides.
$session->sql('GRANT SELECT ON t TO clerk; ALTER TABLE t ENABLE ROW LEVEL SECURITY');
for my $policy ('wide <> 5', 'k % 10 NOT IN (0, 5)')
{
	$session->sql("CREATE POLICY visible ON t USING ($policy)");
	served("row security by $policy", 'SELECT count(*) FROM t WHERE k !/ 5',
		setup => 'SET ROLE clerk', rows => 800);
	$session->sql('DROP POLICY visible ON t');
}

# What a scan with lookups on leaves behind must be what one with them off does.
sub leaves_the_same
{
	my ($name, $prepare, $scan, $inspect) = @_;
	my ($served, $stock) = map {
		$session->sql("DROP TABLE IF EXISTS u; $prepare; SET buffers.lookups = $_");
		my $moved = $session->measure($scan);

		$session->sql('RESET buffers.lookups');
		[ $moved->{rows}, $session->sql($inspect), $moved->{lookups} > 0 ];
	} qw(on off);

	is_deeply($served, [ @$stock[ 0, 1 ], 1 ], $name);
	return $stock->[1];
}

my $rows_of_u = q{generate_series(0, pg_relation_size('u') / 8192 - 1) n, heap_page_items(get_raw_page('u', n))};
for my $limit ('ALL', 300)
{
	my $left = leaves_the_same(
		"pages are pruned and hint bits set as far as LIMIT $limit reads",
		'CREATE TABLE u AS SELECT g AS k FROM generate_series(1, 2260) g; SET buffers.lookups = off;
		DELETE FROM u WHERE k % 3 = 0; UPDATE u SET k = -k WHERE k % 50 = 1',
		"SELECT count(*) FROM (SELECT FROM u WHERE k > 5 LIMIT $limit) _",
		"SELECT count(*) FILTER (WHERE lp_flags <> 1), sum(hashtext(ROW(n, lp, lp_flags, t_infomask)::text)) FROM $rows_of_u");

	die "the stock scan prunes nothing: $left" if $left =~ /^0/;
}

# This table is larger than shared_buffers.
$session->sql(
	q{CREATE TABLE large WITH (fillfactor = 10) AS SELECT g AS k, repeat('-', 500) FROM generate_series(0, 1499) g;
	VACUUM large});
my $cached = q{SELECT count(*), max(usagecount) FROM pg_buffercache
	WHERE relfilenode = pg_relation_filenode('large') AND relforknumber = 0};
my @cached = map {
	$session->quit;
	$other->quit;
	$node->restart;
	($session, $other) = map { LookupTest->new($node) } 1 .. 2;

	my $moved = $session->measure("SET buffers.lookups = $_;" . 'SELECT count(*) FROM large WHERE k >= 0;' x 3);

	[ $moved->{lookups}, split /\|/, $session->sql($cached) ];
} qw(on off);

is($cached[0][0], 3, 'scans of a large table are served');
cmp_ok($cached[0][1], '>', 0, 'through shared_buffers');
cmp_ok($cached[0][1], '<=', 1.1 * $cached[1][1], "within the stock scan's ring of buffers");
cmp_ok($cached[0][2], '<=', $cached[1][2], 'whose usage counts they raise no further');
is($session->sql(q{SELECT count(*) FROM all_pages}), 0, 'and they make no copies');

# A scan reports its place every 16 pages.  Up to 16 that is the page that it has come to, and
# later the one that it has begun to read.
for my $settings ([qw(on off)], [qw(off on)], [qw(on on)])
{
	$other->sql("SET buffers.lookups = $settings->[0]; SELECT count(*) FROM large; BEGIN;
		DECLARE c NO SCROLL CURSOR FOR SELECT k FROM large; MOVE 3 c");
	my $start = $other->sql('FETCH c') - 3;

	$other->sql('MOVE 700 c');
	my ($first, $count, $sum) = split /\|/, $session->sql(
		"SET buffers.lookups = $settings->[1];
		SELECT (array_agg(k))[1], count(*), sum(k) FROM large");

	$other->sql('COMMIT');
	ok(abs(($first - $start) % 1500 - 704) <= 200 && "$count $sum" eq '1500 1124250',
		"a scan with lookups $settings->[1] joins one with them $settings->[0], and wraps round")
	  or diag "the first began at $start, and the second at $first, with $count rows";
}
is($session->sql('SET synchronize_seqscans = off; SELECT k FROM large LIMIT 1'), 0, 'unless that is turned off');
$_->quit for $session, $other;

done_testing();
