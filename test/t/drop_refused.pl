# A server that is too old for fast truncation, or whose memory cannot be changed.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use PostgreSQL::Test::Utils;
use Test::More;
use TruncateTest;

my $node = start_drop_node('main');

sub reasons_logged
{
	my ($offset) = @_;

	return join "\n",
	  slurp_file($node->logfile, $offset) =~ /LOG:  buffers leaves truncation to the server: (.*)/g;
}

sub truncates
{
	my ($name, $expected) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$node->safe_psql('postgres', "DROP TABLE IF EXISTS t, u; CALL make('t'); DELETE FROM t");
	my ($stray, $before) = (plant_stray_buffer($node, 't', 2), drop_counts($node));
	$node->safe_psql('postgres', "VACUUM t; BEGIN; CALL make('u'); TRUNCATE u; COMMIT");
	is(blocks_of($node, 't') + blocks_of($node, 'u'), 0, "$name truncates");
	is(counts_since($node, $before) . ', ' . $stray->(), $expected, "$name: $expected");
	return;
}

if (truncates_fast($node))
{
	is(reasons_logged(0), '', 'a recent server logs nothing');
	truncates('a recent server', '3 fast, 0 scanned, left');
}
else
{
	like(reasons_logged(0), qr/\Athe server is older than .*\z/, 'an old server logs one line');
	truncates('an old server', '0 fast, 3 scanned, gone');
}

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
my $offset = -s $node->logfile;
restart_with($node, 'sealed');
truncates('a server that refuses the change', '0 fast, 0 scanned, gone');
like(reasons_logged($offset), qr/\Acould not make the heap's methods writable: .*\z/,
	'and logs one line');
is_deeply($changed, mappings(), 'where the change is made, no memory stays writable');

done_testing();
