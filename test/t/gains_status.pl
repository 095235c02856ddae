# buffers.status, the switch buffers.enabled, and buffers.gains beside pg_stat_statements.
use strict;
use warnings;

use BuffersTest;
use GainsTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

my $node = start_node('main', 'buffers.track_gains' => 'on', enable_seqscan => 'off', enable_bitmapscan => 'off');
my $session = session($node);

sub status_of
{
	my ($item, $columns) = @_;

	return $session->sql("SELECT $columns FROM buffers.status WHERE item = '$item' ORDER BY detail");
}

# Changes a setting for the whole server, and waits until the session has it.
sub reload_with
{
	my ($name, $value) = @_;

	$session->sql("ALTER SYSTEM SET $name = $value; SELECT pg_reload_conf()");
	$session->await('the reload', sub { $session->sql("SHOW $name") eq $value });
	return;
}

my $lookups = "DO \$\$ BEGIN FOR i IN 1..3000 LOOP PERFORM n FROM item WHERE id = 1; END LOOP; END \$\$";

$session->sql(
	q{CREATE TABLE item (id int PRIMARY KEY, n int);
	  INSERT INTO item SELECT id, 1 FROM generate_series(1, 100) id;
	  CREATE ROLE anyone;
	  GRANT SELECT ON item TO anyone});

is(status_of('version', 'detail'), $session->sql("SELECT extversion FROM pg_extension WHERE extname = 'buffers'"),
	"the library's version is the newest of the extension");
is(status_of('built for', 'detail'), 'PostgreSQL ' . $session->sql('SHOW server_version'), 'the server of the build');
is( status_of('tested with', 'detail'),
	$session->sql(
		q{SELECT format('PostgreSQL %s.%s', setting::int / 10000, setting::int % 10000)
		  FROM pg_settings WHERE name = 'buffers.tested_version'}),
	'the newest release that is tested');
is(status_of('scans', 'active, detail'), 't|', 'an active part gives no reason');
like(status_of('gains', 'active, detail'), qr/^f\|.*set compute_query_id = on/, 'one that is not says what to do');
$session->sql('SET buffers.lookups = off');
is(status_of('scans', 'active, detail'), 'f|buffers.lookups is off', "a session's own setting shows");
$session->sql('RESET buffers.lookups');

$session->sql("SELECT buffers.keep('item')");
$session->await('the relation is kept', sub { status_of('keep', 'active') eq 't' });
is(status_of('keep allowance', 'amount') . ' ' . status_of('keep allowance used', 'amount'),
	'512 1', 'the allowance, and its use');
is(status_of('keep allowance exceeded', 'amount'), '', '... which is not exceeded');
$session->sql(
	q{CREATE TABLE hundred WITH (fillfactor = 10) AS SELECT ''::char(900) FROM generate_series(1, 100);
	  SELECT buffers.keep('hundred')});
reload_with('buffers.max_keep_percent', 1);
$session->await('it is exceeded', sub { status_of('keep allowance exceeded', 'amount') ne '' });
is(status_of('keep allowance used', 'amount') . ' ' . status_of('keep allowance exceeded', 'amount'),
	'20 ' . $session->sql("SELECT (pg_relation_size('item') + pg_relation_size('hundred')) / 8192 - 20"),
	'... until it is lowered');
reload_with('buffers.max_keep_percent', 0);
is(status_of('keep allowance exceeded', 'amount'), '', 'switching it off is no alarm');
reload_with('buffers.max_keep_percent', 1);

$session->sql(
	q{SELECT buffers.reset_stats();
	  CREATE TABLE small (n int); DROP TABLE small;
	  CREATE TABLE large WITH (fillfactor = 10) AS SELECT generate_series(1, 5000) AS n; DROP TABLE large;
	  SET buffers.fast_drop = off;
	  CREATE TABLE small (n int); DROP TABLE small; CREATE TABLE small (n int); DROP TABLE small;
	  RESET buffers.fast_drop});
is(status_of('fast drops', 'amount'), 1, 'fast drops are counted');
like(status_of('drops left to the server', 'amount, detail'),
	qr/\A2\|buffers.fast_drop .*off\n1\|too large.*\z/, '... and the others, by reason');
is(counted($session, 'fast_drops', 'full_scan_drops'), '1|3', '... which buffers.stats adds up');
$session->sql('SELECT buffers.reset_stats()');
is(status_of('drops left to the server', 'amount'), '', '... until a reset');

reload_with('compute_query_id', 'on');
reload_with('buffers.enabled', 'off');
is( $session->sql('SELECT DISTINCT active, detail FROM buffers.status WHERE active IS NOT NULL'),
	'f|buffers.enabled is off', 'buffers.enabled stops every part');
like($session->run('SET buffers.enabled = on'), qr/cannot be changed now/, '... no session can set it');
$session->sql("SELECT buffers.reset_stats(); SET ROLE anyone; SET buffers.lookups = on; $lookups; RESET ROLE");
is(counted($session, 'lookups'), 0, '... and none is served, whatever it sets');
is($session->run('SELECT count(*) FROM buffers.gains') =~ s/\n.*NOTICE: +/ /sr,
	'0 statements are not being measured: buffers.enabled is off', '... or measured');
reload_with('buffers.enabled', 'on');
$session->sql($lookups);
cmp_ok(counted($session, 'lookups'), '>', 0, 'a reload starts it again');

# The README's query.  Either library may wrap the other's hooks.
my ($first_query) = slurp_file('README.md') =~ /^(SELECT [^;]*JOIN pg_stat_statements[^;]*);/m;

$session->sql('ALTER SYSTEM RESET compute_query_id; CREATE EXTENSION pg_stat_statements');
for my $libraries ('buffers,pg_stat_statements,auto_explain', 'auto_explain,pg_stat_statements,buffers')
{
	$session->quit;
	configure($node, shared_preload_libraries => $libraries, 'pg_stat_statements.save' => 'off');
	$node->restart;
	$session = session($node);

	my $calls = 0;

	$session->await(
		"the README's query shows the statement",
		sub {
			$session->sql("SELECT n FROM item WHERE id = 1;\n" x 500);
			$calls += 500;
			return $session->sql($first_query) =~ /^SELECT n FROM item/m;
		});
	is( $session->sql(
			q{SELECT g.calls, s.calls
			  FROM buffers.gains g JOIN pg_stat_statements s ON (dbid, s.queryid) = (database, g.queryid)
			  WHERE query LIKE 'SELECT n FROM item%'}),
		"$calls|$calls",
		"$libraries: the README's query joins both views, which count the same calls");
}

# This statement is slower by a millisecond on the stock code, so the sum is far from 0.
create_pause($session);
$session->await('a statement has saved 100 ms',
	sub { $session->sql('SELECT pause(0.05, 1);' x 200 . 'SELECT max(saved_ms) > 100 FROM buffers.gains') =~ /t\z/ });

my ($total, $sum) = split /\|/, status_of('time saved', 'amount, (SELECT sum(saved_ms) FROM buffers.gains)');

ok($sum > 100 && abs($total - $sum) < 1.5, "the time saved is that of the statements ($total, $sum)");
$session->sql('SELECT buffers.reset_stats()');
is(status_of('time saved', 'amount'), 0, '... until a reset');

done_testing;
