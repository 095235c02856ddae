# pg_dump and pg_restore, into servers with and without the library.
use strict;
use warnings;

use BuffersTest;
use InstallTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
my $source = start_node('source');

load_items($source);
$source->safe_psql(
	'postgres', q{
	CREATE VIEW served AS SELECT lookups FROM buffers.stats;
	GRANT EXECUTE ON FUNCTION buffers.verify() TO pg_monitor;
	CREATE ROLE dumper LOGIN;
	ALTER TABLE item OWNER TO dumper;
	SELECT buffers.keep('item'), buffers.keep('item_pkey')});
join_is_served($source, 'before the dump');
$source->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'dump');
$source->command_like([ 'pg_dump', '--username=dumper', '--exclude-table=served', 'postgres' ],
	qr/'public', 'item_pkey'/, 'a dump by a plain role, with the kept names');

my @as_dumper = ('--username=dumper', '--dbname=postgres');
$source->command_ok([ 'pg_dump', @as_dumper, '--data-only', '--format=custom', "--file=$dump.data" ],
	"the owner's dump of the data");
$source->safe_psql('postgres', 'TRUNCATE item');
$source->command_ok([ 'pg_restore', @as_dumper, '--single-transaction', "$dump.data" ],
	'restores in one transaction');
is(join_total($source), $ITEMS_TOTAL, 'with every row');

$source->command_ok([ 'pg_restore', '--dbname=postgres', '--single-transaction', '--clean', $dump ],
	'a restore with --clean drops entries that their relations have taken with them');
is(listed($source), 'public.item public.item_pkey', 'and lists them again');

# The last database's entry is as 2.0 wrote it.
my $table = 'CREATE TABLE t (); CREATE TABLE "é" (); CREATE TABLE "ü" ();';
my %ways = (
	one => qq{CREATE EXTENSION buffers; $table SELECT buffers.keep('t'), buffers.keep('é'), buffers.keep('ü')},
	two => qq{CREATE EXTENSION buffers; $table SELECT buffers.keep('ü'), buffers.keep('é'), buffers.keep('t')},
	updated => release_sql('2.0') . $table . q{
		SELECT buffers.keep('t'), buffers.keep('é'), buffers.keep('ü');
		SELECT format('ALTER PROCEDURE %s RENAME TO %s', oid::regproc, left(proname, 20) || oid)
		FROM pg_proc WHERE proname LIKE 'kept\_entry\_%' \gexec
		SET session_replication_role = replica;
		ALTER EXTENSION buffers UPDATE});
my %dumps;
for my $name (keys %ways)
{
	$source->safe_psql('postgres', "CREATE DATABASE $name");
	$source->safe_psql($name, $ways{$name});
	$dumps{$name} = (run_command([ 'pg_dump', $source->connstr($name) ]))[0] =~ s/^\\(un)?restrict .*//mgr;
}
is(scalar(() = $dumps{one} =~ /^CREATE PROCEDURE/mg), 3, 'a dump has a procedure for each name');
is($dumps{two}, $dumps{one}, 'equal lists give equal dumps');
is($dumps{updated}, $dumps{one}, 'also after an update from 2.0');
$source->stop;

my $target = init_node('target', shared_preload_libraries => '');
$target->start;
$target->safe_psql('postgres', 'CREATE ROLE dumper');
$target->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=postgres', $dump ],
	'restore without the library');
is(join_total($target), $ITEMS_TOTAL, 'the data is restored');

configure($target, shared_preload_libraries => 'buffers');
$target->restart;
becomes_resident($target, 'item item_pkey', 'the restored list takes effect with the library');
$target->safe_psql('postgres', 'DROP VIEW served; DROP TABLE item; DROP EXTENSION buffers');
workers_become($target, '', 'the keeper leaves with the extension');
$target->command_ok(
	[ 'pg_restore', '--exit-on-error', '--clean', '--if-exists', '--dbname=postgres', $dump ],
	'restore with the library');
becomes_resident($target, 'item item_pkey', 'the list takes effect without a restart');
$target->safe_psql('postgres', 'VACUUM ANALYZE item');
join_is_served($target, 'after the restore');
is($target->safe_psql('postgres', 'SELECT lookups > 0 FROM served'),
	't', 'a view on the extension is restored');
is( $target->safe_psql(
		'postgres', q{SELECT has_function_privilege('pg_monitor', 'buffers.verify()', 'EXECUTE')}),
	't',
	'a grant on the extension is restored');
pool_is_sound($target);

done_testing();
