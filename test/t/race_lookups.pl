# Lookups, which hold no pin between pages, against splits, page deletion and VACUUM.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node('lookups', enable_seqscan => 'off', enable_bitmapscan => 'off');
my ($main, $reader) = map { session($node) } 1 .. 2;
$main->must("CREATE EXTENSION $_") for qw(amcheck pageinspect pg_visibility);

my $vacuum = 'VACUUM (INDEX_CLEANUP on, TRUNCATE off) t';
my $prewarm = q{SELECT buffers.prewarm('t'), buffers.prewarm('t_k')};
my $has_deleted_pages = q{SELECT bool_or(type = 'd')
	FROM generate_series(1, pg_relation_size('t_k') / 8192 - 1) AS block, bt_page_stats('t_k', block)};
my $is_all_visible = q{SELECT bool_and(all_visible) FROM pg_visibility_map('t')};

sub index_grows_by
{
	my ($rows) = @_;

	return qq{SELECT pg_relation_size('t_k') AS before \\gset
			  INSERT INTO t $rows;
			  SELECT pg_relation_size('t_k') > :before};
}

# Table t (k, v) gets "rows", less those that are "dead".  The "query" stops at "point" for
# the "change", which must return true to show that it had its effect.  That is tried with
# the pool's copies left outdated, and with new ones.  Where walking along the leaves would
# give the right answer too, "visits" bounds the pages that the rest of the query may read.
sub race
{
	my ($name, %race) = @_;

	for my $copies (qw(outdated new))
	{
		subtest "$name, $copies copies" => sub {
			$main->must(
				qq{CREATE TABLE t (k, v) AS $race{rows};
				   CREATE INDEX t_k ON t (k) WITH (deduplicate_items = off);
				   $vacuum;
				   DELETE FROM t WHERE @{[ $race{dead} // 'false' ]};
				   $prewarm; SELECT buffers.reset_stats()});

			$reader->stop($race{query}, $race{point});
			is($main->must($race{change}), 't', 'the change has its effect');
			$main->must($prewarm) if $copies eq 'new';

			my $before = counted($main, 'hits + misses');
			is($reader->finish, $race{answer}, 'the answer is right');
			cmp_ok(counted($main, "hits + misses - $before"), '<=', $race{visits}, 'by a short path')
			  if $race{visits};
			is(counted($main, 'lookups > 0', 'lookup_fallbacks'), 't|0', 'and came from the pool');

			is($main->run(q{SELECT bt_index_parent_check('t_k', heapallindexed => true)}),
				'', 'no live row has lost its entry');
			is($main->must('SELECT * FROM buffers.verify()'), '', 'the pool is sound');
			$main->must('DROP TABLE t');
		};
	}
	return;
}

race 'the chosen leaf splits, and the key moves right',
  rows => 'SELECT n * 10000, n FROM generate_series(1, 1000) AS n',
  query => 'SELECT v FROM t WHERE k = 3000000',
  point => 'descent-child-chosen',
  change => index_grows_by('SELECT n, 0 FROM generate_series(1, 2000) AS n'),
  answer => 300;

# Keys this long give three levels.
race 'the chosen inner page splits',
  rows => q{SELECT lpad((n * 10000)::text, 400, '0'), n FROM generate_series(1, 1000) AS n},
  query => q{SELECT v FROM t WHERE k = lpad('1500000', 400, '0')},
  point => 'descent-child-chosen',
  change => index_grows_by(q{SELECT lpad(n::text, 400, '0'), 0 FROM generate_series(1, 1000) AS n}),
  visits => 20,
  answer => 150;

race 'the root splits between two lookups of one scan',
  rows => 'SELECT n * 10000, n FROM generate_series(1, 10) AS n',
  query => 'SELECT sum((SELECT v FROM t WHERE k = n * 10000)) FROM generate_series(1, 10) AS n',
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

race 'VACUUM removes the row of an index-only match, and marks its page all-visible', %few,
  dead => 'k = 5',
  query => 'SELECT count(*) FROM t WHERE k = 5',
  point => 'leaf-read',
  change => "$vacuum; $is_all_visible",
  answer => 0;

race 'the leaf changes after an index-only scan has read the map', %few,
  query => 'SELECT k FROM t WHERE k = 5',
  point => 'index-only-map-read',
  change => "DELETE FROM t WHERE k = 5; INSERT INTO t VALUES (5, 0); SELECT NOT ($is_all_visible)",
  answer => 5;

race "a match's line pointer is given to another row", %few,
  dead => 'k = 5',
  query => 'SELECT v FROM t WHERE k = 5',
  point => 'leaf-read',
  change => "$vacuum; INSERT INTO t VALUES (99, 99) RETURNING ctid = '(0,5)'; $vacuum",
  answer => '';

race 'a live entry takes the place of one that is about to be marked dead', %few,
  dead => 'k = 5',
  query => 'SELECT v FROM t WHERE k = 5',
  point => 'kill-items',
  change => "$vacuum; SELECT ctid = '(0,6)' FROM bt_page_items('t_k', 1) WHERE itemoffset = 5",
  answer => '';

# Page deletion relies on this: a snapshot taken while it holds the left sibling's lock must
# not see that sibling's old link, for the deleted page can be reused under that snapshot.
subtest 'a writer has locked a leaf and not yet set its LSN' => sub {
	my $writer = session($node);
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
	is(counted($main, qw(lookups lookup_fallbacks refreshes)), '1|0|0', 'and the copy is kept');
};

done_testing;
