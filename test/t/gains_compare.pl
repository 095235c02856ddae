# buffers.compare(): what it measures, what it refuses, and that it leaves nothing behind.
use strict;
use warnings;

use BuffersTest;
use GainsTest;
use RaceTest;
use Test::More;

my $node = start_node('main', 'buffers.track_gains' => 'on', jit => 'off');
my $session = session($node);

$session->sql(
	q{CREATE TABLE item (id int PRIMARY KEY, n int);
	  INSERT INTO item SELECT id, 1 FROM generate_series(1, 100) id;
	  CREATE SEQUENCE counter;
	  CREATE VIEW locking AS SELECT * FROM item FOR SHARE;
	  CREATE TEMP TABLE scratch (n int);
	  CREATE TEMP SEQUENCE own_counter;
	  CREATE FUNCTION run(command text) RETURNS int LANGUAGE plpgsql AS 'BEGIN EXECUTE command; RETURN 1; END';
	  CREATE FUNCTION run_early(text) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN run($1); END';
	  CREATE ROLE anyone});
create_pause($session);
$session->sql('\set VERBOSITY verbose');

sub compare
{
	my ($query, $rounds, $columns) = @_;

	return 'SELECT ' . ($columns // 'served_ms > 0') . " FROM buffers.compare(\$q\$$query\$q\$, " . ($rounds // 1) . ')';
}

# Other work on the machine only lengthens a side, and sometimes by much.
sub soon_true
{
	my ($query, $rounds, $condition, $name) = @_;
	my $result = '';

	for (1 .. 20)
	{
		$result = $session->sql(compare($query, $rounds, "$condition, *"));
		last if $result =~ /^t/;
	}
	return like($result, qr/^t/, $name);
}

soon_true(
	'SELECT pause(20, 60)', 4,
	'served_ms BETWEEN 20 AND 45 AND stock_ms BETWEEN 60 AND 90 AND abs(speedup - stock_ms / served_ms) < 0.001
	 AND 1 < speedup_low AND speedup_low < speedup AND speedup < speedup_high AND speedup_high < 20 AND cpu_speedup > 1.5',
	'a gain shows, without query IDs');
soon_true('SELECT pause(60, 20)', 4, 'speedup_high < 1 AND cpu_speedup < 0.7', 'so does a loss');
soon_true(
	'SELECT pause(2, 2), pg_sleep(0.02) FROM item WHERE id = 1 AND NOT is_served()', 2,
	'speedup > 10 AND cpu_speedup < speedup / 2', 'waits are not CPU time');
is($session->sql(compare('TABLE item', 2, 'speedup_low, speedup_high')), '0.000|Infinity', 'two rounds prove nothing');
is($session->run('SET buffers.log_lookups = on;' . compare('TABLE item') . '; SHOW buffers.log_lookups; RESET ALL'),
	"t\non", 'its executions send no notices of their scans');
like($session->run(compare('VALUES (1)')), qr/\At\n.*NOTICE: .*both sides ran the same code/, 'it says if nothing is served');

$session->sql(q{CREATE FUNCTION say(boolean) RETURNS void LANGUAGE plpgsql AS 'BEGIN RAISE NOTICE ''<%>'', $1; END'});
is(join('', $session->run(compare('SELECT say(pause(50, 50))', 3)) =~ /<(.)>/g),
	'ft' . 'tf' . 'ft' . 'tf', 'a long statement runs once on each side to warm up, and once in each round');

# All the work is in a worker, whose scan shows in the counters as its leader's would.
my $force_parallel =
  $session->sql("SELECT name FROM pg_settings WHERE name ~ '^(force_parallel_mode|debug_parallel_query)'");

$session->sql(
	"CREATE FUNCTION in_worker() RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE AS \$\$ BEGIN
		 ASSERT pg_backend_pid() <> $session->{pid};
		 RETURN true;
	 END \$\$;
	 SET $force_parallel = on");
soon_true('SELECT pause(1, 80), in_worker()', 1, 'cpu_speedup > 2', 'workers run on both sides, and their CPU time counts');
$session->sql("RESET $force_parallel");

my $state = q{SELECT count(*), sum(n), (SELECT count(*) FROM scratch), (SELECT is_called FROM counter),
					 (SELECT is_called FROM own_counter), to_regclass('other'), (SELECT count(*) FROM pg_largeobject_metadata),
					 current_setting('transaction_read_only'), current_setting('work_mem'), current_user, is_served()
			  FROM item};
my $untouched = $session->sql($state);

for my $query (
	'INSERT INTO item VALUES (0)',
	'UPDATE scratch SET n = 1',
	'MERGE INTO item USING scratch ON true WHEN MATCHED THEN DELETE',
	'WITH gone AS (DELETE FROM item) SELECT 1',
	'WITH new AS (INSERT INTO scratch VALUES (1) RETURNING n) TABLE new',
	'SELECT * INTO other FROM item',
	'SELECT 1 INTO other UNION SELECT 2',
	'SELECT FROM item FOR UPDATE',
	'SELECT WHERE EXISTS (TABLE locking)',
	'DROP TABLE item',
	'EXPLAIN ANALYZE DELETE FROM item',
	q{SELECT nextval('counter')},
	q{SELECT nextval('own_counter')},
	q{SELECT FROM (SELECT setval('own_counter', 5)) s},
	q{SELECT run('DELETE FROM item')},
	q{SELECT run('SELECT nextval(''counter'')')},
	q{SELECT run('INSERT INTO scratch VALUES (1)')},
	q{SELECT run_early('DELETE FROM item')},
	q{SELECT run_early('INSERT INTO scratch VALUES (1)')},
	'SELECT lo_create(0)')
{
	like($session->run(compare($query)), qr/ERROR:  25006: /, "refused as a write: $query");
}
like($session->run(compare("SELECT run('$_'), run('DELETE FROM item')")), qr/ERROR:  (25...|0A000): /, "a function cannot $_ and write")
  for 'SET transaction_read_only = off', 'RESET transaction_read_only';
like($session->run(compare($_)), qr/ERROR:  0A000: buffers.compare\(\) cannot run [A-Z]/, "refused: $_")
  for 'COMMIT', 'SET work_mem = 64', 'DO $$ BEGIN END $$', 'VACUUM', 'DECLARE c CURSOR FOR TABLE item';
like($session->run(compare($_)), qr/ERROR:  22023: .* statements/, "refused: '$_'") for '', 'TABLE item; DELETE FROM item';
like($session->run(compare('TABLE item', $_)), qr/ERROR:  22023: number of rounds/, "refused: $_ rounds") for -1, 0, 10001;
is($session->sql($state), $untouched, 'none of these has changed anything');

my $settings = q{SELECT set_config('work_mem', '77kB', false), set_config('role', 'anyone', true) FROM pg_am};

$session->run(compare($settings));
is($session->sql("BEGIN; DO \$do\$ BEGIN PERFORM buffers.compare('SELECT set_config(''work_mem'', ''77kB'', false), 1 / is_served()::int');
				  EXCEPTION WHEN division_by_zero THEN END \$do\$; SET LOCAL buffers.track_gains = off; $state; COMMIT"),
	$untouched, 'settings and the side are as before, also after an error on the stock code');
is( $session->sql(
		'BEGIN; INSERT INTO item VALUES (0, 0);' . compare('SELECT 1 / count(*) FROM item WHERE id = 0')
		  . '; DELETE FROM item WHERE id = 0; COMMIT'),
	't', "it sees its transaction's rows, and that can go on writing");

$session->start(compare('TABLE item', 10000));
$session->await('it runs', sub { $node->safe_psql('postgres', "SELECT count(*) FROM pg_locks WHERE relation = 'item'::regclass") });
$node->safe_psql('postgres', "SELECT pg_cancel_backend($session->{pid})");
like($session->finish, qr/ERROR:  57014: /, 'it can be cancelled');
is($session->sql('SELECT pinned FROM buffers.summary'), 0, '... and leaves no pin');

$session->sql(
	q{GRANT SELECT ON item TO anyone;
	  ALTER TABLE item ENABLE ROW LEVEL SECURITY;
	  CREATE POLICY upper ON item USING (id > 1);
	  SET ROLE anyone});
is($session->sql(compare('SELECT 1 / (id - 1) FROM item')), 't', 'any role can call it, under row security');
like($session->run(compare('TABLE pg_authid')), qr/ERROR:  42501: /, '... and with its own privileges');
$session->sql('RESET ROLE; SET buffers.lookups = off');
like($session->run(compare('TABLE item')), qr/ERROR:  55000: .*buffers.lookups is off/, 'it does not serve against a setting');

$session->sql('RESET buffers.lookups; SET compute_query_id = on; SELECT buffers.reset_stats()');
$session->sql(compare('SELECT sum(n) FROM item'));
is($session->sql('SELECT max(calls), sum(samples), sum(stock_calls) FROM buffers.gains'),
	'1|0|0', 'its executions are not in buffers.gains');

my $reader = session(start_standby($node, 'standby'));

is($reader->sql(compare('SELECT pause(1, 30)', 1, 'stock_ms >= 30')), 't', 'it runs on a standby');

done_testing;
