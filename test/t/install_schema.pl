# The schema must be a superuser's, and an update keeps the user's grants in dumps.
use strict;
use warnings;

use BuffersTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = init_node('main');
$node->start;

sub sql { return $node->safe_psql('postgres', @_); }

sub is_refused
{
	my ($statement, $name) = @_;
	my (undef, undef, $error) = $node->psql('postgres', "\\set VERBOSITY verbose\n$statement");

	like($error, qr/42501: schema "buffers" must be owned by a superuser.*"tenant".*HINT:.*OWNER TO/s,
		$name);
	return;
}

# The tenant's functions are better matches than the server's.
sql(q{
	CREATE ROLE tenant;
	CREATE SCHEMA buffers AUTHORIZATION tenant;
	COMMENT ON SCHEMA buffers IS 'mine';
	SET ROLE tenant;
	CREATE FUNCTION buffers.format(text, name) RETURNS text LANGUAGE sql RETURN 'replaced';
	CREATE FUNCTION buffers.format(text, text) RETURNS text LANGUAGE sql RETURN 'replaced'});
is_refused('CREATE EXTENSION buffers', "another role's schema is refused");
is( sql(q{
		SELECT obj_description(oid), nspacl IS NULL FROM pg_namespace WHERE nspname = 'buffers'}),
	'mine|t',
	'and keeps its comment and privileges');

sql(q{CREATE EXTENSION buffers VERSION '1.0'});
is_refused('ALTER EXTENSION buffers UPDATE', 'so is an update of 1.0 in such a schema');
is(sql('SELECT count(*) FROM buffers.stats'), 1, 'and 1.0 goes on working');

sql(q{
	CREATE ROLE watcher;
	GRANT SELECT ON buffers.stats TO watcher;
	GRANT EXECUTE ON FUNCTION buffers.stats_rows TO watcher;
	REVOKE SELECT ON buffers.pages FROM pg_monitor});
is( sql(q{
		ALTER SCHEMA buffers OWNER TO CURRENT_USER;
		BEGIN;
		SET search_path = elsewhere;
		ALTER EXTENSION buffers UPDATE;
		SHOW search_path;
		COMMIT}),
	'elsewhere',
	'the hint lets the update through, which leaves search_path alone');

my ($dump) = run_command([ 'pg_dump', $node->connstr('postgres') ]);
is_deeply(
	[ sort grep { !/ON SCHEMA/ } $dump =~ /^((?:GRANT|REVOKE) .*);$/mg ],
	[
		'GRANT ALL ON FUNCTION buffers.stats_rows() TO watcher',
		'GRANT SELECT ON TABLE buffers.stats TO watcher',
		'REVOKE SELECT ON TABLE buffers.pages FROM pg_monitor'
	],
	'a dump holds the privileges that were changed before the update, and no others');

sql(q{
	REVOKE ALL ON buffers.stats FROM watcher;
	REVOKE ALL ON FUNCTION buffers.stats_rows FROM watcher;
	DROP ROLE watcher});
($dump) = run_command([ 'pg_dump', $node->connstr('postgres') ]);
unlike($dump, qr/buffers\.stats/, 'a role that had them can be dropped without a trace');

done_testing();
