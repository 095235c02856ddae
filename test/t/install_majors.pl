# The library refuses to compile for a server version that it was not checked against.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my ($headers) = run_command([ 'pg_config', '--includedir-server' ]);
my ($includes) = run_command([ 'pg_config', '--includedir' ]);

# Preprocesses buffers.c after $prelude; returns whether that worked, and the messages.
sub preprocess
{
	my ($prelude) = @_;
	my $source = qq{#include "postgres.h"\n$prelude\n#include "buffers.c"\n};
	my $ok = IPC::Run::run(
		[ qw(gcc -E -o /dev/null -D_GNU_SOURCE -I. -Isrc), "-I$headers", "-I$includes", '-' ],
		'<', \$source, '2>', \my $messages);

	return ($ok, $messages);
}

is_deeply([ preprocess('') ], [ 1, '' ], 'this server is accepted');
my %refused = (140099 => '15.*18', 150007 => '15\.8', 160003 => '16\.4', 190000 => '15.*18');
for my $version (sort keys %refused)
{
	my ($ok, $messages) = preprocess("#undef PG_VERSION_NUM\n#define PG_VERSION_NUM $version");

	ok(!$ok, "version $version is refused");
	like($messages, qr/error: #error .*$refused{$version}/, 'with the versions that are supported');
}

done_testing();
