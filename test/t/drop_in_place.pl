# TRUNCATE of a table whose files are new in the transaction.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use RaceTest;
use Test::More;
use TruncateTest;

my $node = start_truncate_node('primary');
my $standby = start_standby($node, 'standby', shared_preload_libraries => '');
my $session = session($node);
my $query = sub { $session->must(@_) };

my $long = q{(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 999) g)};
my $create = 'CREATE TABLE t (id serial PRIMARY KEY, v text)';
my $fill = "INSERT INTO t VALUES (1, $long); INSERT INTO t SELECT generate_series(2, 999)";

# After $setup in an open transaction, $action must count so.  Rows stored next must be
# the only ones, and reach every index.
sub empties
{
	my ($name, $setup, $action, $counts, $rows) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$session->must("DROP TABLE IF EXISTS t, p, child; BEGIN; $setup; $fill");
	my $before = drop_counts($node);
	$session->must($action);
	is(counts_since($node, $before), $counts, "$name: $counts");
	$session->must("$fill; COMMIT");
	is($session->must('SELECT count(*), max(length(v)) FROM t') . damage_in($node, 't'),
		($rows // 999) . '|31968', "$name: the table is sound");
	return;
}

my $four = '4 fast, 0 scanned';

empties('a new table', $create, 'TRUNCATE t', $four);
await_replay($node, $standby);
is($standby->safe_psql('postgres', 'SELECT count(*) FROM t') . damage_in($standby, 't'),
	999, 'also on a standby without the library');
empties('a second TRUNCATE', "$create; COMMIT; BEGIN; TRUNCATE t", 'TRUNCATE t', $four);
empties('an unlogged table', $create =~ s/TABLE/UNLOGGED TABLE/r, 'TRUNCATE t', $four);
empties('RESTART IDENTITY', $create, 'TRUNCATE t RESTART IDENTITY', $four);
empties('a loop', $create, "DO \$\$ BEGIN FOR i IN 1 .. 5 LOOP TRUNCATE t; $fill; END LOOP; TRUNCATE t; END \$\$",
	'24 fast, 0 scanned');
empties('CASCADE', "$create; CREATE TABLE child (id int UNIQUE REFERENCES t)",
	'TRUNCATE t CASCADE', '6 fast, 0 scanned');
empties(
	'a partition', "$create; CREATE TABLE p (LIKE t) PARTITION BY RANGE (id);
	ALTER TABLE p ATTACH PARTITION t DEFAULT", 'TRUNCATE p', $four);
empties('beside an old table', "CALL make('p'); COMMIT; BEGIN; $create", 'TRUNCATE t, p', $four);
empties('a later savepoint', $create, 'SAVEPOINT a; TRUNCATE t', '0 fast, 0 scanned');
empties('fast_drop off', "SET LOCAL buffers.fast_drop = off; $create",
	'TRUNCATE t', '0 fast, 4 scanned');

# A trigger that fires after the truncation must find the indexes.
$session->must(
	q{CREATE FUNCTION refill() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN INSERT INTO t VALUES (0) ON CONFLICT (id) DO NOTHING; RETURN NULL; END';
	CREATE FUNCTION disarm() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN DROP TRIGGER late ON p; RETURN NULL; END'});
my $plain = "CREATE TABLE p (); $create";
empties('an AFTER trigger on another table',
	"$plain; CREATE TRIGGER late AFTER TRUNCATE ON p EXECUTE FUNCTION refill()",
	'TRUNCATE p, t', '3 fast, 2 scanned', 1000);
empties(
	'one that fires although it has been dropped', "$plain;
	CREATE TRIGGER late AFTER TRUNCATE ON p EXECUTE FUNCTION refill();
	CREATE TRIGGER early BEFORE TRUNCATE ON p EXECUTE FUNCTION disarm()",
	'TRUNCATE p, t', '3 fast, 2 scanned', 1000);

# The same files, WAL and statistics as the server leaves, but no scan.
my %outcome;
for my $setting (qw(off on))
{
	$session->must("DROP TABLE t; BEGIN; SET LOCAL buffers.fast_drop = $setting; $create; $fill");
	my @files = split /\|/, $session->must("SELECT pg_relation_filenode('t'), pg_relation_filenode('t_pkey')");
	my @strays = map { plant_stray_buffer($node, $_, 2, $query) } qw(t t_pkey);
	my $lsn = $session->must('SELECT pg_current_wal_insert_lsn()');

	$session->must('TRUNCATE t');
	is(join(' ', map { $_->() } @strays), $setting eq 'on' ? 'left left' : 'gone gone',
		"with fast_drop $setting, a buffer that only a scan finds");
	$outcome{$setting} = [
		(map { wal_of($node, $lsn, $_) } @files),
		$session->must(
			qq{SELECT relfilenode IN ($files[0], $files[1]), relpages, reltuples, pg_relation_size(oid)
			FROM pg_class WHERE relname IN ('t', 't_pkey') ORDER BY relname; COMMIT})
	];
}
like($outcome{on}[1], qr/^TRUNCATE\|\|to 0 blocks/m, 'the truncation of an index is logged');
is_deeply($outcome{on}, $outcome{off}, 'and all is as the server does it');

is( $session->run(
		"DROP TABLE t; BEGIN; $create; TRUNCATE t; COPY t FROM stdin (FREEZE);\n1\tone\n\\.\n"
		  . "COMMIT; SELECT all_frozen FROM pg_visibility_map_summary('t')"),
	1,
	'COPY FREEZE is accepted afterwards');

# A cancel while the table lists no index.
$session->must('BEGIN; SAVEPOINT a; TRUNCATE t');
$session->stop('TRUNCATE t', 'truncate-indexes-hidden');
$node->safe_psql('postgres', "SELECT pg_cancel_backend($session->{pid})");
like($session->finish, qr/canceling statement/, 'a TRUNCATE is cancelled midway');
like($session->run("ROLLBACK TO a; INSERT INTO t VALUES (1); ROLLBACK"),
	qr/duplicate key/, 'and the old rows and index are back');

# Without WAL for new files, the commit must sync those that were truncated.
$standby->stop;
configure($node, wal_level => 'minimal', max_wal_senders => 0);
$node->restart;
$node->safe_psql('postgres', 'DROP TABLE t');
my ($before, $lsn) = (drop_counts($node), $node->lsn('insert'));
$node->safe_psql('postgres',
	"BEGIN; $create; $fill; CHECKPOINT; TRUNCATE t; INSERT INTO t VALUES (1); COMMIT");
is(counts_since($node, $before), $four, 'wal_level minimal takes the fast path');
unlike(wal_of($node, $lsn, (file_of($node, 't'))[1]), qr/FPI/, 'syncs the file instead of logging it');
$node->stop('immediate');
$node->start;
is($node->safe_psql('postgres', 'SELECT count(*) FROM t') . damage_in($node, 't'), 1, 'and survives a crash');

done_testing();
