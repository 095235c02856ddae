# Registering a source at start, and saving its pages at shutdown.
use strict;
use warnings;

use BuffersTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use CapiTest;
use Test::More;

my $node = start_source_node('lifecycle', restart_after_crash => 'on', 'buffers.size' => '2MB');

# What the server logs while $action runs.
sub logged
{
	my ($action) = @_;
	my $offset = -s $node->logfile;

	$action->();
	return slurp_file($node->logfile, $offset);
}

sub error_of
{
	my ($sql, @options) = @_;

	return ($node->psql('postgres', $sql, @options))[2];
}

sub shutdown_log
{
	my $log = logged(sub { $node->stop });

	$node->start;
	return $log;
}

my $zero_65 = 'zero next ' x 65;
like(error_of("SELECT faulty_do('$zero_65', 1)"), qr/cannot lock more than 64/, 'locks are limited');
like(
	error_of('SELECT faulty_get(1, 0)', replication => 'database'),
	qr/process of type "walsender"/,
	'a WAL sender, which outlives the writer, cannot be a client');

$node->safe_psql('postgres', q{SELECT faulty_do('drop', 1);} . over(1000, 'count(faulty_add(100 + n, 0))'));
my $log = shutdown_log();
is(scalar(() = $log =~ /synced relation \d+, whose first counter is 1$/mg),
	1000, 'shutdown writes and syncs every relation, with pages in the pool or not');
like($log, qr/shutdown writer saved every page/, 'and says so');

$node->safe_psql(
	'postgres', over(10, 'count(faulty_add(n, 0))') . q{;
	SELECT faulty_inject('write', 'full', 2), faulty_inject('sync', 'fail', 5),
		faulty_inject('write', 'reenter', 7), faulty_do('drop', 9)});
$log = shutdown_log();
is(join('', sort $log =~ /synced relation (\d+)/g), '013468', 'it carries on past failures');
like($log, qr{No space left.*\n.*writing block 0 of relation 0/0/2}, 'logs each');
like($log, qr/Pages not written: 2\. Relations not synced: 1\./, 'and sums them up');

# So many relations are owed a sync that each write must first sync another, and half fail.
$node->safe_psql(
	'postgres', over(4100, 'count(faulty_add(n, 0))') . ';'
	  . over(1900, q{count(faulty_inject('sync', 'fail', 2 * n))}));
like(shutdown_log(), qr/Pages not written: 0\./, 'a page is not lost over the sync of another relation');

# A client that cannot be interrupted dirties a page well after the shutdown has begun.
my $late = session($node);
$late->must('SELECT faulty_get(1, 0)');
$late->stop(q{SELECT faulty_do('pin lock other next pin other add dirty unlock', 1)}, 'load-mapped');
$log = logged(
	sub {
		my $offset = -s $node->logfile;
		my $witness = session($node);

		system_or_bail('pg_ctl', '--pgdata', $node->data_dir, '--no-wait', 'stop');
		$node->wait_for_log(qr/\[$witness->{pid}\].*terminating connection/, $offset);
		unlink $late->{stopped};
		$node->wait_for_log(qr/database system is shut down/, $offset);
	});
like($log, qr/synced relation 1, whose first counter is 1/, 'the writer waits for the last client');
$node->stop('fast', fail_ok => 1);
$node->start;

my $victim = session($node);
my $offset = -s $node->logfile;
$victim->must('SELECT faulty_add(1, 0)');
kill 'KILL', $victim->{pid};
$node->wait_for_log(qr/ready to accept connections/, $offset);
$node->safe_psql('postgres', 'SELECT faulty_add(2, 0)');
like(shutdown_log(), qr/synced relation 2, whose first counter is 1/, 'it is back after a crash');

$node->safe_psql('postgres', 'SELECT faulty_add(3, 0)');

# The backend of that query may exit between the listing and the read.
my ($writer) = grep { (eval { slurp_file("/proc/$_/cmdline") } // '') =~ /buffers shutdown writer/ }
  map { split ' ', slurp_file("/proc/$_/task/$_/children") }
  slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/
  or die 'found no shutdown writer';
$offset = -s $node->logfile;
kill 'TERM', $writer;
$node->wait_for_log(qr/saved every page/, $offset);
$node->safe_psql('postgres', 'SELECT faulty_add(3, 0)');
like(shutdown_log(), qr/synced relation 3, whose first counter is 2/, 'and after a stray signal');
$node->stop;

for my $case (
	[ 'shared_preload_libraries=pagefile,buffers', qr/preloaded before its clients.*list "buffers" first/s ],
	[ 'shared_preload_libraries=pagefile', qr/preloaded before its clients/ ],
	[ 'faulty.api_major=2', qr/needs version 2\.0 of the buffers C API, but version 1\.0/ ],
	[ 'faulty.api_major=0', qr/needs version 0\.0/ ],
	[ 'faulty.api_minor=1', qr/needs version 1\.1/ ],
	[ 'faulty.without_sync=1', qr/needs a name and read, write and sync callbacks/ ],
	[ 'faulty.register_twice=1', qr/page source "faulty" already exists/ ],
	[ 'faulty.more_sources=31', qr/more than 32 page sources/ ])
{
	my ($setting, $error) = @$case;

	# Asking for this setting loads the libraries as a start would, and then exits.
	command_fails_like([ 'postgres', '-D', $node->data_dir, '-c', $setting, '-C', 'shared_memory_size' ],
		qr/FATAL: .*$error/, "$setting stops the server's start");
}

configure($node, 'faulty.more_sources' => 30, max_worker_processes => 0,
	max_logical_replication_workers => 0);
$node->start;
like(
	error_of(q{SELECT pagefile_write(1, 0, '')}),
	qr/shutdown writer is not running.*max_worker_processes/s,
	'without the writer, no page can be dirtied');

configure($node, max_worker_processes => 1);
$node->restart;
is(error_of(q{SELECT pagefile_write(1, 0, '')}), '', 'the cleaner and the keeper leave the only slot to the writer');

# Those two ask for these slots, so with a writer they would be one too many.
configure($node, max_worker_processes => 2);
for my $libraries ('buffers', '')
{
	configure($node, shared_preload_libraries => $libraries);
	unlike(logged(sub { $node->restart }), qr/too many background workers/, 'no source, no writer');
	is(error_of('DROP EXTENSION pagefile; CREATE EXTENSION pagefile'), '', 'pagefile can be created');
	like(
		error_of('SELECT pagefile_read(1, 0)'),
		qr/Add "buffers, pagefile" to shared_preload_libraries/,
		"and with \"$libraries\" preloaded, says what it needs");
}

done_testing();
