# Which executions buffers.gains counts, times and leaves to the stock code.
#
# Which of them are samples is random.  Each test runs so many that its outcome is not.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node(
	'main',
	'buffers.track_gains' => 'on',
	'buffers.max_statements' => 160,
	compute_query_id => 'on',
	jit => 'off',
	enable_seqscan => 'off',
	enable_bitmapscan => 'off');
my $session = session($node);

# is_served() tells from the counters whether the scan in it was.  pause() makes a statement as
# fast as the table says, on the side on which it runs.
$session->sql(
	q{CREATE TABLE item (id int PRIMARY KEY, n int);
	  INSERT INTO item SELECT id, 1 FROM generate_series(1, 100) id;
	  CREATE FUNCTION is_served() RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE STABLE AS $$
	  DECLARE
		  before bigint := (SELECT lookups FROM buffers.stats);
	  BEGIN
		  PERFORM n FROM item WHERE id = 1;
		  RETURN lookups > before FROM buffers.stats;
	  END $$;
	  CREATE FUNCTION pause(served_ms float8, stock_ms float8) RETURNS boolean
	  LANGUAGE plpgsql PARALLEL SAFE AS $$
	  DECLARE
		  served boolean := is_served();
		  until timestamptz := clock_timestamp()
			  + CASE WHEN served THEN served_ms ELSE stock_ms END * interval '1 ms';
	  BEGIN
		  WHILE clock_timestamp() < until LOOP END LOOP;
		  RETURN served;
	  END $$});

sub query_id
{
	my ($query, $where) = @_;

	return (($where // $session)->sql("EXPLAIN (VERBOSE) $query") =~ /Query Identifier: (\S+)/)[0];
}

sub gains_of
{
	my ($query, $columns, $where) = @_;

	return ($where // $session)
	  ->sql("SELECT $columns FROM buffers.gains WHERE queryid = " . query_id($query, $where));
}

# Runs a query that returns a boolean, and returns how often that was true.
sub repeat
{
	my ($query, $times, $where) = @_;

	return ($where // $session)->sql(
		"DO \$do\$ DECLARE result boolean; count int := 0; BEGIN
			FOR n IN 1..$times LOOP
				EXECUTE \$q\$$query\$q\$ INTO result;
				count := count + result::int;
			END LOOP;
			PERFORM set_config('test.count', count::text, false);
		 END \$do\$;
		 SHOW test.count");
}

# How many samples it takes depends on the machine's noise.
sub repeat_until
{
	my ($query, $condition, $name) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	do { repeat($query, 500) } until gains_of($query, $condition) eq 't' || time > $deadline;
	return is(gains_of($query, $condition), 't', $name);
}

my $lookup = 'SELECT n = 1 FROM item WHERE id = 1';

repeat($lookup, 5);
is( gains_of($lookup, '(SELECT datname FROM pg_database WHERE oid = database), calls, speedup, saved_ms, slower'),
	'postgres|5|||f',
	'a statement has a row at once, without figures');
$session->sql("EXPLAIN ANALYZE $lookup;" x 50);
is(gains_of($lookup, 'calls'), 5, 'EXPLAIN is not one of its calls');

$session->sql('SELECT buffers.reset_stats()');
is(gains_of($lookup, 'calls'), '', 'reset_stats() clears the view');
repeat($lookup, 2000);
is(gains_of($lookup, 'calls, stock_calls > 0, calls - stock_calls'),
	'2000|t|' . counted($session, 'lookups'),
	'each call that is not counted as stock is served');

# Some of these resets come in the midst of a trial of the stock code.
my $first_calls = 0;

for (1 .. 100)
{
	$session->sql('SELECT buffers.reset_stats()');
	$first_calls += repeat('SELECT is_served()', 1);
	repeat('SELECT is_served()', 80);
}
is($first_calls, 100, 'the first execution after a reset is served');
$session->sql('SELECT buffers.reset_stats()');

my $served = repeat('SELECT is_served()', 2000);

is(gains_of('SELECT is_served()', 'stock_calls > 0, calls - stock_calls'),
	"t|$served", "a function's statements run as their caller does");
is(gains_of('SELECT n FROM item WHERE id = 1', 'calls'), '', '... and have no row of their own');

$session->sql('SET buffers.track_gains = off');
is(repeat('SELECT is_served()', 2000), 2000, 'with buffers.track_gains off, every execution is served');
like($session->run('SELECT FROM buffers.gains'), qr/not being measured: buffers.track_gains is off/,
	'... and the view says so');
$session->sql('RESET buffers.track_gains; SET compute_query_id = auto');
is(repeat('SELECT is_served()', 2000), 2000, 'so it is without query IDs');
like($session->run('SELECT FROM buffers.gains'), qr/set compute_query_id = on/,
	'... and the view says how to have them');
$session->sql('RESET compute_query_id; SET buffers.lookups = off');
repeat('SELECT is_served()', 10);
$session->sql('RESET buffers.lookups');
is(gains_of('SELECT is_served()', 'calls'), 2000, 'nor is anything counted with buffers.lookups off');

# The served side pauses too, since waits are cut at 100 times the longer mean so far.
my $gaining = 'SELECT pause(0.05, 2) AS gaining WHERE true';

repeat_until($gaining, 'speedup_low > 2 AND saved_ms > calls / 2', 'a gain shows, with the time saved');
is(gains_of($gaining, 'stock_ms > 2, served_ms < stock_ms, slower'), 't|t|f', '... and its times');

# Constants do not tell statements apart, so this is one statement whatever its times.
sub changing { return "SELECT pause('$_[0]', '$_[1]')" }

repeat_until(changing(0.4, 0), 'slower', 'a statement that loses is marked');
cmp_ok(repeat(changing(0.4, 0), 1000), '<', 100, '... and then runs on the stock code');
repeat_until(changing(0.4, 0), 'samples > ' . gains_of(changing(0, 0), 'samples'), '... is still sampled');

# A worker's scan shows in the counters as its leader's would.
my $force_parallel =
  $session->sql("SELECT name FROM pg_settings WHERE name ~ '^(force_parallel_mode|debug_parallel_query)'");
my $in_worker = changing(0.4, 0);

$session->sql('SELECT buffers.reset_stats()');
repeat_until($in_worker, 'slower', 'a statement that a worker could run loses');
$session->sql("SET $force_parallel = on");
like($session->sql("EXPLAIN ANALYZE $in_worker"), qr/Workers Launched: 1/, '... and a worker runs it');

my $before = gains_of($in_worker, 'calls - stock_calls');

$served = () = $session->sql("$in_worker;" x 20) =~ /t/g;
is( gains_of($in_worker, "calls - stock_calls - $before, $served < 20"),
	"$served|t", "a worker follows its leader's choice");
is($session->sql('SELECT is_served() AND true'), 't', "... and not that of the leader's last statement");
$session->sql("RESET $force_parallel");

# After an error in a statement that runs the stock code, the next one is not taken for nested.
like($session->run((changing(1e300, 1e300) . ';') x 20), qr/out of range/, 'a statement fails on the stock code');
$session->sql('SELECT buffers.reset_stats()');
is(repeat($lookup, 1) . counted($session, 'lookups') . gains_of($lookup, 'calls'),
	'111', '... and the next is served and counted');

# Cursors that stay open while others run, fail and end, with a millisecond between fetches.
$session->sql(
	q{DO $$ DECLARE c refcursor; result int; BEGIN
		FOR n IN 1..700 LOOP
			c := NULL;
			OPEN c FOR EXECUTE 'SELECT id FROM item ORDER BY id';
			FETCH c INTO result;
			PERFORM pg_sleep(0.001);
			BEGIN
				PERFORM 1 / (id - 1) FROM item WHERE id = 1;
			EXCEPTION WHEN division_by_zero THEN
			END;
			FETCH c INTO result;
			IF n % 10 <> 0 THEN CLOSE c; END IF;
		END LOOP;
	  END $$});
is(gains_of('SELECT id FROM item ORDER BY id', 'calls, samples > 5, coalesce(stock_ms < 1, true)'),
	'700|t|t', "a cursor is sampled, and its pauses are not part of its time");
is(gains_of('SELECT 1 / (id - 1) FROM item WHERE id = 1', 'calls, samples'),
	'700|0', 'an execution that fails is no sample');

$session->sql('SELECT buffers.reset_stats()');
repeat($lookup, 1000);
$session->sql(
	q{DO $$ BEGIN FOR n IN 1..600 LOOP
		EXECUTE 'SELECT 1' || repeat(', 1', n);
	  END LOOP; END $$});
is($session->sql('SELECT count(*) FROM buffers.gains'), 160, 'the view keeps buffers.max_statements rows');
is(gains_of($lookup, 'calls'), 1000, '... and rare statements give way to each other');

$session->sql('CREATE DATABASE elsewhere');
$node->safe_psql('elsewhere', 'SELECT 1 WHERE 1 < 2');
$session->sql('SELECT 1 WHERE 1 < 2');
is(gains_of('SELECT 1 WHERE 1 < 2', 'count(DISTINCT database)'), 2, 'each database has its own rows');

$session->sql('CREATE ROLE anyone; CREATE ROLE watcher IN ROLE pg_read_all_stats');
like($session->run("SET ROLE anyone; $_; RESET ROLE"), qr/permission denied/, "not anyone can $_")
  for 'TABLE buffers.gains', 'SET buffers.track_gains = off';
is($session->sql('SET ROLE watcher; SELECT count(*) > 0 FROM buffers.gains; RESET ROLE'),
	't', 'pg_read_all_stats can read the view');

my $reader = session(start_standby($node, 'standby'));

repeat($lookup, 2000, $reader);
is(gains_of($lookup, 'calls, samples > 10', $reader), '2000|t', 'a standby measures its own statements');

done_testing;
