# When the server looks blocks up, and when it scans.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_drop_node('main');
my ($fast, $scanned) = ('1 fast, 0 scanned', '0 fast, 1 scanned');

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
	my ($name, $sql, $relfilenode, $counts, $buffers_left) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $before = drop_counts($node);

	buffers_of($node, $relfilenode) > 0 or die "$name: nothing is in shared_buffers";
	is($node->psql('postgres', $sql), 0, "$name: no error");
	is( counts_since($node, $before) . ', left ' . buffers_of($node, $relfilenode),
		"$counts, left $buffers_left", "$name: $counts");
	return;
}

my ($path, $relfilenode) = table_with_stray_buffer();
drops('the fast path does not scan', 'DROP TABLE t', $relfilenode, $fast, 1);

($path, $relfilenode) = table_with_stray_buffer();
drops('fast_drop off', 'SET buffers.fast_drop = off; DROP TABLE t', $relfilenode, $scanned, 0);

($path, $relfilenode) = table_with_stray_buffer();
drops('zero_damaged_pages', 'SET zero_damaged_pages = on; DROP TABLE t',
	$relfilenode, $scanned, 0);

($path, $relfilenode) = table_with_one_buffer();
truncate_file($path, 5);
drops('a buffer just past the end', 'DROP TABLE t', $relfilenode, $scanned, 0);

($path, $relfilenode) = table_with_one_buffer();
truncate_file($path, 5.5);
drops('a partial last block', 'DROP TABLE t', $relfilenode, $fast, 0);

($path, $relfilenode) = table_with_one_buffer();
unlink $path or die "could not remove $path: $!";
drops('a missing file', 'DROP TABLE t', $relfilenode, $scanned, 0);

($path, $relfilenode) = table_with_stray_buffer();
symlink "${path}_vm", "${path}_vm" or die "could not make a loop of links: $!";
drops('a fork that cannot be measured', 'DROP TABLE t', $relfilenode, $scanned, 0);

# The counters must agree with the server about where probing ends.
for my $case ([ 255, $fast, 1 ], [ 256, $scanned, 0 ])
{
	my ($blocks, @outcome) = @$case;

	($path, $relfilenode) = table_with_one_buffer();
	truncate_file($path, 300);
	$node->safe_psql('postgres', "SELECT pg_prewarm('t', 'buffer', 'main', 299, 299)");
	truncate_file($path, $blocks);
	drops("$blocks blocks", 'DROP TABLE t', $relfilenode, @outcome);
}

# The first segment is a sparse file.
($path, $relfilenode) = table_with_one_buffer();
truncate_file($path, 131072);
append_to_file("$path.1", "\0" x 16384);
$node->safe_psql('postgres', "SELECT pg_prewarm('t', 'buffer', 'main', 131073, 131073)");
drops('several segments', 'DROP TABLE t', $relfilenode, $scanned, 0);
ok(-z $path && !-e "$path.1", 'and all of them are gone');

for my $case ([ 16, '16 fast, 0 scanned', 1 ], [ 17, '0 fast, 17 scanned', 0 ])
{
	my @others = map { "t$_" } 2 .. $case->[0];

	($path, $relfilenode) = table_with_stray_buffer();
	$node->safe_psql('postgres', join ';', map { "CREATE TABLE $_ ()" } @others);
	drops("$case->[0] relations", 'DROP TABLE ' . join(', ', 't', @others),
		$relfilenode, @$case[ 1, 2 ]);
}

# Opening a file after the commit record would be a PANIC here.  The first drop opens the WAL.
my $session = $node->background_psql('postgres');
my $pid = $session->query_safe('SELECT pg_backend_pid()');
$session->query_safe("CALL make('u'); DROP TABLE u; CALL make('u'); VACUUM u");
($path, $relfilenode) = file_of($node, 'u');
my $before = drop_counts($node);
$session->query_safe('BEGIN; DROP TABLE u');
system_or_bail('prlimit', "--pid=$pid", '--nofile=1:');
$session->query_safe('COMMIT');
$session->quit;
is(counts_since($node, $before), '2 fast, 0 scanned', 'a drop needs no file descriptor');
ok(buffers_of($node, $relfilenode) == 0 && -z $path && !-e "${path}_vm", 'and is complete');

restart_with($node, 'netfs');
($path, $relfilenode) = table_with_stray_buffer('TABLESPACE elsewhere');
drops('a network file system', 'DROP TABLE t', $relfilenode, $scanned, 0);

for my $order ('t, u', 'u, t')
{
	($path, $relfilenode) = table_with_stray_buffer('TABLESPACE elsewhere');
	$node->safe_psql('postgres', 'CREATE TABLE u ()');
	drops("network and local ($order)", "DROP TABLE $order", $relfilenode, '0 fast, 2 scanned', 0);
}

($path, $relfilenode) = table_with_stray_buffer();
drops('a local file system beside it', 'DROP TABLE t', $relfilenode, $fast, 1);

done_testing();
