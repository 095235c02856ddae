# Kept relations across restarts and crashes, on a standby, and short of worker slots.
use strict;
use warnings;

use BuffersTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', restart_after_crash => 'on');

sub sql { return $node->safe_psql('postgres', @_); }

my $keeper = q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'buffers keeper'};

# Kills the process whose ID the query gives, and waits until the server has recovered.
sub crash
{
	my ($query) = @_;
	my $offset = -s $node->logfile;

	kill 'KILL', sql($query) || die "no process for: $query";
	$node->wait_for_log(qr/ready to accept connections/, $offset);
	return;
}

# The first keeper has come and gone, and so a crash starts none.
my $status = q{SELECT active, detail FROM buffers.status WHERE item = 'keep'};
eventually($node, $status, 'f|no relation is kept', 'buffers.status says that nothing is kept');
workers_become($node, '', 'with nothing kept, a primary has no worker');
my $checkpointer = q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'};
$node->poll_query_until('postgres', "SELECT EXISTS ($checkpointer)");
crash($checkpointer);
is(sql($status), 'f|no relation is kept', 'and reports no lack of workers after a crash');

sql(pages_sql('t', 100) . pages_sql('fleeting', 10) . q{
	CREATE INDEX i ON t (id);
	ALTER TABLE fleeting SET UNLOGGED;
	CHECKPOINT});

my $standby = start_standby($node, 'standby');
workers_become($standby, 'keeper', 'a standby has one');
sql(q{SELECT buffers.keep('t'), buffers.keep('i'), buffers.keep('fleeting')});
becomes_resident($standby, 'fleeting(0/0) i t', "the standby follows its primary's list");
like(error_of($standby, "SELECT buffers.$_('t')"), qr/25006.*during recovery/, "$_ is refused there")
  for qw(keep release);
$standby->command_like([ 'pg_dump', 'postgres' ], qr/SELECT 'public', 'fleeting'/,
	'a dump from the standby has the list');
sql(q{DROP TABLE fleeting; SELECT buffers.release('i'); VACUUM FULL t});
becomes_resident($standby, 't', 'and its drops, releases and rewrites');

# The delay holds the standby's loader back until its database is gone.  It may take a few
# tries, as a loader for another database can come first.
configure($standby, post_auth_delay => 2, log_min_messages => 'debug1');
my $offset = -s $standby->logfile;
$standby->reload;
$standby->wait_for_log(qr/"post_auth_delay" changed/, $offset);
my $log;
for (1 .. 5)
{
	$offset = -s $standby->logfile;
	sql('CREATE DATABASE doomed');
	my $started = $standby->wait_for_log(qr/starting background worker process "buffers loader"/, $offset);
	sql('DROP DATABASE doomed');
	$standby->wait_for_log(qr/"buffers loader" \(PID \d+\) exited/, $started);
	$log = slurp_file($standby->logfile, $offset);
	last if $log =~ /exit code 1/;
}
like($log, qr/exit code 1/, "a standby's loader ends when its database goes");
unlike($log, qr/FATAL/, 'and logs no FATAL');
configure($standby, post_auth_delay => 0);
$standby->reload;

# This keeper was started by keep(), not with the server.
crash($keeper);
becomes_resident($node, 't', 'the table is loaded again after a crash');
sql(q{SELECT buffers.keep('i')});
workers_become($node, 'keeper', 'there is one keeper, however many were asked for');

sql("SELECT pg_terminate_backend(($keeper), 60000); VACUUM FULL t");
becomes_resident($node, 'i t', 'a terminated keeper comes back');
$node->restart;
becomes_resident($node, 'i t', 'both are loaded again after a restart');

$node->wait_for_catchup($standby);
$standby->promote;
$standby->safe_psql('postgres', 'VACUUM FULL t');
becomes_resident($standby, 'i t', 'a promoted standby goes on keeping');
$standby->safe_psql('postgres', 'SELECT buffers.release(relation) FROM buffers.kept');
workers_become($standby, '', 'and its keeper leaves when the list is empty');
$standby->stop;

# The drop cleaner takes one slot.
configure($node, max_worker_processes => 2, max_logical_replication_workers => 0);
$offset = -s $node->logfile;
$node->restart;
ok($node->wait_for_log(qr/no background worker slot.*\n.*HINT.*max_worker_processes/, $offset),
	'a keeper without a slot for loaders says so');
workers_become($node, '', 'and gives up its own');
like(sql($status), qr/^f.*max_worker_processes/, 'buffers.status says why');

configure($node, max_worker_processes => 0);
$node->restart;
like(error_of($node, q{SELECT buffers.release('t'); SELECT buffers.keep('t')}),
	qr/53400: could not start the background worker.*HINT.*max_worker_processes/s,
	'without any slot, keep is refused');
is(sql('SELECT relation FROM buffers.kept'), 'i', 'though release works');

configure($node, shared_preload_libraries => '');
$node->restart;
like(error_of($node, "SELECT * FROM buffers.$_"), qr/shared_preload_libraries/,
	"$_ needs the library preloaded")
  for q{keep('t')}, q{release('i')}, 'kept';

done_testing();
