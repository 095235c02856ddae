# VACUUM truncates when the server would, with the same result, and without the scan.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;
use TruncateTest;

my $node = start_truncate_node('primary', autovacuum_freeze_max_age => 100000);
my $standby = start_standby($node, 'standby', shared_preload_libraries => '');
my $session = session($node);
my $major = $session->must('SHOW server_version_num') / 10000;
my ($ours, $servers, $neither) = map { "$_->[0] ours, $_->[1] the server's" } [ 1, 0 ], [ 0, 1 ], [ 0, 0 ];

# All that $vacuum leaves of the relation that the query $target names, after $setup.
sub outcome
{
	my ($setting, $setup, $vacuum, $target) = @_;

	$session->must("DROP TABLE IF EXISTS t, p CASCADE; SET buffers.fast_drop = $setting; $setup");
	my $relation = $session->must("SELECT ($target)::regclass");
	my $relfilenode = $session->must("SELECT pg_relation_filenode('$relation')");
	my $before = drop_counts($node);
	my $lsn = $session->must('SELECT pg_current_wal_insert_lsn()');
	my @messages = grep { /pages:|tuples:|truncat|vacuuming|failsafe/ } split /\n/,
	  $session->must($vacuum);

	return {
		counts => truncations_since($node, $before),
		blocks => $session->must("SELECT pg_relation_size('$relation') / 8192"),
		same => {
			messages => [ map { s/^.*?(INFO|WARNING):/$1/r =~ s/pg_toast_\d+//r } @messages ],
			wal => wal_of($node, $lsn, $relfilenode),
			locks => $session->must(
				qq{
				SELECT count(*) FROM pg_get_wal_records_info('$lsn', pg_current_wal_flush_lsn())
				WHERE record_type = 'LOCK' AND description ~ ('rel ' || '$relation'::regclass::oid || '\\M')}),
			state => $session->must(
				qq{
				SELECT pg_relation_size(oid, 'fsm'), pg_relation_size(oid, 'vm'), relpages,
					reltuples, relallvisible, to_json(pg_class) -> 'relallfrozen', relhasindex,
					pg_visibility_map_summary(oid), ARRAY(
						SELECT fsm_page_contents(get_raw_page('$relation', 'fsm', block))
						FROM generate_series(0, pg_relation_size(oid, 'fsm') / 8192 - 1) block)
				FROM pg_class WHERE oid = '$relation'::regclass})
		}
	};
}

# VACUUM must leave this many blocks, and do all as it does with the setting off.
sub vacuums
{
	my ($name, $setup, $vacuum, $blocks, $counts, $target) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my ($off, $on) = map { outcome($_, $setup, $vacuum, $target // "'t'") } qw(off on);

	is("$on->{blocks} and $off->{blocks} blocks, $on->{counts}",
		"$blocks and $blocks blocks, $counts", "$name: $blocks blocks, $counts");
	is_deeply($on->{same}, $off->{same}, "$name: as the server does it");
	return $on->{same};
}

my $verbose = 'VACUUM (VERBOSE) t';
my $half = "CALL sparse('t', 40, 20)";
my $long = q{(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 999) g)};
my $toasted = "CREATE TABLE t AS SELECT $long; DELETE FROM t";
my $toast = "SELECT reltoastrelid FROM pg_class WHERE relname = 't'";

my $seen = vacuums('a table', $half, $verbose, 20, $ours);
like("@{ $seen->{messages} }", qr/truncated 40 to 20 pages.*pages: 20 removed, 20 remain/,
	'the messages give the true sizes');
like($seen->{wal}, qr/FPI\|fork fsm\|\nFPI\|fork vm\|\nTRUNCATE\|\|to 20 blocks flags 7/,
	'the last page of each map is logged before the truncation');
is($seen->{locks}, 1, 'a standby is told of one exclusive lock');
unlike(slurp_file($node->logfile), qr/INFO:/, 'and VERBOSE writes nothing to the log');
is($session->must('SHOW log_min_messages'), 'warning', 'nor changes what does');

vacuums('an emptied table', "CALL sparse('t', 40, 0)", $verbose, 0, $ours);
vacuums('an unlogged table', "CALL sparse('t', 40, 20, 'UNLOGGED')", $verbose, 20, $ours);
vacuums('a temporary table', "CALL sparse('t', 40, 20, 'TEMP')", $verbose, 20, $neither);
vacuums('a TOAST table', $toasted, $verbose, 0, "2 ours, 0 the server's", $toast);
vacuums(
	'a partition', "$half; CREATE TABLE p (LIKE t) PARTITION BY RANGE (id);
	ALTER TABLE p ATTACH PARTITION t DEFAULT", 'VACUUM (VERBOSE) p', 20, $ours);
vacuums(
	'a materialized view', "$half; CREATE MATERIALIZED VIEW v AS SELECT id FROM t;
	CREATE UNIQUE INDEX ON v (id); TRUNCATE t; REFRESH MATERIALIZED VIEW CONCURRENTLY v",
	'VACUUM (VERBOSE) v', 0, $ours, "'v'");
vacuums(
	'parallel workers', "$half; CREATE INDEX ON t (filler)",
	'SET min_parallel_index_scan_size = 0; VACUUM (VERBOSE, PARALLEL 1) t; RESET min_parallel_index_scan_size',
	20, $ours);
vacuums('no progress report', $half, "SET track_activities = off; $verbose; RESET track_activities",
	20, $ours);

vacuums('a long tail', "CALL sparse('t', 300, 20)", $verbose, 20, $servers);
vacuums('a short tail of a long table', "CALL sparse('t', 300, 270)", $verbose, 270, $ours);
vacuums('a sixteenth of the table', "CALL sparse('t', 64, 60)", $verbose, 60, $ours);
vacuums('less than that', "CALL sparse('t', 64, 61)", $verbose, 64, $neither);
vacuums(
	'less than that, after pages that VACUUM skips',
	"CALL sparse('t', 64, 64); VACUUM (FREEZE) t; DELETE FROM t WHERE id = 64",
	$verbose, 63, $ours);
vacuums('dead items', $half, 'VACUUM (VERBOSE, INDEX_CLEANUP off) t', 40, $neither);
vacuums(
	'dead items before empty pages',
	"CALL sparse('t', 40, 30); VACUUM (TRUNCATE false) t; DELETE FROM t WHERE id > 20",
	'VACUUM (VERBOSE, INDEX_CLEANUP off) t', 30, $ours);

vacuums('TRUNCATE false', $half, 'VACUUM (VERBOSE, TRUNCATE false) t', 40, $neither);
my $declined = "$half; ALTER TABLE t SET (vacuum_truncate = off)";
vacuums('vacuum_truncate', $declined, $verbose, 40, $neither);
vacuums('TRUNCATE true over it', $declined, 'VACUUM (VERBOSE, TRUNCATE true) t', 20, $ours);
vacuums('toast.vacuum_truncate', "$toasted; ALTER TABLE t SET (toast.vacuum_truncate = off)",
	$verbose, 5, $ours, $toast);
vacuums('the setting vacuum_truncate',
	$half, "SET vacuum_truncate = off; $verbose; RESET vacuum_truncate", 40, $neither)
  if $major >= 18;

$seen = vacuums(
	'the failsafe', "$half; ALTER TABLE t DROP CONSTRAINT t_pkey;
	UPDATE pg_class SET relfrozenxid = '4294000000' WHERE relname = 't'",
	"SET vacuum_failsafe_age = 0; $verbose; RESET vacuum_failsafe_age", 40, $neither);
like("@{ $seen->{messages} }", qr/as a failsafe/, 'which was in force');

# An index's function takes the exclusive lock and scans the table, in the midst of VACUUM.
vacuums(
	'a scan under the exclusive lock', qq{$half;
	CREATE OR REPLACE FUNCTION intrude() RETURNS void LANGUAGE plpgsql AS \$\$ BEGIN
		IF current_query() LIKE 'VACUUM%' THEN LOCK public.t; PERFORM FROM public.t; END IF;
	END \$\$;
	CREATE OR REPLACE FUNCTION key(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
		AS 'BEGIN PERFORM public.intrude(); RETURN \$1; END';
	CREATE INDEX b ON t USING brin (key(id)) WITH (pages_per_range = 4);
	SELECT brin_desummarize_range('b', 0)},
	$verbose, 20, $ours);

# A buffer past the end of the file must go, whoever truncates.
sub searches
{
	my ($name, $setup, $gap, $expected, $reason) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$session->must("DROP TABLE t; $setup");
	my ($stray, $before) = (plant_stray_buffer($node, 't', $gap), drop_counts($node));
	$session->must('VACUUM t; RESET ALL');
	is(truncations_since($node, $before) . ', ' . $stray->(), $expected, "$name: $expected");
	like(reasons_since($node, $before), qr/\A1: .*$reason/, "$name: the reason") if $reason;
	return;
}

searches('the fast path', $half, 2, "$ours, gone");
searches('fast_drop off', "$half; SET buffers.fast_drop = off", 2, "$servers, gone", 'is off');
searches('zero_damaged_pages', "$half; SET zero_damaged_pages = on", 2, "$servers, gone", 'zero_damaged_pages');
searches('a buffer just past the end', $half, 0, "$ours, gone");
searches('255 blocks up to the buffer', "CALL sparse('t', 253, 1)", 2, "$ours, gone");
searches('256 blocks up to the buffer', "CALL sparse('t', 254, 1)", 2, "$servers, gone", 'too large');

sub passes_in
{
	my ($sql) = @_;

	return scalar(() = $session->must("SET client_min_messages = debug1; $sql; RESET client_min_messages") =~ /made a pass/g);
}

# The sleep outlasts the last pass's use, and a tick of the clock that stamps files.
$session->must(join('', map { "CALL sparse('many$_', 3, 0);" } 1 .. 7));
my $stray = plant_stray_buffer($node, 'many4', 2);
$session->must('SELECT pg_sleep(1)');
my $before = drop_counts($node);
is(passes_in('VACUUM (PROCESS_TOAST false) many1, many2, many3, many4'), 1, 'a pass serves many tables');
is(counts_since($node, $before) . ', ' . $stray->(), '3 fast, 1 scanned, gone', 'and knows their buffers');
$session->must('INSERT INTO many5 SELECT generate_series(1, 9); DELETE FROM many5');
is(passes_in('VACUUM many5'), 1, 'but not one whose file has changed since');
is(passes_in('VACUUM many5'), 0, 'a VACUUM with nothing to cut makes no pass');

# After the pass, the file grows, has a block read, and is cut back to the same size.
$session->quit;
$session = session($node);
$before = drop_counts($node);
$session->stop('VACUUM (PROCESS_TOAST false) many6, many7', 'truncate-unlocked');
$stray = plant_stray_buffer($node, 'many7', 2);
$session->finish;
is(counts_since($node, $before) . ', ' . $stray->(), '0 fast, 2 scanned, gone', 'a file that changes after the pass');

# Were InRecovery left set, this session would go on believing the size that it saw first.
$session->must("DROP TABLE t; $half; VACUUM t; SELECT count(filler) FROM t");
$node->safe_psql('postgres', 'INSERT INTO t SELECT generate_series(21, 50)');
is($session->must('SELECT count(filler) FROM t'), 50, 'after a truncation the session sees growth');

$session->must('DELETE FROM t WHERE id > 30; SELECT warm()');
$before = drop_counts($node);
$node->command_ok([ 'vacuumdb', '--table=t', 'postgres' ], 'vacuumdb');
is(truncations_since($node, $before), $ours, 'takes the fast path');
is(pages_of($node, "relation = 't'::regclass"), 30, 'and clears the tail from the pool');

# VACUUM stores its statistics in the very table that it has shortened.
$session->must(
	q{BEGIN; SELECT format('CREATE TYPE %I AS ()', g) FROM generate_series(1, 500) g \gexec
	ROLLBACK});
my $grown = blocks_of($node, 'pg_class');
$before = drop_counts($node);
$session->must('VACUUM pg_class');
is(truncations_since($node, $before), $ours, 'so does a VACUUM of pg_class');
is($session->must("SELECT relpages, relpages < $grown FROM pg_class WHERE relname = 'pg_class'"),
	blocks_of($node, 'pg_class') . '|t', 'which then knows its size');

$session->must(qq{CALL sparse('odd\n0 %s', 40, 20)});
like($session->must(qq{VACUUM (VERBOSE) "odd\n0 %s"}), qr/^0 %s": .*\npages: 20 removed, 20 remain/m,
	'a name is not mistaken for the figures');

$session->must(
	q{DELETE FROM t WHERE id > 10;
	ALTER TABLE t SET (autovacuum_enabled = on, autovacuum_vacuum_threshold = 0,
		log_autovacuum_min_duration = 0)});
$session->must('SELECT pg_stat_force_next_flush()');
$stray = plant_stray_buffer($node, 't', 2);
configure($node, autovacuum => 'on', autovacuum_naptime => 1);
$node->reload;
$node->wait_for_log(qr/LOG:  automatic vacuum of table "postgres.public.t".*\n\s*pages: 20 removed, 10 remain/);
is($session->must("SELECT relpages, reltuples FROM pg_class WHERE relname = 't'"),
	'10|10', 'autovacuum truncates, and logs and stores the true size');
is($stray->(), 'gone', 'and leaves no buffer past the end');

await_replay($node, $standby);
is(blocks_of($standby, 't'), 10, 'a standby without the library has replayed it all');
is(damage_in($_, 't'), '', 'nothing is damaged on the ' . $_->name) for $node, $standby;

# VACUUM skips these pages, so the lost free space map will not show that they are empty.
$session->must("CALL sparse('unmapped', 300, 20); VACUUM (TRUNCATE false, FREEZE) unmapped; CHECKPOINT");
unlink((file_of($node, 'unmapped'))[0] . '_fsm') or die "could not remove the map: $!";

configure($node, autovacuum => 'off');
restart_with($node, 'netfs');
$session = session($node);
$session->must('VACUUM unmapped');
like(blocks_of($node, 'unmapped') . ', ' . reasons_since($node, [ 0, 0 ]), qr/\A20, 1: too large[^;]*\z/,
	'a tail that proves long is left to the server');
searches('a network file system', "SET default_tablespace = elsewhere; $half", 2, "$servers, gone", 'file system');

if ($major < 17)
{
	configure($node, old_snapshot_threshold => 60);
	$node->restart;
	$session = session($node);
	vacuums('old_snapshot_threshold', $half, $verbose, 40, $neither);
}

pool_is_sound($node);
done_testing();
