# No checkpoint meets a buffer that a removal by lookups has left, whatever becomes of the cleaner.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;
use Time::HiRes qw(sleep);

my $node = start_drop_node('main', bgwriter_lru_maxpages => 0, log_checkpoints => 'on');

# Drops a table that has lost its second segment, of which a block is dirty, and the end of its
# first.  That block cannot be written.  Returns the process ID of the cleaner, which is suspended.
sub leave_unwritable_buffer
{
	$node->safe_psql('postgres', 'CREATE TABLE t (id int); CHECKPOINT');
	my ($path, $relfilenode) = file_of($node, 't');
	truncate_file($path, 131072);
	append_to_file("$path.1", "\0" x 8192);
	$node->safe_psql('postgres', 'INSERT INTO t VALUES (1)');
	unlink "$path.1" or die "could not remove $path.1: $!";
	truncate_file($path, 1);

	my $cleaner = await_cleaner($node);
	kill STOP => $cleaner;
	$node->safe_psql('postgres', 'DROP TABLE t');
	$node->safe_psql('postgres', "SELECT count(*) FROM pg_buffercache WHERE relfilenode = $relfilenode AND isdirty") == 1
	  or die 'the DROP was meant to leave a dirty buffer';
	return $cleaner;
}

my $cleaner = leave_unwritable_buffer();
my $offset = -s $node->logfile;
my $session = session($node)->start('CHECKPOINT');
$node->wait_for_log(qr/checkpoint starting/, $offset);
sleep 0.3;    # nothing shows that it waits, before version 17
ok(!$session->is_done, 'a checkpoint waits for the cleaner');
kill CONT => $cleaner;
is($session->finish, '', 'and then succeeds');

for my $signal (qw(terminate cancel))
{
	$cleaner = leave_unwritable_buffer();
	$session->must("SELECT pg_${signal}_backend($cleaner)");
	kill CONT => $cleaner;
	is($session->run('CHECKPOINT'), '', "a checkpoint succeeds after pg_${signal}_backend()");
	ok( $node->poll_query_until(
			'postgres',
			"SELECT pid <> $cleaner FROM pg_stat_activity WHERE backend_type = 'buffers drop cleaner'"),
		'and another cleaner starts');
}
$session->quit;

$cleaner = leave_unwritable_buffer();
$offset = -s $node->logfile;
system_or_bail('pg_ctl', '--pgdata', $node->data_dir, qw(--no-wait stop));
$node->wait_for_log(qr/aborting any active transactions/, $offset);
kill CONT => $cleaner;
$node->wait_for_log(qr/database system is shut down/, $offset);
unlike(slurp_file($node->logfile, $offset), qr/ERROR|PANIC|abnormal/, 'the shutdown checkpoint succeeds');
sleep 0.01 while -e $node->data_dir . '/postmaster.pid';
$node->stop('fast', fail_ok => 1);

configure($node, max_worker_processes => 0);
$node->start;
$node->safe_psql('postgres', "CALL make('t'); DROP TABLE t");
is(counts_since($node, [ 0, 0 ]), '0 fast, 2 scanned', 'with no cleaner, a removal needs a pass');
like(reasons_since($node, [ 0, 0 ]), qr/\A2: the drop cleaner is not running/, 'and is counted for that reason');
like(inactive_parts($node), qr/^drop: the drop cleaner is not running/, 'which buffers.status gives');

# Table t3 has a dirty buffer past the end of its file.  The sleep outlasts a tick of the
# clock that stamps files.
$node->safe_psql('postgres', join '', map { "CALL make('t$_');" } 1 .. 4);
truncate_file((file_of($node, 't3'))[0], 1);
sleep 0.05;
my ($before, $cached) = (drop_counts($node), cached_relations($node));
$node->safe_psql('postgres',
	'DROP TABLE t1; DROP TABLE t2; DROP TABLE t3; INSERT INTO t4 SELECT generate_series(501, 2000); DROP TABLE t4');
is(counts_since($node, $before), '4 fast, 4 scanned', 'that pass serves the next removals, but not of a file that has changed');
left_no_trace($node, $cached, 'removal without a cleaner', 'shared_buffers');

done_testing();
