# When a primary looks blocks up, and when it scans.  The cleaner is kept asleep meanwhile, so a
# buffer past the end of its file shows whether the removal itself scanned.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

my $node = start_drop_node('main');
my $cleaner = await_cleaner($node);

# Each outcome has the counts, the reason in buffers.status, and the buffers that await the cleaner.
my $fast = [ '1 fast, 0 scanned', qr/\A\z/, 1 ];
my ($switched_off, $damaged, $too_large) =
  map { [ '0 fast, 1 scanned', qr/\A1: [^;]*$_[^;]*\z/, 0 ] } 'is off', 'cut short', 'too large';

# Makes table t, of which only block 5 is in shared_buffers, and clean.
sub table_with_one_buffer
{
	my ($options) = @_;

	$node->safe_psql(
		'postgres', qq{
		CREATE TABLE t @{[ $options // '' ]} AS SELECT generate_series(1, 2000) id;
		VACUUM FULL t;
		CHECKPOINT;
		SELECT pg_prewarm('t', 'buffer', 'main', 5, 5)});
	return file_of($node, 't');
}

# The same, with its file cut short: only a scan can find the buffer.
sub table_with_stray_buffer
{
	my ($path, $relfilenode) = table_with_one_buffer(@_);

	truncate_file($path, 2);
	return ($path, $relfilenode);
}

sub drops
{
	my ($name, $sql, $relfilenode, $outcome) = @_;
	my ($counts, $reason, $buffers_left) = @$outcome;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $before = drop_counts($node);

	buffers_of($node, $relfilenode) > 0 or die "$name: nothing is in shared_buffers";
	kill STOP => $cleaner;
	is($node->psql('postgres', $sql), 0, "$name: no error");
	is( counts_since($node, $before) . ', left ' . buffers_of($node, $relfilenode),
		"$counts, left $buffers_left", "$name: $counts");
	like(reasons_since($node, $before), $reason, "$name: the reason");
	kill CONT => $cleaner;
	$node->safe_psql('postgres', 'CHECKPOINT');
	is(buffers_of($node, $relfilenode), 0, "$name: the cleaner drops the rest") if $buffers_left;
	return;
}

my ($path, $relfilenode) = table_with_stray_buffer();
drops('the fast path does not scan', 'DROP TABLE t', $relfilenode, $fast);

($path, $relfilenode) = table_with_stray_buffer();
drops('fast_drop off', 'SET buffers.fast_drop = off; DROP TABLE t', $relfilenode, $switched_off);

($path, $relfilenode) = table_with_stray_buffer();
$node->safe_psql('postgres', "VACUUM t; SELECT pg_prewarm('t', 'buffer', 'vm')");
truncate_file("${path}_vm", 0);
drops('a buffer past the end of a map', 'DROP TABLE t', $relfilenode, $damaged);

($path, $relfilenode) = table_with_one_buffer();
$node->safe_psql('postgres', 'VACUUM t');
unlink $path or die "could not remove $path: $!";
drops('a missing file', 'DROP TABLE t', $relfilenode, $damaged);

($path, $relfilenode) = table_with_stray_buffer();
symlink "${path}_vm", "${path}_vm" or die "could not make a loop of links: $!";
drops('a fork that cannot be measured', 'DROP TABLE t', $relfilenode, $damaged);

# The counters must agree with the server about where probing ends.
for my $case ([ 255, $fast ], [ 256, $too_large ])
{
	my ($blocks, $outcome) = @$case;

	($path, $relfilenode) = table_with_one_buffer();
	truncate_file($path, 300);
	$node->safe_psql('postgres', "SELECT pg_prewarm('t', 'buffer', 'main', 299, 299)");
	truncate_file($path, $blocks);
	drops("$blocks blocks", 'DROP TABLE t', $relfilenode, $outcome);
}

# The first segment is a sparse file.
($path, $relfilenode) = table_with_one_buffer();
truncate_file($path, 131072);
append_to_file("$path.1", "\0" x 16384);
$node->safe_psql('postgres', "SELECT pg_prewarm('t', 'buffer', 'main', 131073, 131073)");
drops('several segments', 'DROP TABLE t', $relfilenode, $too_large);
ok(!-s $path && !-e "$path.1", 'and all of them are gone');

# A checkpoint that has the second segment open could write to it once it is unlinked, and would
# then fail to sync it.
for my $case ([ 'a short first segment', 2, $damaged ], [ 'and an emptied second one', 0, $too_large ])
{
	my ($name, $second_blocks, $outcome) = @$case;

	($path, $relfilenode) = table_with_one_buffer();
	truncate_file($path, 131072);
	append_to_file("$path.1", "\0" x 16384);
	$node->safe_psql('postgres', "SELECT pg_prewarm('t', 'buffer', 'main', 131073, 131073)");
	truncate_file($path, 10);
	truncate_file("$path.1", $second_blocks);
	drops($name, 'DROP TABLE t', $relfilenode, $outcome);
}

for my $case ([ 16, [ '16 fast, 0 scanned', qr/\A\z/, 1 ] ],
	[ 17, [ '0 fast, 17 scanned', qr/\A17: too many relations at once\z/, 0 ] ])
{
	my @others = map { "t$_" } 2 .. $case->[0];

	($path, $relfilenode) = table_with_stray_buffer();
	$node->safe_psql('postgres', join ';', map { "CREATE TABLE $_ ()" } @others);
	drops("$case->[0] relations", 'DROP TABLE ' . join(', ', 't', @others),
		$relfilenode, $case->[1]);
}

# Opening a file after the commit record would be a PANIC here.  The first drop opens the WAL.
my $session = session($node);
$session->must("CALL make('u'); DROP TABLE u; CALL make('u'); VACUUM u");
($path, $relfilenode) = file_of($node, 'u');
my $before = drop_counts($node);
$session->must('BEGIN; DROP TABLE u');
system_or_bail('prlimit', "--pid=$session->{pid}", '--nofile=1:');
$session->must('COMMIT');
$session->quit;
is(counts_since($node, $before), '2 fast, 0 scanned', 'a drop needs no file descriptor');
ok(buffers_of($node, $relfilenode) == 0 && -z $path && !-e "${path}_vm", 'and is complete');

done_testing();
