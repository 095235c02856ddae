# The query in docs/operations.md tells a pool that is too small from one that is large enough.
use strict;
use warnings;

use BuffersTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $manual = slurp_file('docs/operations.md');
my ($query) = $manual =~ /^(SELECT [^;]* AS percent_no_room[^;]*);/m or die 'no sizing query';
my ($limit) = $manual =~ /`percent_no_room` is above (\d+)/ or die 'no limit';

my $node = start_node('main', shared_buffers => '32MB', 'buffers.size' => '1MB');

# About 1,000 pages that scans could use copies of, and a table that is never all-visible.
$node->safe_psql(
	'postgres', q{
	CREATE TABLE item AS SELECT n AS id, ''::char(200) AS filler FROM generate_series(1, 30000) n;
	CREATE TABLE busy AS SELECT n AS id, 0 AS stock FROM generate_series(1, 1000) n;
	ALTER TABLE item ADD PRIMARY KEY (id);
	ALTER TABLE busy ADD PRIMARY KEY (id);
	VACUUM ANALYZE item;
	ANALYZE busy});

my $workload = q{
	SET enable_seqscan = off;
	SELECT count((SELECT filler FROM item WHERE id = n * 7919 % 30000 + 1)),
		   count((SELECT stock FROM busy WHERE id = n % 1000 + 1))
	FROM generate_series(1, 60000) AS n};

sub percent_no_room
{
	$node->safe_psql('postgres', "$workload; SELECT buffers.reset_stats(); $workload");
	is( $node->safe_psql(
			'postgres', q{
			SELECT sum(misses) = (SELECT misses FROM buffers.stats),
				   sum(misses) FILTER (WHERE cause = 'not all-visible') >= 60000
			FROM buffers.miss_causes}),
		't|t',
		'the causes add up to the misses, some of which no pool could save');
	return $node->safe_psql('postgres', $query);
}

cmp_ok(percent_no_room(), '>', 2 * $limit, 'a pool of an eighth of the working set is too small');
configure($node, 'buffers.size' => '16MB');
$node->restart;
is(percent_no_room(), '0.0', 'one that holds it is not');

done_testing;
