# Only superusers may have a hand in the schema, an installation leaves only the documented
# privileges, and an update keeps the user's own.
use strict;
use warnings;

use BuffersTest;
use InstallTest;
use IPC::Run;
use KeepTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = init_node('main');
$node->start;

sub sql { return $node->safe_psql('postgres', @_); }

sub start_over { return sql('DROP SCHEMA buffers CASCADE'); }

# Every privilege that a role other than the owner has on the schema or on what it holds.
sub privileges
{
	return sql(q{
		SELECT format('%s %s %s', name, privilege_type, grantee::regrole)
		FROM (SELECT relname, relacl, relowner FROM pg_class
		      WHERE relnamespace = 'buffers'::regnamespace
		      UNION ALL
		      SELECT proname, coalesce(proacl, acldefault('f', proowner)), proowner FROM pg_proc
		      WHERE pronamespace = 'buffers'::regnamespace
		      UNION ALL
		      SELECT nspname, nspacl, nspowner FROM pg_namespace WHERE nspname = 'buffers'
		     ) AS o (name, acl, owner), aclexplode(acl)
		WHERE grantee <> owner ORDER BY 1});
}

sub dumped_privileges
{
	my ($dump) = run_command([ 'pg_dump', $node->connstr('postgres') ]);

	return [ sort grep { !/ON SCHEMA/ } $dump =~ /^((?:GRANT|REVOKE) .*);$/mg ];
}

sql('CREATE ROLE tenant; CREATE ROLE watcher');
like(
	error_of($node, "CREATE EXTENSION buffers VERSION '$_'"),
	qr/no installation script/,
	"version $_ cannot be installed") for '1.0', '1.1';

# The tenant's functions are better matches than the server's and the extension's.
my $functions = q{
	CREATE FUNCTION buffers.format(text, name) RETURNS text LANGUAGE sql RETURN 'replaced';
	CREATE FUNCTION buffers.prewarm(text) RETURNS text LANGUAGE sql RETURN 'replaced';
	ALTER FUNCTION buffers.prewarm(text) OWNER TO};
for my $case (
	[
		"another role's schema",
		"ALTER SCHEMA buffers OWNER TO tenant; $functions tenant",
		qr/must be owned by a superuser.*"tenant".*HINT:.*OWNER TO/s
	],
	[
		"another role's function",
		"$functions tenant",
		qr/only objects of superusers.*"tenant" owns function buffers.prewarm\(text\)/s
	],
	[
		"a predefined role's function",
		"$functions pg_database_owner",
		qr/only objects of superusers.*"pg_database_owner" owns/s
	],
	[
		"another role's table",
		'CREATE TABLE buffers.t (); ALTER TABLE buffers.t OWNER TO tenant',
		qr/only objects of superusers.*"tenant" owns table buffers.t/s
	],
	[
		'CREATE for another role',
		'GRANT CREATE ON SCHEMA buffers TO tenant',
		qr/CREATE privilege.*HINT:.*FROM tenant/s
	],
	[
		'CREATE for all',
		'GRANT CREATE ON SCHEMA buffers TO PUBLIC',
		qr/CREATE privilege.*HINT:.*FROM PUBLIC/s
	])
{
	my ($name, $setup, $error) = @$case;

	sql("CREATE SCHEMA buffers; $setup");
	like(error_of($node, 'CREATE EXTENSION buffers'), qr/42501: .*$error/,
		"CREATE EXTENSION refuses $name");
	start_over();
	sql(release_sql('1.1') . $setup);
	like(error_of($node, 'ALTER EXTENSION buffers UPDATE'), qr/42501: .*$error/,
		'and so does the update');
	start_over();
}

is( sql(q{
		BEGIN; SET search_path = elsewhere; CREATE EXTENSION buffers; SHOW search_path; COMMIT}),
	'elsewhere',
	'the script leaves search_path alone');
my $documented = privileges();
start_over();

my @kinds = qw(SCHEMAS TABLES FUNCTIONS);
sql("ALTER DEFAULT PRIVILEGES GRANT ALL ON $_ TO tenant") for @kinds;
for my $way ('CREATE EXTENSION buffers', release_sql('1.1') . 'ALTER EXTENSION buffers UPDATE')
{
	sql($way);
	is(privileges() =~ s/^(buffers USAGE|(prewarm|residency|drop_relation) EXECUTE) tenant\n//mgr,
		$documented, 'default privileges give a role nothing that PUBLIC lacks');
	start_over();
}
sql("ALTER DEFAULT PRIVILEGES REVOKE ALL ON $_ FROM tenant") for @kinds;

for my $version ('1.0', '1.1')
{
	sql(release_sql($version) . q{
		GRANT SELECT ON buffers.stats TO watcher WITH GRANT OPTION;
		GRANT EXECUTE ON FUNCTION buffers.stats_rows, buffers.read TO watcher;
		REVOKE EXECUTE ON FUNCTION buffers.prewarm FROM PUBLIC;
		CREATE VIEW served AS SELECT lookups FROM buffers.stats;
		ALTER EXTENSION buffers UPDATE});
	is_deeply(
		[ map { s/\(.*\)//r } @{ dumped_privileges() } ],
		[
			'GRANT ALL ON FUNCTION buffers.read TO watcher',
			'GRANT ALL ON FUNCTION buffers.stats_rows TO watcher',
			'GRANT SELECT ON TABLE buffers.stats TO watcher WITH GRANT OPTION',
			'REVOKE ALL ON FUNCTION buffers.prewarm FROM PUBLIC'
		],
		"after an update from $version, a dump holds the user's privileges and no others");
	is(sql('SELECT count(*) FROM served; SET ROLE watcher; SELECT count(*) FROM buffers.stats'),
		"1\n1", "the user's view and grants work");

	sql(q{
		REVOKE ALL ON buffers.stats FROM watcher;
		REVOKE ALL ON FUNCTION buffers.stats_rows, buffers.read FROM watcher;
		GRANT EXECUTE ON FUNCTION buffers.prewarm TO PUBLIC;
		DROP ROLE watcher;
		CREATE ROLE watcher});
	is_deeply(dumped_privileges(), [], 'a role that had them can be dropped without a trace');
	is(privileges(), $documented, 'and the rest is as in a new installation');
	start_over();
}

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
my $owners = q{
	SELECT DISTINCT rolsuper FROM pg_roles WHERE oid IN (
		SELECT nspowner FROM pg_namespace WHERE nspname = 'buffers' UNION
		SELECT proowner FROM pg_proc WHERE pronamespace = 'buffers'::regnamespace UNION
		SELECT relowner FROM pg_class WHERE relnamespace = 'buffers'::regnamespace)};

# Dumps a database after these statements, and returns whether that restores, and the messages.
sub restore_after
{
	my ($statements, @options) = @_;

	sql('DROP SCHEMA IF EXISTS buffers CASCADE; DROP TABLE IF EXISTS t; DROP DATABASE IF EXISTS source');
	sql('DROP ROLE IF EXISTS installer; CREATE ROLE installer SUPERUSER; CREATE DATABASE source');
	$node->safe_psql('source', "SET ROLE installer; $statements");
	$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'source' ], 'dump');
	my $succeeded = IPC::Run::run([ 'pg_restore', @options, '--dbname=' . $node->connstr('postgres'), $dump ],
		'2>', \my $messages);
	return ($succeeded ? 'restored' : 'failed') . ": $messages";
}

my $reassign = q{
	CREATE TABLE t (); SELECT buffers.keep('t'); RESET ROLE; REASSIGN OWNED BY installer TO tenant;};
my $under_2_0 = release_sql('2.0') . $reassign;
for my $case (
	[ "CREATE EXTENSION buffers; $reassign DROP OWNED BY installer; DROP ROLE installer", 'and DROP ROLE' ],
	[ $under_2_0, 'under 2.0' ])
{
	like(restore_after($case->[0], '-1'), qr/^restored/, "a dump from after REASSIGN OWNED $case->[1] restores");
	is(listed($node) . ' ' . sql($owners), 'public.t t', 'with its list, and all owned by superusers');
	is(privileges() =~ s/^kept_entry_.*\n//mr, $documented, 'and the privileges of a new installation');
}
like(restore_after("$under_2_0 $functions tenant", '-1'), qr/^failed.*only objects of superusers/s,
	'but not if that role has put a function into the schema');
like(restore_after($under_2_0, '--exit-on-error'), qr/^failed.*HINT.*--single-transaction/s,
	'nor outside one transaction');

my $other = init_node('other', initdb => ['--username=founder']);
$other->start;
$other->safe_psql('postgres', 'CREATE ROLE installer SUPERUSER', extra_params => ['--username=founder']);
restore_after(q{
	CREATE EXTENSION buffers; CREATE TABLE t (); SELECT buffers.keep('t');
	REVOKE USAGE ON SCHEMA buffers FROM PUBLIC}, '-1');
is(sql(q{SELECT has_schema_privilege('tenant', 'buffers', 'USAGE')}), 'f', 'a dump has a revoked use of the schema');
my @restore = qw(pg_restore -1 --username=founder --dbname=postgres);
$other->command_ok([ @restore, $dump ], 'it restores in a cluster that has another bootstrap superuser');
$other->safe_psql('postgres', 'DROP OWNED BY installer CASCADE; DROP ROLE installer',
	extra_params => ['--username=founder']);
$other->command_ok([ @restore, '--no-owner', $dump ], 'and with --no-owner, in one that has none of its roles');
$other->stop;

configure($node, shared_preload_libraries => '');
$node->restart;
like(restore_after($under_2_0 =~ s/SELECT buffers.keep\('t'\)/INSERT INTO buffers.keep_list VALUES ('public', 't')/r, '-1'),
	qr/^restored/, 'the library need not be preloaded');
is(listed($node) . ' ' . sql($owners), 'public.t t', 'for the same result');

done_testing();
