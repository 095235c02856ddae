# Drops that race checkpoints, then an immediate stop in their midst, and recovery.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use RaceTest;
use Test::More;

# A checkpoint that met a buffer or a sync request of a removed file would fail.
my $node = start_drop_node('main', fsync => 'on', synchronous_commit => 'off');

# Each round replaces table t, and notes the files that it ends.
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION amcheck;
	CREATE TABLE ended (round int, relfilenode oid, path text);
	CREATE PROCEDURE churn() LANGUAGE plpgsql AS $$
	BEGIN
		FOR round IN 1 .. 1000000 LOOP
			INSERT INTO ended SELECT round, relfilenode, pg_relation_filepath(oid)
			FROM pg_class WHERE relname IN ('t', 't_pkey');
			DROP TABLE t;
			CALL make('t');
			UPDATE t SET n = round;
			COMMIT;
		END LOOP;
	END $$;
	CALL make('t')});

sub rounds
{
	return $node->safe_psql('postgres', 'SELECT coalesce(max(round), 0) FROM ended');
}

sub await_rounds
{
	my $goal = rounds() + shift;

	$node->poll_query_until('postgres', "SELECT max(round) >= $goal FROM ended")
	  or die 'the loop of drops has stopped';
	return;
}

my $session = session($node)->start('CALL churn()');
await_rounds(1);
is($node->psql('postgres', 'CHECKPOINT;' x 10), 0, 'checkpoints succeed among the drops');
await_rounds(20);
is(stat_of($node, 'full_scan_drops'), 0, 'none of which scans');

# This commit flushes the rounds so far.
my $durable = rounds();
$node->safe_psql('postgres', 'SET synchronous_commit = on; CREATE TABLE flushed ()');
$node->stop('immediate');
$session->abandon;
$node->start;

cmp_ok(stat_of($node, 'fast_drops'), '>=', 38, 'crash recovery takes the fast path');
cmp_ok(stat_of($node, 'full_scan_drops'), '<=', 4, 'for all tables that it has seen created');
cmp_ok(rounds(), '>=', $durable, 'no round is lost');
is($node->safe_psql('postgres', 'SELECT count(*) FROM t WHERE n = (SELECT max(round) FROM ended)'),
	500, 'the last table is whole');
is($node->safe_psql('postgres', 'SELECT count(*) FROM pg_buffercache JOIN ended USING (relfilenode)'),
	0, 'no buffer outlives its relation');
is($node->safe_psql('postgres', 'SELECT path FROM ended WHERE (pg_stat_file(path, true)).size > 0'),
	'', 'nor does any data');
is( $node->safe_psql(
		'postgres', q{
		SELECT bt_index_parent_check(indexrelid, true) FROM pg_index
		WHERE indrelid IN ('t'::regclass, 'pg_class'::regclass, 'pg_depend'::regclass) \g /dev/null
		SELECT * FROM verify_heapam('t') UNION ALL SELECT * FROM verify_heapam('pg_class')}),
	'',
	'amcheck finds nothing');
is($node->psql('postgres', 'CHECKPOINT'), 0, 'a checkpoint succeeds');
pool_is_sound($node);

# Replay truncates a file that the DROP has emptied, changes a block that 15.15 and 18.1 then
# believe to exist, and forgets all sizes when it drops the tablespace.
$node->safe_psql(
	'postgres', q{
	SET synchronous_commit = on;
	CREATE TABLE shortened AS SELECT generate_series(1, 20000) AS id;
	DELETE FROM shortened WHERE id > 10000;
	VACUUM (TRUNCATE false, FREEZE) shortened;
	CHECKPOINT;
	VACUUM shortened;
	DELETE FROM shortened WHERE ctid = '(20,1)';
	DROP TABLESPACE elsewhere;
	DROP TABLE shortened});
$node->stop('immediate');
ok($node->start(fail_ok => 1), 'recovery passes a truncation, a change and a drop of one table');
done_testing();
