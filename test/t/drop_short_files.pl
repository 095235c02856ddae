# Files that are cut or deleted behind the server's back, while shared_buffers holds dirty blocks
# of them.  Each removal and truncation must end as it does with buffers.fast_drop off.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;
use TruncateTest;

my $node = start_truncate_node('primary', bgwriter_lru_maxpages => 0, log_checkpoints => 'on');

# The output, and then the first message, if there is any.
sub run
{
	my ($sql, $server) = @_;
	my (undef, $output, $messages) = ($server // $node)->psql('postgres', $sql);

	return $output . ($messages =~ s/\n.*//sr);
}

# Table t has a row on each of 100 blocks.  Block 50 is dirty, none near it has a buffer, and the
# file is cut to 10 blocks.
sub cut_table
{
	my ($kind, $analyze) = @_;

	$node->safe_psql('postgres',
		"DROP TABLE IF EXISTS t; CALL sparse('t', 100, 100, '$kind'); ALTER TABLE t DROP CONSTRAINT t_pkey; $analyze");
	$node->restart;
	await_cleaner($node);
	$node->safe_psql('postgres', "UPDATE t SET id = -id WHERE ctid = '(50,1)'");
	my ($path, $relfilenode) = file_of($node, 't');
	truncate_file($path, 10);
	return $relfilenode;
}

my $refill = 'INSERT INTO t SELECT generate_series(1, 100); SELECT count(*) FROM t';

for my $case ([ 'never analyzed', '', '' ], [ 'analyzed', '', 'VACUUM ANALYZE t' ], [ 'unlogged', 'UNLOGGED', '' ])
{
	my ($name, @table) = @$case;

	cut_table(@table);
	my $before = drop_counts($node);
	is(run('DELETE FROM t; VACUUM t; CHECKPOINT; SELECT count(*) FROM t'), 0, "VACUUM, $name: no row returns");
	is(truncations_since($node, $before), "1 ours, 0 the server's", 'by lookups');

	cut_table(@table);
	is(run("DELETE FROM t; VACUUM t; $refill"), 100, "VACUUM, $name: the table can be refilled");

	my $relfilenode = cut_table(@table);
	$before = drop_counts($node);
	is(run('DROP TABLE t; CHECKPOINT; CHECKPOINT'), '', "DROP, $name: checkpoints succeed");
	is(counts_since($node, $before) . ', left ' . buffers_of($node, $relfilenode),
		'3 fast, 0 scanned, left 0', 'and no buffer is left for the next file of that number');
}

# Only block 49 of this new table has a buffer, which is dirty.
my $session = session($node);
my $path = $node->data_dir . '/'
  . $session->must("BEGIN; CREATE TABLE fresh (id int); SELECT pg_relation_filepath('fresh')");
truncate_file($path, 50);
$session->must('INSERT INTO fresh SELECT generate_series(1, 200)');
truncate_file($path, 10);
is($session->run('TRUNCATE fresh; COMMIT; CHECKPOINT; SELECT count(*) FROM fresh'),
	0, 'TRUNCATE in place: no row returns');
$session->quit;

# After VACUUM's pass for another table, a session follows the index to block 25, which the file has lost.
# Before version 18 that makes a buffer of zeroes.
$node->safe_psql('postgres', "CALL sparse('y', 3, 0); CALL sparse('z', 30, 30)");
$node->restart;
await_cleaner($node);
my ($zeroed_path, $zeroed) = file_of($node, 'z');
truncate_file($zeroed_path, 20);
$node->safe_psql('postgres', 'DELETE FROM z');
my $counts = drop_counts($node);
$session = session($node);
$session->stop('VACUUM (PROCESS_TOAST false) y, z', 'truncate-unlocked');
run('SET zero_damaged_pages = on; SET enable_seqscan = off; SELECT filler FROM z WHERE id = 26');
$session->finish;
$session->quit;
is( run("SELECT count(*) FROM pg_buffercache WHERE relfilenode = $zeroed AND relforknumber = 0") . ', '
	  . counts_since($node, $counts),
	'0, 0 fast, 2 scanned',
	"another session's zero_damaged_pages leaves no buffer");

# A VACUUM that fails half way leaves the free space map's last block dirty, and its first without
# a buffer.  Then the map's file is deleted.
sub lose_free_space_map
{
	$node->safe_psql('postgres',
		'CREATE TABLE m (id int PRIMARY KEY); INSERT INTO m SELECT generate_series(1, 5000); DELETE FROM m');
	my ($path, $relfilenode) = file_of($node, 'm');

	$node->stop;
	append_to_file($path, 'x' x 8192);
	$node->start;
	await_cleaner($node);
	$node->psql('postgres', 'VACUUM (INDEX_CLEANUP off) m') != 0 or die 'the VACUUM was meant to fail';
	unlink "${path}_fsm" or die "could not remove ${path}_fsm: $!";
	return $relfilenode;
}

my $relfilenode = lose_free_space_map();
is(run('DROP TABLE m; CHECKPOINT'), '', 'a deleted map: a checkpoint succeeds after the DROP');
is(buffers_of($node, $relfilenode), 0, 'which leaves no buffer');

$node->stop('immediate');
$node->start;
$node->safe_psql('postgres', join '', map { "CALL sparse('$_', 100, 100);" } qw(a b c late));
my $standby = start_standby($node, 'standby');

# Replay dirties block 50, and forgets the file's size when it drops a database.  Then it is cut.
sub cut_on_standby
{
	my ($table) = @_;

	$node->safe_psql('postgres',
		"CREATE DATABASE brief; UPDATE $table SET filler = 'x' WHERE id = 51; DROP DATABASE brief");
	await_replay($node, $standby);
	my ($path, $relfilenode) = file_of($standby, $table);
	truncate_file($path, 10);
	return $relfilenode;
}

$relfilenode = cut_on_standby('a');
$node->safe_psql('postgres', 'DROP TABLE a; CHECKPOINT');
await_replay($node, $standby);
is(run('CHECKPOINT', $standby), '', 'a standby: a restartpoint succeeds after the DROP');
is(buffers_of($standby, $relfilenode), 0, 'which leaves no buffer');

$node->safe_psql('postgres', "CALL sparse('young', 100, 100)");
$relfilenode = cut_on_standby('young');
$node->safe_psql('postgres', 'DROP TABLE young');
await_replay($node, $standby);
is(buffers_of($standby, $relfilenode), 0, 'nor does that of a table which replay has seen created');

# The file is cut first.  Replay still believes its old size, and so dirties block 50 after the pass
# that it makes for another table.  Then it forgets that size.
$node->safe_psql('postgres', "CREATE DATABASE brief; UPDATE late SET filler = 'x' WHERE id = 1");
await_replay($node, $standby);
($path, $relfilenode) = file_of($standby, 'late');
truncate_file($path, 10);
$standby->safe_psql('postgres', 'SELECT pg_wal_replay_pause()');
$node->safe_psql('postgres',
	"DROP TABLE fresh; UPDATE late SET filler = 'x' WHERE id = 51; DROP DATABASE brief; DROP TABLE late");
$standby->safe_psql('postgres', 'SELECT pg_wal_replay_resume()');
await_replay($node, $standby);
is(buffers_of($standby, $relfilenode), 0, 'nor that of a table with a buffer newer than the pass');

$relfilenode = cut_on_standby('b');
$node->safe_psql('postgres', 'TRUNCATE b');
await_replay($node, $standby);
$standby->promote;
is(run('CHECKPOINT', $standby), '', 'a checkpoint succeeds after a TRUNCATE and a promotion');
is(buffers_of($standby, $relfilenode), 0, 'which leave no buffer');
$standby->stop('immediate');

# Crash recovery meets the short files, and ends with a checkpoint.
$relfilenode = cut_table('', '');
$node->safe_psql('postgres', "UPDATE c SET filler = 'x' WHERE id = 51");
truncate_file((file_of($node, 'c'))[0], 10);
$node->safe_psql('postgres', 'DELETE FROM t; VACUUM t; DROP TABLE c');
$node->stop('immediate');
$node->start;
is(run("CHECKPOINT; SELECT count(*) FROM t; $refill"), "0\n100", 'crash recovery: no row returns, and the table can be refilled');

done_testing();
