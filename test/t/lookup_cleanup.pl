# Each shape of scan kills the index entries, and prunes the pages, that the stock scan would.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main');
my ($session, $other) = map { LookupTest->new($node) } 1 .. 2;

$session->sql(
	q{
	CREATE EXTENSION amcheck;
	CREATE EXTENSION pageinspect;
	CREATE FUNCTION killed() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN (
		SELECT count(*) || ' ' || coalesce(sum(hashtext(htid::text)), 0)
		FROM generate_series(1, pg_relation_size('t_k') / 8192 - 1) block,
			bt_page_items('t_k', block) WHERE dead); END $$;
	CREATE FUNCTION pruned() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN (
		SELECT count(*) || ' ' || coalesce(sum(hashtext(ROW(block, lp, lp_flags)::text)), 0)
		FROM generate_series(0, pg_relation_size('t') / 8192 - 1) block,
			heap_page_items(get_raw_page('t', block)) WHERE lp_flags <> 1); END $$;
	SET client_min_messages = warning}
);

# Each key has three rows.  Some keys lose all of them and some lose one, and other rows get
# a heap-only version.  No page is pruned yet, and none has room to spare.
sub create_table
{
	my ($deduplicate) = @_;

	$session->sql(
		"DROP TABLE IF EXISTS t;
		CREATE TABLE t (k int, v int) WITH (fillfactor = 80);
		INSERT INTO t SELECT g / 3, g FROM generate_series(0, 2999) g;
		CREATE INDEX t_k ON t (k) WITH (deduplicate_items = $deduplicate);
		VACUUM ANALYZE t;
		BEGIN; ALTER TABLE t SET (fillfactor = 100); SET LOCAL enable_seqscan = on;
		UPDATE t SET v = -v WHERE v % 5 = 1;
		DELETE FROM t WHERE k % 4 = 0 OR v % 30 = 4; COMMIT"
	);
	return;
}

# What a query leaves behind, and its counters.
sub after_scan
{
	my ($lookups, $shape, $sql) = @_;

	$session->prewarm('t_k');
	my $moved = $session->measure(
		"$shape->{setup}; SET buffers.lookups = $lookups; $sql; RESET buffers.lookups");

	return {
		rows => $moved->{rows},
		killed => $session->sql('SELECT killed()'),
		pruned => $session->sql('SELECT pruned()'),
		served => $moved->{lookups} > 0 && ($shape->{own_scan} || $moved->{copy_hits} > 0)
	};
}

for my $shape (scan_shapes(100, 900))
{
	for my $case ([ on => '' ], [ off => '' ], [ off => ' LIMIT 700' ])
	{
		my ($deduplicate, $limit) = @$case;
		my ($stock, $served) =
		  map { create_table($deduplicate); after_scan($_, $shape, $shape->{sql} . $limit) } qw(off on);

		die "the stock scan prunes nothing: $shape->{name}" if $stock->{pruned} =~ /^0 /;
		die "the stock scan kills nothing: $shape->{name}" if $stock->{killed} =~ /^0 / && $shape->{order};
		is_deeply($served, { %$stock, served => 1 }, "$shape->{name}$limit, deduplication $deduplicate");
	}
	is($session->sql(q{SELECT bt_index_check('t_k', true)}), '', 'amcheck agrees');
}

$other->sql('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
create_table('off');
is_deeply(
	[ @{ after_scan('on', $_, $_->{sql}) }{qw(killed pruned served)} ],
	[ '0 0', '0 0', 1 ],
	"$_->{name} removes nothing that a snapshot could see"
) for scan_shapes(100, 900);
$_->quit for $session, $other;

done_testing();
