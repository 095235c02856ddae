# Which executions buffers.gains counts, times and leaves to the stock code.
#
# Which of them are samples is random.  Each test runs so many that its outcome is not.
use strict;
use warnings;

use BuffersTest;
use GainsTest;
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

$session->sql(
	q{CREATE TABLE item (id int PRIMARY KEY, n int);
	  INSERT INTO item SELECT id, 1 FROM generate_series(1, 100) id});
create_pause($session);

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

# Nothing of ours runs in these, until the table has a foreign key to check.
my $insert = 'INSERT INTO log VALUES (1) RETURNING true';

$session->sql('CREATE TABLE log (id int)');
for my $idle ($insert, 'SELECT count(*) > 0 FROM pg_am')
{
	repeat($idle, 2000);
	is(gains_of($idle, 'calls, stock_calls, samples, speedup, saved_ms'), '2000|0|0||', "no sample and no credit for $idle");
}
$session->sql('TRUNCATE log; ALTER TABLE log ADD FOREIGN KEY (id) REFERENCES item');
repeat($insert, 1000);
is(gains_of($insert, 'calls, samples > 10'), '3000|t', "a served scan in a statement's trigger gets it measured");

$session->sql('ALTER TABLE log DROP CONSTRAINT log_id_fkey');

my $samples = gains_of($insert, 'samples');

repeat($insert, 1000);
is(gains_of($insert, 'samples'), $samples, '... in those executions that have one');

my $stock_calls = gains_of($insert, 'stock_calls');

repeat($insert, 5000);
is(gains_of($insert, 'stock_calls'), $stock_calls, '... and in time the others start no trials');

$session->sql('SET buffers.bulk_reads = on');
is(repeat('SELECT is_served()', 500), 500, 'under buffers.bulk_reads, every execution is served');
like($session->run('SELECT FROM buffers.gains'), qr/not being measured: buffers.bulk_reads is on/,
	'... and the view says so');
$session->sql('RESET buffers.bulk_reads; SET buffers.track_gains = off');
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
sub only_if { return "SELECT pause(0.05, 2) AS gaining WHERE random() < '$_[0]'" }

my $gaining = only_if(1);

repeat_until($gaining, 'speedup_low > 2 AND saved_ms > calls / 2', 'a gain shows, with the time saved');
is(gains_of($gaining, 'stock_ms > 2, served_ms < stock_ms, slower'), 't|t|f', '... and its times');

my $saved = gains_of($gaining, 'saved_ms');

repeat(only_if(0), 1000);
is(gains_of($gaining, "calls > 1400, saved_ms"), "t|$saved", '... to which calls that scan nothing do not add');

# Constants do not tell statements apart, so this is one statement whatever its times.
sub changing { return "SELECT pause('$_[0]', '$_[1]')" }

repeat_until(changing(0.4, 0), 'slower', 'a statement that loses is marked');
cmp_ok(repeat(changing(0.4, 0), 1000), '<', 100, '... and then runs on the stock code');
repeat_until(changing(0.4, 0), 'samples > ' . gains_of(changing(0, 0), 'samples'), '... is still sampled');

# It sleeps, so that other work on the machine seldom makes it unsteady.
my $half_speed = 'SELECT pg_sleep(CASE WHEN is_served() THEN 0.008 ELSE 0.004 END) IS NULL';
my $verdict;

for (1 .. 3)
{
	$session->sql('SELECT buffers.reset_stats()');
	repeat($half_speed, 300);
	$verdict = gains_of($half_speed, 'calls, slower');
	last if $verdict eq '300|t';
}
is($verdict, '300|t', 'a steady statement at half speed is marked within 300 calls');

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

# Cursors that stay open while others run, fail and end.
$session->sql(
	q{DO $$ DECLARE c refcursor; result int; BEGIN
		FOR n IN 1..700 LOOP
			c := NULL;
			OPEN c FOR EXECUTE 'SELECT id FROM item ORDER BY id';
			FETCH c INTO result;
			BEGIN
				PERFORM 1 / (id - 1) FROM item WHERE id = 1;
			EXCEPTION WHEN division_by_zero THEN
			END;
			FETCH c INTO result;
			IF n % 10 <> 0 THEN CLOSE c; END IF;
		END LOOP;
	  END $$});
is(gains_of('SELECT id FROM item ORDER BY id', 'calls, samples > 5'), '700|t', 'a cursor is sampled');
is(gains_of('SELECT 1 / (id - 1) FROM item WHERE id = 1', 'calls, samples'),
	'700|0', 'an execution that fails is no sample');

# One slow sample can leave a row without figures, or with a high mean.
my $without_pauses = '';

for (1 .. 20)
{
	$session->sql(
		q{SELECT buffers.reset_stats();
		  DO $$ DECLARE c refcursor; BEGIN
			FOR i IN 1..400 LOOP
				OPEN c FOR SELECT n FROM item ORDER BY id;
				MOVE c;
				PERFORM pg_sleep(0.001);
				MOVE c;
				CLOSE c;
			END LOOP;
		  END $$});
	$without_pauses = gains_of('SELECT n FROM item ORDER BY id', 'stock_ms < 1 AND served_ms < 1');
	last if $without_pauses eq 't';
}
is($without_pauses, 't', "a cursor's pauses are not part of its time");

# So many at once that the tables of nodes and of executions grow, each still on its own side.
my $fetched = 'SELECT is_served(), id FROM item WHERE id = 1';

$session->sql('SELECT buffers.reset_stats()');

my $served_before = repeat($fetched, 150);

is( $session->sql(
		q{DO $$ DECLARE c refcursor; id int; served boolean; total int := 0; count int := 0; BEGIN
			FOR i IN 1..3000 LOOP
				c := 'c' || i;
				OPEN c FOR EXECUTE format('SELECT is_served(), id FROM item WHERE id = %s', i % 100 + 1);
			END LOOP;
			FOR i IN 1..3000 LOOP
				c := 'c' || i * 7 % 3001;
				FETCH c INTO served, id;
				CLOSE c;
				total := total + id;
				count := count + served::int;
			END LOOP;
			PERFORM set_config('test.count', total || '|' || count || '|t', false);
		  END $$;
		  SHOW test.count}),
	'151500|' . gains_of($fetched, "calls - stock_calls - $served_before, stock_calls > 60"),
	'3,000 open cursors give their rows, and their functions follow their choice');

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
