# The SQL functions beside other sessions' locks, other databases and parallel workers.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node('main');
my ($main, $other) = (session($node), session($node));

create_marked($main, 'item', 3);
$main->must('CREATE INDEX item_mark ON item (mark); CREATE ROLE stranger; VACUUM item');
$main->must("SELECT buffers.prewarm('item')");

# The copy's table has the same file number, so only the database tells them apart.
$node->safe_psql('template1', 'CREATE TABLE twin AS SELECT 1 AS id; CREATE EXTENSION buffers');
$main->must('CREATE DATABASE copy');
$node->safe_psql($_, "VACUUM twin; SELECT buffers.read('twin', 0)") for qw(template1 copy);
for my $view (qw(pages relations))
{
	is( $node->safe_psql(
			'copy', qq{
			SELECT datname, relation FROM buffers.$view JOIN pg_database ON oid = database
			WHERE relfilenode = pg_relation_filenode('twin') ORDER BY 1}),
		"copy|twin\ntemplate1|",
		"$view names the relations of this database only");
}

my $force_parallel =
  $main->must("SELECT name FROM pg_settings WHERE name ~ '^(force_parallel_mode|debug_parallel_query)'");

my $in_worker = "SELECT buffers.prewarm('item'), length(buffers.read('item', 0)), frames FROM buffers.summary";

like(
	$node->safe_psql('postgres', "SET $force_parallel = on; EXPLAIN ANALYZE $in_worker"),
	qr/Workers Launched: 1/,
	'a worker runs the functions');
is( $node->safe_psql(
		'postgres', qq{
		SET $force_parallel = on;
		$in_worker;
		SELECT buffers.pin('item', 0) AS frame \\gset
		SELECT buffers.unpin(:frame)}),
	"3|8192|2048\n",
	'the functions work under a parallel plan');

sub waits_for_lock
{
	my ($sql) = @_;
	my $waiting = "SELECT count(*) FROM pg_locks WHERE pid = $other->{pid} AND NOT granted";

	$other->start($sql)->await('waiting for a lock', sub { $main->must($waiting) });
	return;
}

$main->must('BEGIN; LOCK item');
is($other->must("SELECT pages FROM buffers.relations WHERE relation = 'item'::regclass"),
	3, 'the views do not wait for a locked table');
like(
	$other->run("SET ROLE stranger; SELECT buffers.prewarm('item_mark')"),
	qr/permission denied for table item/,
	'a stranger is refused without waiting');

$main->must('COMMIT; GRANT SELECT ON item TO stranger; BEGIN; LOCK item');
waits_for_lock("SELECT buffers.prewarm('item')");
$main->must('REVOKE SELECT ON item FROM stranger; COMMIT');
like($other->finish, qr/permission denied/, 'a privilege lost during the wait counts');

# With the index locked before its table, this would be a deadlock.
$main->must('BEGIN; LOCK item');
waits_for_lock("RESET ROLE; SELECT buffers.prewarm('item_mark')");
$main->must('DROP INDEX item_mark; COMMIT');
like($other->finish, qr/relation with OID \d+ does not exist/, 'an index dropped during the wait');

pool_is_sound($node);

done_testing();
