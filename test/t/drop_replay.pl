# Replay of drops on a standby.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use Test::More;

my $primary = start_drop_node('primary');

# The standby's startup process never touches these, so it knows none of their sizes.
$primary->safe_psql(
	'postgres', q{
	SELECT format('CALL make(%L)', name), format('VACUUM %I', name)
	FROM unnest('{untouched,truncated,prepared,switched_off,promoted}'::text[]) name \gexec
	CALL make('unlogged', 'UNLOGGED');
	SELECT format('CREATE TABLE %I AS SELECT generate_series(1, 2000)', name)
	FROM unnest('{stray,missing}'::text[]) name \gexec
	VACUUM stray, missing});
my $standby = start_standby($primary, 'standby');
my $session = $primary->background_psql('postgres');

sub run
{
	my ($sql) = @_;

	$session->query_safe($sql);
	await_replay($primary, $standby);
	return;
}

for my $case ([ 'stray', '1 fast, 0 scanned', 1 ], [ 'missing', '0 fast, 1 scanned', 0 ])
{
	my ($table, $counts, $left) = @$case;
	my ($path, $relfilenode) = file_of($standby, $table);
	my $before = drop_counts($standby);

	# Only a scan can find this buffer.
	$standby->safe_psql('postgres', "SELECT pg_prewarm('$table', 'buffer', 'main', 5, 5)");
	$table eq 'stray' ? truncate_file($path, 2) : unlink $path;
	run("DROP TABLE $table");
	is(counts_since($standby, $before) . ', left ' . buffers_of($standby, $relfilenode),
		"$counts, left $left", "$table: $counts");
}

# A restart clears the stray buffer away.
run('CHECKPOINT');
$standby->restart;

sub replays
{
	my ($name, $setup, $action, $counts, @caches) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	run($setup) if $setup;
	$standby->safe_psql('postgres', 'SELECT warm()');
	my ($cached, $before) = (cached_relations($standby), drop_counts($standby));
	run($action);
	left_no_trace($standby, $cached, $name, @caches);
	is(counts_since($standby, $before), $counts, "$name: $counts");
	return;
}

my $two = '2 fast, 0 scanned';

replays('DROP of an untouched table, and of an unlogged one',
	'', 'DROP TABLE untouched, unlogged', '4 fast, 0 scanned');
replays('TRUNCATE with fast_drop off on the primary',
	'', 'BEGIN; SET LOCAL buffers.fast_drop = off; TRUNCATE truncated; COMMIT', $two);
replays('DROP of a table that replay has written', "CALL make('t'); VACUUM t", 'DROP TABLE t', $two);
replays(
	'DROP after a checkpoint',
	"CALL make('t'); CHECKPOINT; INSERT INTO t SELECT generate_series(501, 2000)",
	'DROP TABLE t', $two);
replays('a move', "CALL make('t')", 'ALTER TABLE t SET TABLESPACE elsewhere', '1 fast, 0 scanned');
replays('VACUUM FULL in two tablespaces', '', 'VACUUM FULL t', $two);
replays('ROLLBACK', "BEGIN; CALL make('u')", 'ROLLBACK', $two, 'shared_buffers');
replays(
	'ROLLBACK TO',
	"BEGIN; SAVEPOINT a; CALL make('u')",
	'ROLLBACK TO a; COMMIT',
	$two, 'shared_buffers');
replays('COMMIT PREPARED',
	'', "BEGIN; DROP TABLE prepared; PREPARE TRANSACTION 'x'; COMMIT PREPARED 'x'", $two);
replays(
	'ROLLBACK PREPARED',
	"BEGIN; CALL make('u'); PREPARE TRANSACTION 'x'",
	"ROLLBACK PREPARED 'x'",
	$two, 'shared_buffers');

configure($standby, 'buffers.fast_drop' => 'off');
$standby->restart;
replays('DROP with fast_drop off on the standby', '', 'DROP TABLE switched_off', '0 fast, 2 scanned');

$standby->safe_psql('postgres', 'SELECT warm()');
my $cached = cached_relations($standby);
run("BEGIN; DROP TABLE promoted; PREPARE TRANSACTION 'x'");
$session->quit;
$standby->promote;
$standby->safe_psql('postgres', "COMMIT PREPARED 'x'");
left_no_trace($standby, $cached, 'COMMIT PREPARED after a promotion');

is($standby->psql('postgres', 'CHECKPOINT'), 0, 'a checkpoint succeeds');
pool_is_sound($standby);
done_testing();
