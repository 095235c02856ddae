# Every command that ends a relation, and every way that its transaction can end.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use RaceTest;
use Test::More;

my $node = start_drop_node('main');
my $session = session($node);

# Runs $setup, which may leave a transaction open, and then $action.
sub ends
{
	my ($name, $setup, $action, $counts, @caches) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$session->must("$setup; SELECT warm()");
	my ($cached, $before) = (cached_relations($node), drop_counts($node));
	ref $action ? $action->() : $session->must($action);
	left_no_trace($node, $cached, $name, @caches);
	is(counts_since($node, $before), $counts, "$name: $counts");
	return;
}

my $two = '2 fast, 0 scanned';

ends('TRUNCATE', "CALL make('t'); VACUUM t", 'TRUNCATE t', $two);
ends('VACUUM FULL', 'INSERT INTO t VALUES (1, 1)', 'VACUUM FULL t', $two);
ends('CLUSTER', '', 'CLUSTER t USING t_pkey', $two);
ends('REINDEX', '', 'REINDEX TABLE t', '1 fast, 0 scanned');
ends('REINDEX CONCURRENTLY', '', 'REINDEX TABLE CONCURRENTLY t', '1 fast, 0 scanned');
ends('a rewrite', '', 'ALTER TABLE t ALTER n TYPE bigint', $two);
ends('SET TABLESPACE', '', 'ALTER TABLE t SET TABLESPACE elsewhere', '1 fast, 0 scanned');
ends('DROP INDEX', 'CREATE INDEX i ON t (n)', 'DROP INDEX i', '1 fast, 0 scanned');
ends(
	'REFRESH MATERIALIZED VIEW',
	'CREATE MATERIALIZED VIEW v AS TABLE t',
	'REFRESH MATERIALIZED VIEW v',
	'1 fast, 0 scanned');
ends('DROP TABLE in two tablespaces', 'VACUUM t', 'DROP TABLE t CASCADE', '3 fast, 0 scanned');
ends(
	'DROP TABLE, unlogged',
	"CALL make('u', 'UNLOGGED'); VACUUM u",
	'DROP TABLE u', $two, 'shared_buffers');
ends(
	'DROP SCHEMA, with TOAST', q{
	CREATE SCHEMA s;
	CREATE TABLE s.t AS SELECT string_agg(md5(g::text), '') FROM generate_series(1, 999) g},
	'DROP SCHEMA s CASCADE', '3 fast, 0 scanned');
ends(
	'dropping partitions', q{
	CREATE TABLE p (id int) PARTITION BY LIST (id);
	CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
	CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
	INSERT INTO p VALUES (1), (2)},
	'DROP TABLE p', $two);

ends('ROLLBACK', "BEGIN; CALL make('t')", 'ROLLBACK', $two);
ends('creating and dropping at once', "BEGIN; CALL make('t')", 'DROP TABLE t; COMMIT', $two);

# Each cursor pins a buffer under a resource owner of its own.
my $cursors = 'DECLARE c CURSOR FOR TABLE t; DECLARE d CURSOR FOR TABLE t; FETCH c; FETCH d';
ends('ROLLBACK with cursors on the table', "BEGIN; CALL make('t'); $cursors",
	'ROLLBACK', $two);
ends(
	'ROLLBACK TO, over two savepoints',
	"BEGIN; SAVEPOINT a; CALL make('u'); SAVEPOINT b; CALL make('t'); $cursors",
	'ROLLBACK TO a', '4 fast, 0 scanned');
$session->must('COMMIT');
ends(
	'a released savepoint',
	"CALL make('t')", 'BEGIN; SAVEPOINT a; DROP TABLE t; RELEASE a; COMMIT', $two);
ends(
	'a procedure that commits and rolls back', "CALL make('t')", q{
	DO $$ BEGIN
		DROP TABLE t; COMMIT;
		CALL make('u'); PERFORM warm(); ROLLBACK;
		BEGIN
			CALL make('v'); PERFORM warm(), 1 / (random() * 0)::int;
		EXCEPTION WHEN division_by_zero THEN NULL;
		END;
	END $$}, '6 fast, 0 scanned');

ends(
	'temporary tables in the same transaction',
	"CALL make('t'); CALL make('tmp', 'TEMP')", q{
	BEGIN; CREATE TEMP TABLE brief ON COMMIT DROP AS SELECT 1; DROP TABLE tmp, t; COMMIT},
	$two);
is(join(' ', glob $node->data_dir . '/base/*/t[0-9]*'), '', 'and their files are gone');

ends(
	'COMMIT PREPARED',
	"CALL make('t')",
	"BEGIN; DROP TABLE t; PREPARE TRANSACTION 'x'; COMMIT PREPARED 'x'",
	'0 fast, 0 scanned');
ends(
	'ROLLBACK PREPARED',
	"BEGIN; CALL make('t')",
	"PREPARE TRANSACTION 'x'; ROLLBACK PREPARED 'x'",
	'0 fast, 0 scanned');

ends(
	'DROP TABLE with fast_drop off',
	"CALL make('t'); BEGIN; SET LOCAL buffers.fast_drop = off",
	'DROP TABLE t; COMMIT',
	'0 fast, 2 scanned');
ends(
	'ROLLBACK with fast_drop off',
	"BEGIN; SET LOCAL buffers.fast_drop = off; CALL make('t')",
	'ROLLBACK', '0 fast, 2 scanned');

# Dropping a portal, or leaving a subtransaction, must remove nothing that is still needed.
$session->must("CALL make('kept')");
for my $case (
	[ 'a closed cursor', 'BEGIN; DROP TABLE kept; DECLARE c CURSOR FOR SELECT 1; CLOSE c; ROLLBACK' ],
	[ 'a released savepoint', 'BEGIN; SAVEPOINT a; DROP TABLE kept; RELEASE a; SELECT 1; ROLLBACK' ],
	[ 'a drop that is rolled back', 'BEGIN; SAVEPOINT a; TRUNCATE kept; ROLLBACK TO a; COMMIT' ],
	[
		'a rollback to a later savepoint',
		"BEGIN; DROP TABLE kept; SAVEPOINT a; CALL make('t'); ROLLBACK TO a; SELECT 1; ROLLBACK"
	],
	[
		'a prepared drop that is rolled back',
		"BEGIN; DROP TABLE kept; PREPARE TRANSACTION 'x'; ROLLBACK PREPARED 'x'"
	])
{
	$session->must($case->[1]);
	is($node->safe_psql('postgres', 'SELECT count(*) FROM kept'), 500,
		"the table survives $case->[0]");
}
is( $session->must(
		q{BEGIN; CALL make('t'); SAVEPOINT a; CALL make('u'); ROLLBACK TO a; COMMIT;
		SELECT count(*) FROM t}),
	500,
	'a table created before a savepoint survives the rollback to it');

# Were InRecovery left set, this session would go on believing the size that it saw first.
$session->must('DROP TABLE t; SELECT count(*) FROM kept');
$node->safe_psql('postgres', 'INSERT INTO kept SELECT generate_series(501, 2000)');
is($session->must('SELECT count(n IS NULL) FROM kept'),
	2000, 'after a drop the session sees a table grow');

ends(
	'a table that another session has extended',
	'VACUUM kept; SELECT count(n) FROM kept',
	sub {
		$node->safe_psql('postgres', 'INSERT INTO kept SELECT generate_series(2001, 4000)');
		$session->must('DROP TABLE kept');
	},
	$two);

my $pid = $session->must('SELECT pg_backend_pid()');
ends(
	'a terminated backend',
	"BEGIN; CALL make('t'); SAVEPOINT a; CALL make('u')",
	sub { $node->safe_psql('postgres', "SELECT pg_terminate_backend($pid, 180000)") },
	'4 fast, 0 scanned');
$session->abandon;

like(
	($node->psql('postgres', 'CREATE ROLE r; SET ROLE r; SET buffers.fast_drop = off'))[2],
	qr/permission denied to set parameter "buffers.fast_drop"/,
	'only a superuser can change buffers.fast_drop');

is($node->psql('postgres', 'CHECKPOINT'), 0, 'a checkpoint succeeds');
pool_is_sound($node);
done_testing();
