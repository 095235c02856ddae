# Commands that destroy pages at once clear them from the pool, on a standby too.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use Test::More;

my $primary = start_drop_node('primary');
$primary->safe_psql('postgres', 'ALTER DATABASE postgres SET buffers.fast_drop = off');
my $standby = start_standby($primary, 'standby');

sub run
{
	my ($sql) = @_;

	$primary->safe_psql('postgres', $sql);
	await_replay($primary, $standby);
	return;
}

sub warm_both
{
	$_->safe_psql('postgres', 'SELECT warm()') for $primary, $standby;
	return;
}

sub pages_on_both
{
	my ($condition) = @_;

	return join ' and ', map { pages_of($_, $condition) } $primary, $standby;
}

# Each row of these tables takes a page.
my $sparse = 'WITH (fillfactor = 10, autovacuum_enabled = off)';
my $rows = q{SELECT g, repeat('x', 800) FROM generate_series(1, 20) g};

run(qq{
	CREATE TABLE t (id int, filler text) $sparse;
	CREATE TABLE p (id int, filler text) PARTITION BY RANGE (id);
	CREATE TABLE p1 PARTITION OF p DEFAULT $sparse;
	INSERT INTO t $rows; INSERT INTO p $rows});
warm_both();
is(pages_on_both("relation = 't'::regclass"), '20 and 20', 'the table is in both pools');

run('DELETE FROM t WHERE id > 15; VACUUM t');
is(pages_on_both("relation = 't'::regclass AND block >= 15"), '0 and 0', 'VACUUM clears the tail');
is(pages_on_both("relation = 't'::regclass"), '15 and 15', 'and only the tail');

run('DELETE FROM t WHERE id > 10; SET track_activities = off; VACUUM');
is(pages_on_both("relation = 't'::regclass"),
	'10 and 10', 'so does a VACUUM of the database, with no progress report');

run('DELETE FROM p WHERE id > 5; VACUUM p');
is(pages_on_both("relation = 'p1'::regclass"), '5 and 5', 'and that of a partitioned table');

my $long = q{(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 999) g)};
my $toast = "relation = (SELECT reltoastrelid FROM pg_class WHERE relname = 't')";
run("UPDATE t SET filler = $long WHERE id = 1");
warm_both();
isnt(pages_of($primary, $toast), 0, 'a TOAST table is in the pool');
run('DELETE FROM t WHERE id = 1; VACUUM t');
is(pages_on_both($toast), '0 and 0', 'until VACUUM empties it');

run(q{
	DELETE FROM p; ALTER TABLE p1 SET (autovacuum_enabled = on, autovacuum_vacuum_threshold = 0);
	ALTER SYSTEM SET autovacuum = on; ALTER SYSTEM SET autovacuum_naptime = 1});
$primary->reload;
ok( $primary->poll_query_until(
		'postgres', "SELECT count(*) = 0 FROM all_pages WHERE relation = 'p1'::regclass"),
	'autovacuum clears the tail too');
run('ALTER SYSTEM RESET autovacuum; DROP TABLE t, p');
$primary->reload;

run(q{
	CALL make('other');
	CREATE DATABASE "d b";
	\connect "d b"
	CREATE EXTENSION buffers; CREATE TABLE t AS SELECT 1});
my $database = 'database = '
  . $primary->safe_psql('postgres', "SELECT oid FROM pg_database WHERE datname = 'd b'");

sub warm_database
{
	$_->safe_psql('d b', "SELECT length(buffers.read('t', 0))") for $primary, $standby;
	return;
}

warm_both();
warm_database();
run('ALTER DATABASE "d b" CONNECTION LIMIT 9');
isnt($primary->psql('postgres', 'BEGIN; DROP DATABASE "d b"'), 0, 'a DROP DATABASE fails');
is(pages_on_both($database), '1 and 1', 'a database keeps its pages while it keeps its files');
run('ALTER DATABASE "d b" SET TABLESPACE elsewhere');
is(pages_on_both($database), '0 and 0', 'moving it clears them');
warm_database();
run('DROP DATABASE "d b"; DROP DATABASE IF EXISTS "d b"');
is(pages_on_both($database), '0 and 0', 'so does dropping it');
is(pages_on_both("relation = 'other'::regclass"), '3 and 3', 'other databases keep theirs');

pool_is_sound($_) for $primary, $standby;
done_testing();
