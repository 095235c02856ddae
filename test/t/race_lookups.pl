# Lookups, prefetches and parallel scans against splits, page deletion, VACUUM and eviction.
use strict;
use warnings;

use RaceTest;
use ScanRace;
use ScanShapes;
use Test::More;

my ($node, $main) = start_scan_races(shared_buffers => '4MB');

$main->must('CREATE EXTENSION pg_buffercache; CREATE EXTENSION pg_prewarm');
create_marked($main, 'flood', 700);

my $has_deleted_pages = q{SELECT bool_or(type = 'd')
	FROM generate_series(1, pg_relation_size('t_k') / 8192 - 1) AS block, bt_page_stats('t_k', block)};
my $is_all_visible = q{SELECT bool_and(all_visible) FROM pg_visibility_map('t')};
my @on_primary = (ways => [ grep { /primary/ } @ScanRace::ways ]);

race 'the chosen leaf splits, and the key moves right',
  rows => 'SELECT n * 10000, n FROM generate_series(1, 1000) AS n',
  query => 'SELECT v FROM t WHERE k = 3000000',
  point => 'descent-child-chosen',
  change => index_grows_by('SELECT n, 0 FROM generate_series(1, 2000) AS n'),
  answer => 300;

# Keys this long give three levels.
race 'the chosen inner page splits',
  rows => q{SELECT lpad((n * 10000)::text, 400, '0') COLLATE "C", n FROM generate_series(1, 1000) AS n},
  query => q{SELECT v FROM t WHERE k = lpad('1500000', 400, '0')},
  point => 'descent-child-chosen',
  change => index_grows_by(q{SELECT lpad(n::text, 400, '0'), 0 FROM generate_series(1, 1000) AS n}),
  visits => 20,
  answer => 150;

race 'the root splits between two lookups of one scan',
  rows => 'SELECT n * 10000, n FROM generate_series(1, 10) AS n',
  query => 'SELECT sum(v) FROM generate_series(1, 10) AS n LEFT JOIN t ON k = n * 10000',
  point => 'leaf-read',
  change => index_grows_by('SELECT n, 0 FROM generate_series(1, 2000) AS n'),
  visits => 30,
  answer => 55;

# One key over several leaves.
my %run = (
	rows => 'SELECT 1, n FROM generate_series(1, 2000) AS n',
	query => 'SELECT count(*), count(DISTINCT v) FROM t WHERE k = 1');

race 'a leaf splits after its matches were taken', %run,
  point => 'leaf-step-right',
  change => index_grows_by('SELECT 0, n FROM generate_series(1, 1000) AS n'),
  answer => '2000|2000';

# Deleted pages must not be reused for the new rows while the reader's snapshot lives.
my $delete_pages = "$vacuum; $vacuum; INSERT INTO t SELECT 2, generate_series(1, 2000);
					$has_deleted_pages";

race 'the chosen leaf is deleted', %run,
  dead => 'v <= 1500',
  point => 'descent-child-chosen',
  change => $delete_pages,
  answer => '500|500';

race 'the next leaf is deleted', %run,
  dead => 'v BETWEEN 101 AND 1500',
  point => 'leaf-step-right',
  change => $delete_pages,
  answer => '600|600';

my %few = (rows => 'SELECT n, n FROM generate_series(1, 10) AS n');

# It would otherwise mark the table's page all-visible, and the scan return the row that has gone.
subtest 'VACUUM waits for the leaf of an index-only match' => sub {
	my ($reader, $cleaner) = map { session($node) } 1 .. 2;

	$main->must(
		"CREATE TABLE t (k, v) AS $few{rows}; CREATE INDEX t_k ON t (k); $vacuum; $prewarm;
		DELETE FROM t WHERE v = 5");
	$reader->stop('SELECT count(*) FROM t WHERE k = 5', 'leaf-read');
	$cleaner->start($vacuum)->sleeps('BufferPin');
	is($reader->finish, 0, 'the scan finds the row dead');
	is($cleaner->finish . $main->must("$is_all_visible; DROP TABLE t"), 't', 'and VACUUM goes on');
};

race 'the leaf changes after an index-only scan has read the map', %few,
  query => 'SELECT k FROM t WHERE k = 5',
  point => 'index-only-map-read',
  no_copies => 1,
  change => "DELETE FROM t WHERE k = 5; INSERT INTO t VALUES (5, 0); SELECT NOT ($is_all_visible)",
  answer => 5;

race "a match's line pointer is given to another row", %few,
  dead => 'k = 5',
  query => 'SELECT v FROM t WHERE k = 5',
  point => 'leaf-read',
  change => "$vacuum; INSERT INTO t VALUES (99, 99) RETURNING ctid = '(0,5)'; $vacuum",
  answer => '';

race 'a live entry takes the place of one that is about to be marked dead', %few, @on_primary,
  dead => 'k = 5',
  query => 'SELECT v FROM t WHERE k = 5',
  point => 'kill-items',
  change => "$vacuum; SELECT ctid = '(0,6)' FROM bt_page_items('t_k', 1) WHERE itemoffset = 5",
  answer => '';

# Enough pages to be prefetched, over which neighbouring keys are spread.
my $padding = q{repeat('-', 460)};
my %spread = (rows => "SELECT n * 227 % 2260, n, $padding FROM generate_series(1, 2260) AS n");
my $evict = q{SELECT count(pg_prewarm('flood')) FROM generate_series(1, 12) \gset
	SELECT count(*) <= 2 FROM pg_buffercache
	WHERE relfilenode IN (pg_relation_filenode('t'), pg_relation_filenode('t_k')) AND relforknumber = 0};
my $rewrite = "UPDATE t SET k = -k WHERE v % 2 = 0; DELETE FROM t WHERE v % 2 = 1; SELECT NOT ($is_all_visible)";
my $reuse = "SELECT pg_relation_size('t') AS before \\gset
	$vacuum; INSERT INTO t SELECT 150, 0, $padding FROM generate_series(1, 60); $vacuum;
	SELECT pg_relation_size('t') = :before";

for my $shape (grep { $_->{name} =~ /^(Index|Bitmap Heap) Scan.* range/ } scan_shapes(100, 199))
{
	my %scan = (%spread, setup => $shape->{setup}, query => "SELECT count(*), sum(k) FROM ($shape->{sql}) _");

	$scan{ways} = [ 'primary outdated', 'standby new', 'primary no worker' ];

	race "$shape->{name}: rows change after their prefetch", %scan,
	  point => 'batch-prefetched',
	  change => $rewrite,
	  answer => '100|14950';

	race "$shape->{name}: line pointers are given to other rows after their prefetch", %scan,
	  dead => 'k BETWEEN 120 AND 179',
	  point => 'batch-prefetched',
	  change => $reuse,
	  answer => '40|5980';

	race "$shape->{name}: buffers are given to other pages at $_", %scan,
	  dead => 'k = 0 OR k BETWEEN 1000 AND 1020',
	  point => $_,
	  change => $evict,
	  answer => '100|14950',
	  ways => ['primary no']
	  for 'batch-prefetched', map { "page-located:$_" } 1, 3, 6;
}

# A worker has taken its share of a parallel scan, and stands before its third page of the table.
for my $scan (qw(seqscan bitmapscan indexscan indexonlyscan))
{
	my $keys_only = $scan eq 'indexonlyscan';
	my %scan = (
		%spread,
		setup => only_plan($scan),
		query => 'SELECT count(*), sum(k) FROM t WHERE k BETWEEN 100 AND 1099',
		point => $keys_only ? 'index-only-map-read:3' : 'page-located:3',
		answer => '1000|599500',
		no_copies => 1,
		ways => [ 'primary outdated parallel', 'standby no parallel' ]);

	race "a parallel $scan: all rows change", %scan, change => $rewrite;
	race "a parallel $scan: the leaves split", %scan, change => index_grows_by('SELECT generate_series(100, 1099), 0');
	next if $keys_only;    # it has not been to the table, and holds up VACUUM
	race "a parallel $scan: buffers are given to other pages", %scan, change => $evict, ways => ['primary no parallel'];
	race "a parallel $scan: line pointers are given to other rows", %scan,
	  dead => 'k BETWEEN 120 AND 179',
	  change => $reuse,
	  answer => '940|590530';
}

# Page deletion relies on this: a snapshot taken while it holds the left sibling's lock must
# not see that sibling's old link, for the deleted page can be reused under that snapshot.
subtest 'a writer has locked a leaf and not yet set its LSN' => sub {
	my ($writer, $reader) = map { session($node) } 1 .. 2;
	my $query = 'SELECT v FROM t WHERE k = 5';

	$main->must(
		qq{CREATE FUNCTION lock_page(regclass, int) RETURNS void
		   AS 'buffers', 'buffers_test_lock_page' LANGUAGE C;
		   CREATE TABLE t (k, v) AS $few{rows}; CREATE INDEX t_k ON t (k); $vacuum; $prewarm});
	$reader->must("$query; SELECT buffers.reset_stats()");

	$writer->stop(q{SELECT lock_page('t_k', 1)}, 'server-page-locked');
	$reader->start($query)->sleeps('LWLock');
	$writer->finish;
	is($reader->finish, 5, 'the lookup waits, and then answers');
	is(counted($main, qw(lookups refreshes)), '1|0', 'as a served scan');
	is($reader->must("SELECT buffers.reset_stats() \\gset\n$query") . '|' . counted($main, 'misses'),
		'5|0', 'and the copy is kept');
};

done_testing;
