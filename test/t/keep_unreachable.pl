# A database that no loader can enter is tried ever more seldom, and holds up no other.
# The cases take 15 to 35 seconds.  Each has a server, to run at the same time.
use strict;
use warnings;

use BuffersTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

my ($node, $growing, $damaged) = map { start_node($_, log_line_prefix => '%n ') } qw(main growing damaged);

# The seconds from the second loader that could not connect to the third.
sub second_pause
{
	my ($server, $log_start) = @_;
	my $failure = qr/^([\d.]+) FATAL:  database locale is incompatible/m;

	$server->wait_for_log(qr/(?:$failure(?s:.*?)){3}/, $log_start);
	my @times = slurp_file($server->logfile, $log_start) =~ /$failure/g;

	return $times[2] - $times[1];
}

$node->safe_psql(
	'postgres', pages_sql('t', 10) . q{
	SELECT buffers.keep('t');
	CREATE DATABASE foreign_locale;
	UPDATE pg_database SET datcollate = 'absent' WHERE datname = 'foreign_locale'});
$node->stop;
my $log_start = -s $node->logfile;

$node->start;
becomes_resident($node, 't', 'the relations of other databases are loaded');

# No loader gets to see the table's new size, so the keeper notices it at every check.
my $insider = session($growing);
$insider->must(pages_sql('t', 10) . q{SELECT buffers.keep('t')});
$insider->must(q{UPDATE pg_database SET datcollate = 'absent' WHERE datname = 'postgres'});
eventually(
	$growing, q{SELECT count(*) FROM pg_locks WHERE classid = 'pg_database'::regclass AND objsubid = 1},
	0, 'any loader that got in before has left', 'template1');
$insider->must('INSERT INTO t SELECT generate_series(11, 20)');
$insider->quit;

# A loader takes files in the order of their numbers' bytes.  All but the last are damaged, and
# the first is due again before the last has had its turn.
my @files = sort { pack('L', $a) cmp pack('L', $b) } map {
	$damaged->safe_psql('postgres',
		pages_sql($_, 1) . "SELECT pg_relation_filenode('$_') FROM buffers.keep('$_')")
} map { "t$_" } 1 .. 8;
my $whole = pop @files;
my $directory = $damaged->data_dir . '/base/'
  . $damaged->safe_psql('postgres', q{SELECT oid FROM pg_database WHERE datname = 'postgres'});
$damaged->stop;
for my $path (map { "$directory/$_" } @files)
{
	truncate $path, 0 or die "$path: $!";
	append_to_file($path, 'x' x 8192);
}
$damaged->start;

cmp_ok(second_pause($node, $log_start), '>', 9.9, 'the second pause is twice the first');
cmp_ok(second_pause($growing, 0), '>', 9.9, 'also while a kept file has changed');
eventually($damaged, "SELECT resident_pages FROM buffers.kept WHERE pg_relation_filenode(relation) = $whole",
	1, 'damaged files do not keep loaders from the others');

done_testing();
