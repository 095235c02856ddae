# Readers, writers and lock waiters at each step of VACUUM's truncation.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use RaceTest;
use Test::More;
use Time::HiRes qw(sleep);
use TruncateTest;

my $node = start_truncate_node('main');
my ($admin, $vacuum, $reader, $writer) = map { session($node) } 1 .. 4;
my $verbose = 'VACUUM (VERBOSE, PROCESS_TOAST false) t';

sub fresh_table
{
	my ($pages) = @_;

	$admin->must("DROP TABLE IF EXISTS t; CALL sparse('t', $pages, 10); SELECT warm()");
	return;
}

sub holds_rows
{
	my ($rows, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is($admin->must('SELECT count(filler) FROM t') . damage_in($node, 't'),
		$rows, "$name: $rows sound rows");
}

# The lines of VERBOSE's output that concern truncation.
sub story
{
	my ($output) = @_;

	return join '; ',
	  $output =~ /(\w+ing truncate|truncated \d+ to \d+|(?<=pages: )\d+ removed, \d+ remain)/g;
}

# The table is too short for VACUUM to look for waiters.
for my $step (qw(truncate-locked truncate-page:5 truncate-census truncate-prepared truncate-logged truncate-cut))
{
	fresh_table(30);

	# This leaves the writer aiming at a page that is about to go.
	$writer->must('BEGIN; INSERT INTO t VALUES (0); ROLLBACK');
	$vacuum->stop($verbose, $step, 'truncate-unlocked');
	$reader->start('SELECT count(filler) FROM t WHERE id <= 10')->sleeps('Lock');
	$writer->start('INSERT INTO t SELECT generate_series(11, 15)')->sleeps('Lock');
	$vacuum->advance;
	is($reader->finish . $writer->finish, 10, "$step: waiters get in as soon as the files are cut");
	is(story($vacuum->finish), 'truncated 31 to 10; 21 removed, 10 remain', "$step: truncates");
	holds_rows(15, $step);
}

# A lock of the writer's holds VACUUM between its scan and its truncation.
for my $case ([ 'into the tail', 20, 'truncated 30 to 20; 10 removed, 20 remain' ],
	[ 'that fill the tail', 30, '0 removed, 30 remain' ],
	[ 'that extend the table', 35, '0 removed, 30 remain' ])
{
	my ($name, $rows, $story) = @$case;

	fresh_table(30);
	$writer->must('BEGIN; LOCK t IN ROW EXCLUSIVE MODE');
	$vacuum->start($verbose)->sleeps('Timeout');
	$writer->must("INSERT INTO t SELECT generate_series(11, $rows); COMMIT");
	is(story($vacuum->finish), $story, "inserts $name: $story");
	holds_rows($rows, "inserts $name");
}

# The server can let a waiter in and go on, so it gets the whole tail.
fresh_table(100);
my $before = drop_counts($node);
$vacuum->stop($verbose, 'truncate-page:2');
$writer->start('SELECT count(*) FROM t')->sleeps('Lock');
sleep 0.002;    # VACUUM looks for waiters no sooner
like(story($vacuum->finish), qr/to 10; 90 removed, 10 remain\z/, 'with a waiter, the whole tail goes');
is($writer->finish, 10, 'and the waiter gets in');
like(reasons_since($node, $before), qr/\A1: VACUUM had to yield[^;]*\z/, 'the server has done that');
holds_rows(10, 'after yielding');

# The server records a vacuum only after its truncation.  So one that is cancelled is still due.
$admin->must("DROP TABLE t; CALL sparse('t', 100, 1); SELECT pg_stat_force_next_flush()");
$vacuum->stop($verbose, 'truncate-page:5');
is($admin->must('SELECT relid::regclass, phase, heap_blks_total FROM pg_stat_progress_vacuum'),
	't|truncating heap|100', 'VACUUM reports that it is truncating');
$admin->must("SELECT pg_cancel_backend($vacuum->{pid})");
like($vacuum->finish, qr/canceling statement.*\nCONTEXT:  while truncating relation "public.t"/,
	'it can be cancelled there');
is($admin->must("SELECT vacuum_count, n_dead_tup FROM pg_stat_user_tables WHERE relname = 't'"),
	'0|99', 'and is not recorded as done');
$admin->must('ALTER TABLE t SET (autovacuum_enabled = on)');
configure($node, autovacuum => 'on', autovacuum_naptime => 1);
$node->reload;
ok($node->poll_query_until('postgres', "SELECT pg_relation_size('t') = 8192"), 'autovacuum comes back for the tail');

pool_is_sound($node);
done_testing();
