# The list of release 1.1 keeps nothing, and is converted by ALTER EXTENSION or from a dump.
use strict;
use warnings;

use BuffersTest;
use InstallTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
my $node = init_node('main');
$node->start;

sub sql { return $node->safe_psql('postgres', @_); }

sql(release_sql('1.1') . 'CREATE SCHEMA b;' . pages_sql('b.u', 20) . q{
	CREATE INDEX "it's" ON b.u (id);
	INSERT INTO buffers.keep_list VALUES ('b', 'u'), ('b', 'it''s'), ('no', 'such');
	CREATE DATABASE watcher});
my ($names, $relations) = (q{b.it's b.u no.such}, q{b."it's" b.u});
my $status = q{SELECT active, amount FROM buffers.status WHERE detail LIKE '%ALTER EXTENSION%' ORDER BY item};
$node->safe_psql('watcher', 'CREATE EXTENSION buffers');
my $log_start = -s $node->logfile;
$node->restart;
eventually($node, $status, "f|\n|1", 'buffers.status tells of a list that is not converted', 'watcher');
like(slurp_file($node->logfile, $log_start), qr/database "postgres" keeps nothing.*\n.*HINT.*ALTER EXTENSION/,
	'and so does the log');
is($node->safe_psql('watcher', q{SELECT amount FROM buffers.status WHERE item = 'keep allowance used'}),
	0, 'nothing is kept');
like(error_of($node, "SELECT * FROM buffers.$_"), qr/55000: .*HINT.*ALTER EXTENSION/s, "$_ asks for the update")
  for q{keep('b.u')}, q{release('b.u')}, 'kept';
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'dump');
$node->command_ok([ 'pg_dump', '--format=custom', '--inserts', "--file=$dump.inserts", 'postgres' ],
	'dump as INSERT commands');

sql(q{
	CREATE ROLE curator;
	CREATE VIEW theirs AS TABLE buffers.keep_list;
	ALTER VIEW theirs OWNER TO curator});
like(
	error_of($node, 'ALTER EXTENSION buffers UPDATE'),
	qr/2BP01: cannot replace.*view public.theirs depends on table buffers.keep_list.*HINT/s,
	"the update does not parse another role's view as a superuser");
sql('DROP VIEW theirs');

my %additions = (
	'trigger own' => 'CREATE TRIGGER own BEFORE UPDATE ON buffers.keep_list
		FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
	'rule own' => 'CREATE RULE own AS ON UPDATE TO buffers.keep_list DO INSTEAD NOTHING',
	'policy own' => 'CREATE POLICY own ON buffers.keep_list USING (true)',
	'row security' => 'ALTER TABLE buffers.keep_list ENABLE ROW LEVEL SECURITY',
	'constraint own' => q{ALTER TABLE buffers.keep_list ADD CONSTRAINT own CHECK (relation_name <> '')},
	'column note' => 'ALTER TABLE buffers.keep_list ADD note text',
	'grants on column relation_name' => 'GRANT UPDATE (relation_name) ON buffers.keep_list TO curator');
like(
	error_of($node, "BEGIN; $additions{$_}; ALTER EXTENSION buffers UPDATE"),
	qr/2BP01: cannot replace.*It has $_\..*HINT/s,
	"nor does it lose the user's $_") for sort keys %additions;
is( sql(q{
		BEGIN;
		ALTER TABLE buffers.keep_list ADD note text;
		GRANT UPDATE (note) ON buffers.keep_list TO curator;
		ALTER TABLE buffers.keep_list DROP note;
		ALTER EXTENSION buffers UPDATE;
		SELECT count(*) FROM buffers.keep_list;
		ROLLBACK}),
	3, 'a column that has been dropped is not in its way');

sql(q{
	GRANT INSERT, DELETE ON buffers.keep_list TO curator;
	CREATE VIEW names WITH (security_barrier) AS SELECT relation_name FROM buffers.keep_list;
	CREATE VIEW sizes AS SELECT * FROM buffers.kept;
	CREATE PUBLICATION everything FOR ALL TABLES;
	SET session_replication_role = replica;
	ALTER EXTENSION buffers UPDATE});
is(listed($node), $names, 'the update keeps every name');
is(sql(q{SELECT count(*) FROM pg_publication_tables WHERE schemaname = 'buffers'}),
	0, 'and leaves nothing to publish');
sql('VACUUM FULL b.u');
becomes_resident($node, $relations, 'the new list is obeyed');
eventually($node, $status, '', 'and the status asks for no update');
is( sql(q{
		SET ROLE curator;
		DELETE FROM buffers.keep_list WHERE schema_name = 'no';
		RESET ROLE;
		SELECT count(*), (SELECT count(*) FROM sizes),
		       (SELECT reloptions FROM pg_class WHERE relname = 'names')
		FROM names}),
	'2|2|{security_barrier=true}',
	"the user's grants and views work on it");
$node->command_like([ 'pg_dump', 'postgres' ], qr/CREATE VIEW public.names/, 'and stay the user\'s');

sql('CREATE DATABASE restored');
my @restore = ('pg_restore', '--exit-on-error', '--dbname=restored');
$node->command_ok([ @restore, '--jobs=2', $dump ], 'the dump of 1.1 restores');
is(listed($node, 'restored'), $names, 'with every name');
becomes_resident($node, $relations, 'which is obeyed', 'restored');

my @restore_data = (@restore, '--data-only', '--schema=buffers');
my $replica = '-c session_replication_role=replica';
for my $way (
	[ '--disable-triggers', '', $dump ],
	[ '--single-transaction', $replica, $dump ],
	[ '--single-transaction', $replica, "$dump.inserts" ])
{
	my ($option, $settings, $file) = @$way;

	$node->safe_psql('restored', q{DELETE FROM buffers.keep_list WHERE relation_name <> 'u'});
	{
		local $ENV{PGOPTIONS} = $settings;
		$node->run_log([ @restore_data, $option, $file ]);
	}
	is(listed($node, 'restored'), $names,
		"its data restores over a part of the list, with $option $settings from " . $file =~ s{.*/}{}r);
}

$node->safe_psql(
	'restored', q{
	CREATE ROLE proprietor LOGIN;
	ALTER DATABASE restored OWNER TO proprietor;
	DELETE FROM buffers.keep_list});
$node->command_checks_all(
	[ @restore_data, '--single-transaction', '--verbose', '--username=proprietor', $_ ],
	0, [], [qr/WARNING:  permission denied to keep "b.u", skipping it/],
	"the database's owner restores the data")
  for $dump, "$dump.inserts";
is(listed($node, 'restored'), '', 'and keeps nothing by that');

sql('CREATE DATABASE newer');
$node->safe_psql('newer', release_sql('2.0') . q{CREATE TABLE t (); SELECT buffers.keep('t')});
my ($updater, $renamer) = map { session($node, 'newer') } 1 .. 2;
$updater->must('BEGIN; ALTER EXTENSION buffers UPDATE');
$renamer->start('ALTER TABLE t RENAME TO u')->sleeps('Lock');
$updater->must('COMMIT');
is($renamer->finish . listed($node, 'newer'), 'public.u', 'a rename waits for the update from 2.0, and is followed');
$_->quit for $updater, $renamer;

done_testing();
