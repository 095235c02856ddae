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
for my $step (qw(truncate-locked truncate-page:5 truncate-prepared truncate-logged truncate-cut))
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

# Nothing waits for the pass over shared_buffers.
fresh_table(30);
$vacuum->stop($verbose, 'truncate-census');
is($writer->must('INSERT INTO t SELECT generate_series(11, 15); SELECT count(filler) FROM t'),
	15, 'the table is free during the pass');
is(story($vacuum->finish), 'truncated 30 to 15; 15 removed, 15 remain', 'and rows stored then are spared');
holds_rows(15, 'after the pass');

# Leaves VACUUM asking for the lock again, having yielded it to the writer at block 96.
sub yield_to_writer
{
	fresh_table(100);
	$vacuum->stop($verbose, 'truncate-page:2');
	$writer->start('BEGIN; LOCK t IN ROW EXCLUSIVE MODE')->sleeps('Lock');
	sleep 0.02;    # VACUUM looks for waiters no sooner
	$vacuum->advance;
	$writer->finish;
	$vacuum->sleeps('Timeout');
	return;
}

my $yielded = 'suspending truncate; truncated 100 to 96';
my $relpages = "SELECT relpages, relallvisible FROM pg_class WHERE relname = 't'";

yield_to_writer();
is(blocks_of($node, 't'), 96, 'VACUUM yields to a waiter at the next multiple of 32 blocks');
is($admin->must('SELECT relid::regclass, phase, heap_blks_total FROM pg_stat_progress_vacuum'),
	't|truncating heap|100', 'and reports that it is still truncating');
is($reader->must('SELECT count(filler) FROM t'), 10, 'it holds up no reader while it waits');
my $before = drop_counts($node);
$writer->must('INSERT INTO t SELECT generate_series(11, 20); COMMIT');
is(story($vacuum->finish), "$yielded; truncated 96 to 20; 80 removed, 20 remain",
	'it resumes, and spares the new rows');
is(counts_since($node, $before), '1 fast, 0 scanned', 'by the fast path');
is($admin->must($relpages), '20|10', 'and stores the last size');
holds_rows(20, 'after yielding');

yield_to_writer();
$writer->must('INSERT INTO t SELECT generate_series(11, 110); COMMIT');
is(story($vacuum->finish), "$yielded; 4 removed, 96 remain", 'it gives up if the table has grown');
holds_rows(110, 'after growth');

yield_to_writer();
$admin->must("SELECT pg_cancel_backend($vacuum->{pid})");
like($vacuum->finish, qr/canceling statement.*\nCONTEXT:  while truncating relation "public.t"/,
	'it can be cancelled while it waits');
is($admin->must('SELECT count(*) FROM pg_stat_progress_vacuum'), 0, 'which ends its report');
$writer->must('COMMIT');

yield_to_writer();
is(story($vacuum->finish), "$yielded; stopping truncate; 4 removed, 96 remain",
	'it gives up if the lock stays taken');
$writer->must('COMMIT');
is($admin->must($relpages), '96|96', 'and stores the size that it reached');

pool_is_sound($node);
done_testing();
