# Keeping takes no lock, worker or privilege from work that has nothing to do with it.
use strict;
use warnings;

use BuffersTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

my $node = start_node('main', wal_level => 'logical', max_prepared_transactions => 1);

sub sql { return $node->safe_psql('postgres', @_); }

sql(pages_sql('t', 10) . 'CREATE INDEX i ON t (id); CREATE SCHEMA s CREATE TABLE t ()');
is( sql(q{
		BEGIN;
		ALTER INDEX i RENAME TO j;
		ALTER SCHEMA s RENAME TO z;
		SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND objsubid = 1;
		ROLLBACK}),
	0, 'renames hold no lock of ours');

# A new session reads pg_proc for itself, so this one runs the commands twice.
my ($locker, $user) = map { session($node) } 1 .. 2;
my $ddl = q{
	BEGIN; ALTER TABLE s.t RENAME TO u; ALTER SCHEMA s RENAME TO z; DROP SCHEMA z CASCADE; ROLLBACK};
$user->must("SET client_min_messages = warning; SET lock_timeout = '5s'; $ddl");
$locker->must('BEGIN; LOCK pg_proc, pg_extension');
is($user->run($ddl), '', 'with nothing kept, drops and renames need neither pg_proc nor pg_extension');
$_->quit for $locker, $user;

sql(q{
	CREATE ROLE proprietor; CREATE ROLE guest;
	ALTER DATABASE postgres OWNER TO proprietor;
	SET ROLE proprietor;
	CREATE VIEW door AS TABLE buffers.keep_list;
	GRANT INSERT ON door TO guest});
like(error_of($node, q{SET ROLE guest; INSERT INTO door VALUES ('public', 't')}),
	qr/WARNING:  42501: permission denied to keep/, "a view of the database's owner lets nobody keep");
is(listed($node), '', 'and lists nothing');

# Each of these transactions overflows the queue of invalidations.
my $flood = q{
	DO $$ BEGIN FOR n IN 1 .. 100 LOOP
		CREATE TABLE brief (id serial PRIMARY KEY, body text); DROP TABLE brief;
	END LOOP; END $$;};
my $standby = start_standby($node, 'standby', log_min_messages => 'debug1');

my $loader_ends = qr/"buffers loader" \(PID \d+\) exited/;
sub loaders { return scalar(() = slurp_file($standby->logfile) =~ /$loader_ends/g); }

sub used_becomes
{
	return eventually($standby, q{SELECT amount FROM buffers.status WHERE item = 'keep allowance used'}, @_);
}

# The standby's keeper is held while these statements run and are replayed.
sub behind_its_back
{
	my $keeper = $standby->safe_psql('postgres',
		q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'buffers keeper'});

	kill 'STOP', $keeper;
	sql(@_);
	$node->wait_for_catchup($standby);
	kill 'CONT', $keeper;
	return;
}

# At the start each database gets one.
$standby->wait_for_log(qr/$loader_ends.*$loader_ends/s);
behind_its_back($flood);
sql('SELECT pg_sleep(2)');
is(loaders(), 2, 'with nothing kept, a standby starts no loader for lost invalidations');

behind_its_back("SELECT buffers.keep('t'); $flood");
used_becomes(10, 'it still learns of a first entry that was among them');

# Returns whether a loader came or went in the time that the keeper takes to answer this statement.
sub brings_loader
{
	my $offset = -s $standby->logfile;

	sql(@_);
	$node->wait_for_catchup($standby);
	sql('SELECT pg_sleep(1.5)');
	return slurp_file($standby->logfile, $offset) =~ /"buffers loader"/;
}

sub settle
{
	brings_loader('SELECT') or return for 1 .. 20;
	die 'loaders keep coming';
}

settle();
ok(!brings_loader('CREATE TABLE newer (id int PRIMARY KEY); DROP TABLE newer'),
	'a database with a list gets no loader for a table that is newer than those listed');
sql(pages_sql('part', 5) . q{
	CREATE TABLE whole (LIKE t) PARTITION BY LIST (id);
	SELECT buffers.keep('whole');
	CREATE TABLE middle PARTITION OF whole DEFAULT PARTITION BY LIST (id)});
settle();
sql('ALTER TABLE middle ATTACH PARTITION part DEFAULT');
used_becomes(15, 'but it does for a partition at any level');
sql('DROP TABLE whole');
$standby->stop;

# The launcher, the cleaner and two more: the keeper's slot is one of those.
configure($node, max_worker_processes => 4, max_logical_replication_workers => 2);
$node->restart;
becomes_resident($node, 't', 'without a subscription, the keeper borrows a slot');

my $connection = $node->connstr('postgres') =~ s/'/''/gr;
sql('CREATE PUBLICATION p');
sql(qq{
	SELECT pg_create_logical_replication_slot('$_', 'pgoutput');
	CREATE SUBSCRIPTION $_ CONNECTION '$connection' PUBLICATION p WITH (create_slot = false)})
  for qw(s1 s2);
my $streaming = q{SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'};
eventually($node, $streaming, 2, 'new subscriptions get every slot');
like(slurp_file($node->logfile), qr/leave a worker slot to subscriptions\n.*HINT.*standbys first/,
	'the log says so');
like(sql(q{SELECT active, detail FROM buffers.status WHERE item = 'keep'}),
	qr/^f.*max_worker_processes/, 'and so does buffers.status');
is(sql('SELECT allowed_pages FROM buffers.kept'), 0, 'and buffers.kept');
like(error_of($node, q{SELECT buffers.keep('i')}), qr/53400: .*Subscriptions may need/s, 'keep is refused');
$node->restart;
eventually($node, $streaming, 2, 'they get every slot after a restart too');

done_testing();
