# Clients that clean up from abort and exit callbacks, whatever was cut short.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use CapiTest;
use Test::More;

my $node = start_source_node('exit', 'buffers.size' => '2MB');

# Runs $sql in a new session, and returns what its clean-up logs.
sub clean_up
{
	my ($moment, $steps, $sql) = @_;
	my $offset = -s $node->logfile;
	my $outcome = qr/(faulty: cleaned up|cannot call the buffers C API .*|assertion .*)/;

	$node->psql('postgres', "SELECT faulty_do_later('$moment', '$steps', 1);\n$sql;",
		on_error_stop => 0);
	$node->wait_for_log($outcome, $offset);
	return (PostgreSQL::Test::Utils::slurp_file($node->logfile, $offset) =~ $outcome)[0];
}

my $done = 'faulty: cleaned up';
my $main = session($node);

for my $moment (qw(abort before_shmem_exit))
{
	for my $callback (qw(read write sync))
	{
		inject($main, $callback, 'exit');
		is(clean_up($moment, 'drop', q{SELECT faulty_do('pin lock dirty unlock unpin flush', 1)}),
			$done, "$moment: a drop after an exit in the $callback callback");
		inject($main, $callback, 'nothing');
	}
}

is(clean_up('abort', 'flush', "SELECT faulty_do('@{[ 'zero next ' x 65 ]}', 1)"),
	$done, 'a flush after a zeroed pin that was refused');
is(clean_up('on_shmem_exit', 'drop', 'SELECT faulty_add(1, 0)'),
	$done, 'a drop after the library has seen the process exit');
like(
	clean_up('on_proc_exit', 'drop', 'SELECT faulty_add(1, 0)'),
	qr/outside the life of a backend/,
	'a call after shared memory is left is refused');

is($main->must('SELECT pinned FROM buffers.summary'), 0, 'no pin is left');
pool_is_sound($node);
$node->stop;
ok($node->log_contains(qr/saved every page/), 'the shutdown writer waits for none of them');

done_testing();
