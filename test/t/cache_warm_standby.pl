# examples/warm_standby, run as the role that it asks for.
use strict;
use warnings;

use BuffersTest;
use IPC::Run;
use Session;
use Test::More;

my $primary = start_node('primary');
my @changed = qw(dropped rewritten shortened locked);

$primary->safe_psql(
	'postgres', q{
	CREATE SCHEMA "odd ""$$name";
	CREATE EXTENSION pg_prewarm SCHEMA "odd ""$$name";
	CREATE EXTENSION pg_buffercache;
	CREATE ROLE warmer LOGIN IN ROLE pg_monitor, pg_read_all_data;
	CREATE ROLE watcher LOGIN IN ROLE pg_monitor;
	GRANT USAGE ON SCHEMA "odd ""$$name" TO watcher;
	CREATE UNLOGGED TABLE unlogged AS SELECT 1 AS id;}
	  . join '',
	map { "CREATE TABLE $_ WITH (fillfactor = 10) AS SELECT id, ''::char(500) FROM generate_series(0, 99) id;" }
	  'partly', @changed);
$primary->safe_psql('postgres', 'CREATE INDEX ON partly (id); VACUUM');

my $standby = start_standby($primary, 'standby');

# warm($role, $from, $to[, $database]): the exit status, and all that the script prints.
sub warm
{
	my ($role, $from, $to, $database) = @_;
	my $output;

	IPC::Run::run(
		[
			'examples/warm_standby/warm-standby',
			$from->connstr('postgres') . " user=$role",
			$to->connstr($database // 'postgres') . " user=$role"
		],
		'>&', \$output);
	return ($? >> 8) . ": $output";
}

sub cached
{
	my ($node, $relation, $fork) = @_;

	return $node->safe_psql(
		'postgres', "SELECT range_agg(int8range(relblocknumber, relblocknumber + 1)) FROM pg_buffercache
		WHERE relfilenode = pg_relation_filenode('$relation') AND relforknumber = @{[ $fork // 0 ]}");
}

$primary->restart;
$primary->safe_psql(
	'postgres', q{
	SET enable_seqscan = off;
	SELECT * FROM partly WHERE id BETWEEN 10 AND 19 OR id = 50;
	SELECT id FROM partly WHERE id = 70;
	TABLE unlogged;} . join '', map { "TABLE $_;" } @changed);

is(cached($standby, 'partly'), '', 'the standby is cold');
is(warm('warmer', $primary, $standby), '0: ', 'the script is silent');
is(cached($standby, 'partly'), '{[10,20),[50,51)}', "the standby has the primary's pages of a table, and no others");
is(cached($standby, 'partly_id_idx'), '{[0,2)}', '... of an index');
is(cached($standby, 'partly', 2), '{[0,1)}', '... and of a visibility map');

like(warm('watcher', $primary, $standby), qr/^3: .*permission denied for/s, 'a missing privilege is reported');
like(warm('warmer', $standby, $primary), qr/^3: .*not to the same database on a standby/s, 'so is a primary');
like(warm('warmer', $primary, $standby, 'template1'), qr/^3: .*not to the same database/s, '... and another database');

# Whoever can create in pg_prewarm's schema may have functions that fit better than the server's.
$primary->safe_psql('postgres',
	q{CREATE FUNCTION "odd ""$$name".lower(int8range) RETURNS int8 LANGUAGE plpgsql AS 'BEGIN RAISE ''called''; END'});
$primary->wait_for_catchup($standby);
is(warm('warmer', $primary, $standby), '0: ', "the script calls no other function in pg_prewarm's schema");

# A standby that is behind has the pages of relations as they were.
my $behind = start_standby($primary, 'behind');

$behind->safe_psql('postgres', join('', map { "TABLE $_;" } @changed) . 'SELECT pg_wal_replay_pause()');
$behind->poll_query_until('postgres', q{SELECT pg_get_wal_replay_pause_state() = 'paused'}) or die;

$primary->safe_psql('postgres', $_)
  for 'DROP TABLE dropped', 'VACUUM FULL rewritten', 'DELETE FROM shortened WHERE id >= 40', 'VACUUM shortened',
  'CREATE TABLE recent AS SELECT 1';

my $locker = Session->new($primary);

$locker->run('BEGIN; LOCK locked');
$primary->safe_psql('postgres', 'CHECKPOINT');
$primary->wait_for_catchup($standby);
$standby->safe_psql('postgres', 'CHECKPOINT');
$standby->restart;
is(cached($standby, 'shortened'), '', 'the standby is cold again');

is(warm('warmer', $behind, $standby), '0: ', 'relations that are gone, rewritten, shorter or locked are passed over');
is(cached($standby, 'shortened'), '{[0,40)}', '... but not what is left of the shorter one');
is(warm('warmer', $primary, $behind), '0: ', 'so are those that the standby does not have yet');
$locker->quit;

done_testing;
