# What buffers.scans and buffers.index_stats count, when others see it, and what leaves them.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node(
	'main',
	'buffers.max_index_stats' => 180,
	jit => 'off',
	enable_seqscan => 'off',
	enable_bitmapscan => 'off');
my ($main, $other) = map { session($node) } 1 .. 2;

sub create_table
{
	return "CREATE TABLE $_[0] (id int PRIMARY KEY, n int); INSERT INTO $_[0] VALUES (1, 1), (2, 2)";
}

sub lookup { return "SELECT n FROM $_[0] WHERE id = 1" }

sub rows_of
{
	my ($table, $columns) = @_;

	return "SELECT $columns FROM buffers.index_stats
			WHERE index_oid = '${table}_pkey'::regclass ORDER BY reason";
}

$main->must(create_table('item') . '; VACUUM item; CREATE DATABASE elsewhere');
$node->safe_psql('elsewhere', 'CREATE EXTENSION buffers');

my $lookup = lookup('item');
my $scans = rows_of('item', 'scans');

$main->must("$lookup;" x 50);
is($main->must(rows_of('item', 'relation, reason, scans')), 'item_pkey||50', 'a session sees its own scans at once');
is( $main->must(rows_of('item', 'misses BETWEEN 1 AND 10, copy_hits + located_hits + misses')),
	't|100', 'each visit of a served scan to a leaf or a table page is counted once');
is( $main->must(
		q{SELECT hits > 0 AND (lookups, hits, misses, reads) = (
			  SELECT sum(scans), sum(hits), sum(misses), sum(reads) FROM buffers.scans)
		  FROM buffers.stats}),
	't',
	'buffers.stats means the same by each word');
is( $node->safe_psql(
		'elsewhere', q{
		SELECT DISTINCT datname, relation FROM buffers.index_stats JOIN pg_database ON oid = database
		WHERE index_oid >= 16384}),
	'postgres|',
	'another database sees the rows, but no name');

$other->must("$lookup;" x 5);
$main->must('SELECT buffers.reset_stats()');
is($main->must($scans), '', 'reset_stats() clears the rows');
is($other->must("$lookup; $scans"), "1\n1", '... and what other sessions had yet to add');

# Waits for the number of scans that another session sees.
sub eventually
{
	my ($expected, $name, $meanwhile) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	$meanwhile->() until $main->must($scans) eq $expected || time > $deadline;
	return is($main->must($scans), $expected, $name);
}

$other->must("$lookup;" x 3);
eventually(4, "a session's counts arrive while it is busy with other things",
	sub { $other->must('SELECT pg_sleep(0.05)') });
$other->must("$lookup;" x 3);
$other->quit;
eventually(7, '... and when it ends', sub { $main->must('SELECT pg_sleep(0.01)') });

$other = session($node);
$other->start("DO \$\$ BEGIN LOOP PERFORM n FROM item WHERE id = 1; END LOOP; END \$\$");
$other->await('its counts show', sub { $main->must($scans) > 100 });
$main->must("SELECT pg_cancel_backend($other->{pid})");
like($other->finish, qr/canceling/, '... and in the midst of a statement');

my $force_parallel =
  $main->must("SELECT name FROM pg_settings WHERE name ~ '^(force_parallel_mode|debug_parallel_query)'");

$main->must("SELECT buffers.reset_stats(); SET $force_parallel = on");
like($main->must("EXPLAIN ANALYZE $lookup"), qr/Workers Launched: 1/, 'a worker runs a scan');
is($main->must("$scans; RESET $force_parallel"), 1, '... and it is counted');

# Only a session of the index's database can hide its row, so another shows what is stored.
sub is_stored
{
	my ($server, $index) = @_;

	return $server->safe_psql('elsewhere',
		"SELECT count(*) FROM buffers.index_stats WHERE index_oid = $index");
}

sub scanned_table
{
	my ($session, $table) = @_;

	$session->must(create_table($table) . ';' . lookup($table));
	return $session->must(rows_of($table, 'index_oid'));
}

my $index = scanned_table($main, 'doomed');

is( $main->must(
		"BEGIN; DROP TABLE doomed; SELECT count(*) FROM buffers.index_stats WHERE index_oid = $index; ROLLBACK"),
	0,
	'a transaction does not see an index that it has dropped');
$main->must('REINDEX TABLE doomed');
is(is_stored($node, $index), 1, 'a rollback brings its row back, and REINDEX keeps it');
$main->must(lookup('doomed') . '; DROP TABLE doomed');
$main->must($scans);
is(is_stored($node, $index), 0, 'after a drop, the next reader removes it');

# With pg_index and pg_class locked, a commit that read either would fail.
scanned_table($main, 'last');
$main->must("BEGIN; SET LOCAL lock_timeout = '10ms'; INSERT INTO item VALUES (3, 3); $scans");
$other->must('DROP TABLE last');
$main->must("$lookup; $scans");
$other->must('BEGIN; LOCK pg_index, pg_class');
is($main->must('COMMIT'), '', 'a commit reads no catalog, even after its session met a dropped index');
$other->must('COMMIT');

$other->must('BEGIN');
$index = scanned_table($other, 'unborn');
$main->must($scans);
is(is_stored($node, $index), 1, "another session's uncommitted index is not taken for dropped");
$other->must('ROLLBACK');
$main->must($scans);
is(is_stored($node, $index), 0, '... until it is rolled back');

$main->must('CREATE DATABASE brief');
$node->safe_psql('brief', create_table('t') . ';' . lookup('t'));

my $in_brief = 'SELECT count(*) > 0 FROM buffers.index_stats WHERE database = '
  . $main->must("SELECT oid FROM pg_database WHERE datname = 'brief'");

$node->poll_query_until('postgres', $in_brief) or die 'no row of the database';
is($main->must("DROP DATABASE brief; $in_brief"), 'f', "a dropped database's rows go");

$index = scanned_table($main, 'replayed');

my $standby = start_standby($node, 'standby');
my $reader = session($standby);

is($reader->must(lookup('replayed') . ';' . rows_of('replayed', 'scans')), "1\n1", 'a standby counts its own scans');
$main->must('DROP TABLE replayed');
$node->wait_for_catchup($standby);
$reader->must($scans);
is(is_stored($standby, $index), 0, '... and forgets an index whose drop it has replayed');
$standby->stop;

$main->must(
	q{CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
	  CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10);
	  CREATE TABLE high PARTITION OF parted FOR VALUES FROM (10) TO (30) PARTITION BY RANGE (id);
	  CREATE TABLE highest PARTITION OF high DEFAULT;
	  INSERT INTO parted VALUES (1, 1), (11, 1);
	  SELECT buffers.reset_stats();
	  SELECT n FROM parted WHERE id > 0;
	  SELECT relname FROM pg_class WHERE oid = 1259});
is($main->must('SELECT relation, kind, reason, scans FROM buffers.scans'),
	'parted_pkey|index||2', 'buffers.scans adds up partitions, and leaves out the catalogs');
is($node->safe_psql('elsewhere', 'TABLE buffers.scans'), '', '... and other databases');
$main->must(
	q{DROP TABLE parted;
	  CREATE TABLE place AS SELECT point(n, n) AS at FROM generate_series(1, 10) n;
	  CREATE INDEX ON place USING gist (at);
	  SELECT at FROM place WHERE at <@ box '(0,0),(2,2)';
	  CREATE FUNCTION count_versions(text) RETURNS bigint AS 'buffers', 'buffers_test_count_versions' LANGUAGE C;
	  SELECT count_versions('SELECT ctid FROM place WHERE at ~= point(1, 1)');
	  SET enable_seqscan = on;
	  SELECT at FROM place;
	  RESET enable_seqscan});
is( $main->must('SELECT relation, kind, reason ~ $$MVCC$$, scans, hits + misses > 0 FROM buffers.scans ORDER BY 1, 3'),
	"place|table||1|t\nplace_at_idx|index|t|1|f\nplace_at_idx|index||1|t",
	'each outcome has its row, and sequential scans count for the table');
is($main->must("SELECT count(*) FROM buffers.index_stats WHERE relation = 'place'::regclass"),
	0, '... which index_stats leaves out');
$main->must('DROP TABLE place');

# More indexes than there are rows.
my $stored = 'SELECT count(*) FROM buffers.index_stats WHERE index_oid >= 16384';

$main->must(
	q{CREATE TABLE wide (id int PRIMARY KEY); INSERT INTO wide VALUES (1);
	  DO $$ BEGIN FOR n IN 1..200 LOOP
		EXECUTE format('CREATE TABLE part%s (PRIMARY KEY (id)) INHERITS (wide)', n);
	  END LOOP; END $$;
	  SELECT buffers.reset_stats();
	  SELECT * FROM wide WHERE id = 1;
	  SET buffers.lookups = off});    # or the view's own scan of a catalog is counted
is( $main->must(
		q{SELECT count(*), sum(scans), min(reason) FILTER (WHERE database IS NULL AND relation IS NULL)
		  FROM buffers.index_stats}),
	'181|201|no room under buffers.max_index_stats',
	'scans that find no room add up in one row');
$main->must("RESET buffers.lookups; $lookup");
is($main->must($scans), 1, 'a row that is in use takes the place of one that is not');
$main->must('SET client_min_messages = warning; DROP TABLE wide CASCADE');
is($main->must($stored), 1, 'a drop of 200 indexes removes them all');

done_testing;
