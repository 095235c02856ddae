# A served scan reads about as many pages as the stock one, where a right answer could hide
# a walk through the whole index.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main', enable_sort => 'off', enable_hashagg => 'off');
my $session = LookupTest->new($node);

# Each index has some 250 leaves or more.
$session->sql(
	'CREATE TABLE runs AS SELECT g / 200 AS a, NULL::timestamptz AS b FROM generate_series(0, 9999) g;
	CREATE INDEX ON runs (a, b) WITH (fillfactor = 10, deduplicate_items = off);
	CREATE TABLE queue AS SELECT g AS id, CASE WHEN g <= 12 THEN 5 ELSE 6 + g % 3 END AS state, 0 AS v
		FROM generate_series(1, 10000) g;
	CREATE INDEX ON queue (id, state) WITH (fillfactor = 10);
	VACUUM ANALYZE runs, queue'
);

sub blocks_for
{
	my ($lookups, $sql, $setup) = @_;
	my $output = $session->sql(
		"BEGIN; @{[ $setup // '' ]}; SET LOCAL buffers.lookups = $lookups;
		EXPLAIN (ANALYZE, BUFFERS) $sql; ROLLBACK"
	);

	return $output =~ /Buffers: shared hit=(\d+)$/m ? $1 : die "no count of hits in\n$output";
}

sub reads_little
{
	my ($name, $sql, %options) = @_;

	$session->served($name, $sql, %options, no_copies => 1);
	cmp_ok(blocks_for('on', $sql, $options{setup}), '<=', 10 + 1.5 * blocks_for('off', $sql, $options{setup}),
		'from about as many pages');
	return;
}

for my $scan (qw(indexonlyscan bitmapscan))
{
	reads_little("a list over long runs whose second column is null, by $scan",
		'SELECT count(*) FROM runs WHERE a IN (1, 20, 48)', setup => only_plan($scan), rows => 600);
}
reads_little('the same backward', 'SELECT a FROM runs WHERE a IN (1, 20, 48) ORDER BY a DESC');

SKIP:
{
	skip 'these are skip scans from PostgreSQL 18 on', 1 if $node->pg_version >= 18;

	# No match follows the first twelve entries.
	my $rare = 'FROM queue WHERE state = 5';

	reads_little('a limit with an offset', "SELECT * $rare ORDER BY id LIMIT 10 OFFSET 1");
	reads_little('a limit above groups', "SELECT id, count(*) $rare GROUP BY id ORDER BY id LIMIT 3");
	reads_little('EXISTS with a filter', "SELECT EXISTS (SELECT $rare AND id > 0 AND v + id > 1)");
	reads_little(
		'LIMIT 1 whose first match is deleted', "SELECT * $rare ORDER BY id LIMIT 1",
		setup => 'DELETE FROM queue WHERE id = 1',
		rows => '2|5|0'
	);
}

$session->quit;

done_testing();
