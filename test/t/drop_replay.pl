# Replay of drops on a standby.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use RaceTest;
use Test::More;

my $primary = start_drop_node('primary');

# The standby's startup process never touches these, so it knows none of their sizes.
$primary->safe_psql(
	'postgres', q{
	SELECT format('CALL make(%L)', name), format('VACUUM %I', name)
	FROM unnest('{first,untouched,truncated,prepared,switched_off,disabled,promoted}'::text[]) name \gexec
	CALL make('unlogged', 'UNLOGGED');
	SELECT format('CREATE TABLE %I AS SELECT generate_series(1, 2000)', name)
	FROM unnest('{stray,missing,cut}'::text[]) name \gexec
	VACUUM stray, missing, cut});
my $standby = start_standby($primary, 'standby');
my $session = session($primary);

sub run
{
	my ($sql) = @_;

	$session->must($sql);
	await_replay($primary, $standby);
	return;
}

# Returns the table's relfilenode.  Block 5 has a buffer, and the file has lost it.
sub damage
{
	my ($table) = @_;
	my ($path, $relfilenode) = file_of($standby, $table);

	$standby->safe_psql('postgres', "SELECT pg_prewarm('$table', 'buffer', 'main', 5, 5)");
	$table eq 'missing' ? unlink $path : truncate_file($path, 2);
	return $relfilenode;
}

# Replays these statements back to back, so that one pass can serve them all.
sub counts_of
{
	my ($sql) = @_;
	my $before = drop_counts($standby);

	$standby->safe_psql('postgres', 'SELECT pg_wal_replay_pause()');
	$session->must($sql);
	$standby->safe_psql('postgres', 'SELECT pg_wal_replay_resume()');
	await_replay($primary, $standby);
	return counts_since($standby, $before);
}

my @damaged = damage('stray');
is(counts_of('DROP TABLE first; DROP TABLE stray; DROP TABLE untouched'),
	'3 fast, 2 scanned', 'the pass for one drop serves the next ones');
push @damaged, damage('cut');
is(counts_of('DROP TABLE cut'), '0 fast, 1 scanned', 'but not a file that has changed since');
push @damaged, damage('missing');
is(counts_of('DROP TABLE missing'), '0 fast, 1 scanned', 'nor one that is missing');
is(buffers_of($standby, $_), 0, 'no buffer is left of a damaged file') for @damaged;

# The empty TOAST table has a file whose size replay never asks for.
is(counts_of('CREATE TABLE young (v text); INSERT INTO young VALUES (1); DROP TABLE young'),
	'3 fast, 0 scanned', 'a table that replay has seen created needs no pass');

# With no $counts, they depend on how old the last pass is.
sub replays
{
	my ($name, $setup, $action, $counts, @caches) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	run($setup) if $setup;
	$standby->safe_psql('postgres', 'SELECT warm()');
	my ($cached, $before) = (cached_relations($standby), drop_counts($standby));
	run($action);
	left_no_trace($standby, $cached, $name, @caches);
	is(counts_since($standby, $before), $counts, "$name: $counts") if $counts;
	return;
}

my $two = '2 fast, 0 scanned';

replays('TRUNCATE of an old table, and DROP of an unlogged one', '', 'TRUNCATE truncated; DROP TABLE unlogged');
replays('DROP with fast_drop off on the primary',
	'', 'BEGIN; SET LOCAL buffers.fast_drop = off; DROP TABLE truncated; COMMIT', $two);
replays('DROP of a table that replay has written', "CALL make('t'); VACUUM t", 'DROP TABLE t', $two);
replays(
	'DROP after a checkpoint',
	"CALL make('t'); CHECKPOINT; INSERT INTO t SELECT generate_series(501, 2000)",
	'DROP TABLE t');
replays('a move', "CALL make('t')", 'ALTER TABLE t SET TABLESPACE elsewhere', '1 fast, 0 scanned');
replays('VACUUM FULL in two tablespaces', '', 'VACUUM FULL t', $two);
replays('ROLLBACK', "BEGIN; CALL make('u')", 'ROLLBACK', $two, 'shared_buffers');
replays(
	'ROLLBACK TO',
	"BEGIN; SAVEPOINT a; CALL make('u')",
	'ROLLBACK TO a; COMMIT',
	$two, 'shared_buffers');
replays('COMMIT PREPARED',
	'', "BEGIN; DROP TABLE prepared; PREPARE TRANSACTION 'x'; COMMIT PREPARED 'x'");
replays(
	'ROLLBACK PREPARED',
	"BEGIN; CALL make('u'); PREPARE TRANSACTION 'x'",
	"ROLLBACK PREPARED 'x'",
	$two, 'shared_buffers');

configure($standby, 'buffers.fast_drop' => 'off');
$standby->reload;
$standby->poll_query_until('postgres', "SELECT NOT current_setting('buffers.fast_drop')::bool");
replays('DROP with fast_drop off on the standby', '', 'DROP TABLE switched_off', '0 fast, 2 scanned');

configure($standby, 'buffers.fast_drop' => 'on', 'buffers.enabled' => 'off');
$standby->reload;
$standby->poll_query_until('postgres', "SELECT NOT current_setting('buffers.enabled')::bool");
my $before = drop_counts($standby);
run('DROP TABLE disabled');
like(reasons_since($standby, $before), qr/\A2: .*buffers.enabled is off\z/, 'buffers.enabled stops it too');
configure($standby, 'buffers.enabled' => 'on');
$standby->reload;
$standby->poll_query_until('postgres', "SELECT current_setting('buffers.enabled')::bool");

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
