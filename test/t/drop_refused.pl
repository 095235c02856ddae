# Servers that are left to work alone: too old, too new, sealed against the change, or switched off.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use PostgreSQL::Test::Utils;
use Test::More;
use TruncateTest;

my $node = start_drop_node('main');
my $cleaners = "SELECT count(*) FROM pg_stat_activity WHERE backend_type ~ 'drop cleaner'";

sub reasons_logged
{
	my ($offset) = @_;

	return join "\n",
	  slurp_file($node->logfile, $offset) =~ /LOG:  buffers leaves [\w, ]+ to the server: (.*)/g;
}

# A VACUUM that truncates and a DROP of two relations must count so.  Our truncation of a first
# table counts as a scan, and the server's own not at all.
sub counts
{
	my ($name, $expected, $first) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$node->safe_psql('postgres', "CALL make('t'); DELETE FROM t");
	my ($stray, $before) = (plant_stray_buffer($node, 't', 2), drop_counts($node));
	$node->safe_psql('postgres', ($first //= '') . 'VACUUM t');
	is(blocks_of($node, 't') . ', ' . $stray->(), '0, gone', "$name truncates");
	$node->safe_psql('postgres', $first . 'DROP TABLE t');
	is(counts_since($node, $before), $expected, "$name: $expected");
	return;
}

# Returns the size of the log before the restart.
sub restart
{
	my $offset = -s $node->logfile;

	configure($node, @_);
	$node->restart;
	return $offset;
}

my $version = $node->safe_psql('postgres', 'SHOW server_version_num');
my $offset = restart();
await_cleaner($node);
if (!truncates_fast($node))
{
	like(reasons_logged($offset), qr/\Athe server is older than .*\z/, 'an old server logs one line');
	counts('an old server', '2 fast, 0 scanned');
	done_testing();
	exit;
}
is(reasons_logged($offset), '', 'a tested release logs nothing');
is(inactive_parts($node), '', 'and every part is active');
counts('a tested release', '2 fast, 1 scanned');

$offset = restart('buffers.tested_version' => $version - 1);
like(reasons_logged($offset), qr/\Arelease [\d.]+ is newer than [\d.]+, .*buffers.tested_version.*\z/,
	'a newer release logs one line');
is( inactive_parts($node),
	join("\n", map { "$_: " . reasons_logged($offset) } 'drop', 'truncation', 'replay of drops'),
	'which buffers.status repeats for each part');
counts('a newer release', '0 fast, 2 scanned');
like(reasons_since($node, [ 0, 0 ]), qr/\A2: the release is newer[^;]*\z/, 'for that reason');
is($node->safe_psql('postgres', $cleaners), 0, 'it runs no cleaner');
$node->stop('immediate');
$node->start;
is(counts_since($node, [ 0, 0 ]), '0 fast, 0 scanned', "and its replay is the server's own");

$node->safe_psql('postgres', "ALTER SYSTEM SET buffers.tested_version = $version");
$offset = restart('buffers.enabled' => 'off');
await_cleaner($node);
is(reasons_logged($offset), '', 'a superuser can vouch for it');
counts('buffers.enabled off', '0 fast, 3 scanned', 'SET buffers.fast_drop = on;');
is(inactive_parts($node) =~ s/.*: //gr, join("\n", ('buffers.enabled is off') x 3), 'stops all three parts');
configure($node, 'buffers.enabled' => 'on');
$node->reload;
$node->poll_query_until('postgres', "SELECT current_setting('buffers.enabled')::bool");
counts('buffers.enabled on again', '2 fast, 1 scanned');

# The mappings of the server's executable, with their protection.
sub mappings
{
	my ($pid) = slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;
	my %bytes;

	for (grep { m{/postgres$} } split /\n/, slurp_file("/proc/$pid/maps"))
	{
		my ($start, $end, $protection) = /^(\w+)-(\w+) (\S+)/;
		no warnings 'portable';

		$bytes{$protection} += hex($end) - hex($start);
	}
	return \%bytes;
}

my $changed = mappings();
$offset = -s $node->logfile;
restart_with($node, 'sealed');
await_cleaner($node);
counts('a server that refuses the change', '2 fast, 0 scanned');
like(reasons_logged($offset), qr/\Acould not make the heap's methods writable: .*\z/,
	'and logs one line');
is_deeply($changed, mappings(), 'where the change is made, no memory stays writable');

# Were the change tried, the sealed server would log its refusal again.
$offset = -s $node->logfile;
configure($node, 'buffers.fast_drop' => 'off');
restart_with($node, 'sealed');
is(reasons_logged($offset), '', 'with fast_drop off at start, the change is not tried');
is( inactive_parts($node) =~ s/.*: //gr,
	join("\n", ('buffers.fast_drop was off when the server started') x 3),
	'and no part is active');
counts('such a server', '0 fast, 2 scanned', 'SET buffers.fast_drop = on;');
is($node->safe_psql('postgres', $cleaners), 0, 'it runs no cleaner');
$node->stop('immediate');
$node->start;
is(counts_since($node, [ 0, 0 ]), '0 fast, 0 scanned', "and its replay is the server's own");

done_testing();
