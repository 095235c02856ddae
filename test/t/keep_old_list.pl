# The list of release 1.1 opens in place, by ALTER EXTENSION, and from a dump.
use strict;
use warnings;

use BuffersTest;
use InstallTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
my $node = init_node('main');
$node->start;

sub sql { return $node->safe_psql('postgres', @_); }

sql(release_sql('1.1') . 'CREATE SCHEMA a;' . pages_sql('a.t', 20) . pages_sql('gone', 1) . q{
	CREATE INDEX "it's" ON a.t (id);
	SELECT buffers.keep('a.t'), buffers.keep('gone');
	INSERT INTO buffers.keep_list VALUES ('a', 'it''s'), ('no', 'such');
	ALTER TABLE a.t RENAME TO u;
	ALTER SCHEMA a RENAME TO b;
	DROP TABLE gone});
my ($names, $relations) = (q{b.it's b.u no.such}, q{b."it's" b.u});
is(listed($node), $names, 'the table follows DDL');
$node->restart;
becomes_resident($node, $relations, 'and is obeyed');
like(
	error_of($node, q{
		BEGIN;
		ALTER TABLE buffers.keep_list ALTER relation_name TYPE text;
		DROP INDEX b."it's";
		SELECT buffers.keep('b.u')}),
	qr/55000: the columns .* have been altered/,
	'a table with other columns is not misread');
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'dump');

sql(q{
	CREATE ROLE curator;
	CREATE VIEW theirs AS TABLE buffers.keep_list;
	ALTER VIEW theirs OWNER TO curator});
like(
	error_of($node, 'ALTER EXTENSION buffers UPDATE'),
	qr/2BP01: cannot replace.*view public.theirs depends on table buffers.keep_list.*HINT/s,
	"the update does not parse another role's view as a superuser");
sql(q{
	DROP VIEW theirs;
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

for my $way ([ '--disable-triggers', '' ], [ '--single-transaction', '-c session_replication_role=replica' ])
{
	$node->safe_psql('restored', q{DELETE FROM buffers.keep_list WHERE relation_name <> 'u'});
	{
		local $ENV{PGOPTIONS} = $way->[1];
		$node->run_log([ @restore, '--data-only', '--schema=buffers', $way->[0], $dump ]);
	}
	is(listed($node, 'restored'), $names, "its data restores over a part of the list, with @$way");
}

done_testing();
