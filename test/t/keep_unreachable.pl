# A database that no loader can enter is tried ever more seldom, and holds up no other.
use strict;
use warnings;

use BuffersTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', log_line_prefix => '%n ', autovacuum => 'off');

$node->safe_psql(
	'postgres', pages_sql('t', 10) . q{
	SELECT buffers.keep('t');
	CREATE DATABASE foreign_locale;
	UPDATE pg_database SET datcollate = 'absent' WHERE datname = 'foreign_locale'});
$node->stop;
my $log_start = -s $node->logfile;

$node->start;
becomes_resident($node, 't', 'the relations of other databases are loaded');

my $failure = qr/^([\d.]+) FATAL:  database locale is incompatible/m;

$node->wait_for_log(qr/(?:$failure(?s:.*?)){3}/, $log_start);
my @times = slurp_file($node->logfile, $log_start) =~ /$failure/g;

cmp_ok($times[2] - $times[1], '>', 9.9, 'the second pause is twice the first');

done_testing();
