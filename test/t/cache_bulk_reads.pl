# buffers.bulk_reads: each kind of scan leaves other pages in shared_buffers, and would not without it.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Test::More;

# 1,024 buffers, and rings of 32.  One row to a page: "day" is over half the cache, "job" four times it.
my $node = start_lookup_node('main', shared_buffers => '8MB', compute_query_id => 'on');
my $day = LookupTest->new($node);
my $job = LookupTest->new($node);

$day->sql(
	q{CREATE EXTENSION pg_buffercache;
	CREATE ROLE nightly LOGIN IN ROLE pg_read_all_data;
	ALTER ROLE nightly SET buffers.bulk_reads = on;
	CREATE TABLE day WITH (fillfactor = 10) AS SELECT id, ''::char(500) AS filler FROM generate_series(1, 600) id;
	CREATE TABLE job WITH (fillfactor = 10) AS
		SELECT id, ''::char(500) AS filler FROM generate_series(0, 4095) id ORDER BY hashint4(id);
	CREATE TABLE keys AS SELECT id FROM generate_series(1, 90000) id;
	CREATE INDEX ON day (id);
	CREATE INDEX ON job (id);
	CREATE INDEX ON keys (id) WITH (fillfactor = 10);
	CREATE PROCEDURE each_of(count int, query text) LANGUAGE plpgsql AS
		'BEGIN FOR n IN 0..count - 1 LOOP EXECUTE query USING n; COMMIT; END LOOP; END'});
$day->sql("CREATE TABLE part$_ WITH (fillfactor = 10) AS SELECT * FROM job LIMIT 200") for 0 .. 11;
$day->sql('VACUUM (FREEZE, ANALYZE); CHECKPOINT');

my $days_work = 'SELECT count(filler) FROM day WHERE id > 0';
my $range = 'id BETWEEN $1 * 64 AND $1 * 64 + 63';
my $parallel = 'SET max_parallel_workers_per_gather = 2; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
	SET min_parallel_index_scan_size = 0; SET min_parallel_table_scan_size = 0;
	SET parallel_leader_participation = off; SET random_page_cost = 0; SET seq_page_cost = 0';

# displaced($setting, $setup, $sql): how many pages the day's work reads again after that job.
sub displaced
{
	my ($setting, $setup, $sql) = @_;

	$day->sql("$days_work;" x 3);
	$job->sql("RESET ALL; SET buffers.bulk_reads = $setting; $setup");
	my $rows = $job->sql($sql);
	my $before = stat_of($node, 'reads');
	$day->sql($days_work);
	return (stat_of($node, 'reads') - $before, $rows);
}

sub statements { return "CALL each_of($_[0], '$_[1]')" }

my $by_index = statements(64, "SELECT count(filler) FROM job WHERE $range");

for (
	[ 'index scans', '', $by_index ],
	[ 'bitmap scans', 'SET enable_bitmapscan = on; SET enable_indexscan = off', $by_index ],
	[ "an index-only scan's leaves", '', 'SELECT count(*) FROM keys WHERE id > 0;' x 2 ],
	[ 'sequential scans too small for a ring', '', join '', map { "SELECT count(*) FROM part$_;" } (0 .. 11) x 2 ],
	[ 'large sequential scans, each with a new ring', 'SET enable_seqscan = on; SET enable_indexonlyscan = off',
		statements(150, 'SELECT count(*) FROM (SELECT FROM job LIMIT 64) s') ],
	[ 'parallel workers', $parallel, 'SELECT count(filler) FROM job WHERE id >= 0' ],
	[ 'statements that are measured', 'SET buffers.track_gains = on', 'SELECT count(filler) FROM job WHERE id >= 0;' x 12 ])
{
	my ($name, @work) = @$_;
	my ($without, $expected) = displaced('off', @work);
	my ($with, $rows) = displaced('on', @work);

	cmp_ok($without, '>', 400, "$name: the day's pages are displaced");
	cmp_ok($with, '<', 60, '... but not under the setting');
	is($rows, $expected, '... which gives the same rows');
}
like($job->sql("$parallel; EXPLAIN (ANALYZE) SELECT count(filler) FROM job WHERE id >= 0"),
	qr/Workers Launched: 2.*Parallel Index Scan/s, 'those workers did the scan');

sub usage_of
{
	return $day->sql(
		"SELECT count(*), max(usagecount) FROM pg_buffercache
		WHERE relfilenode = pg_relation_filenode('$_[0]') AND relforknumber = 0");
}

sub restart
{
	$_->quit for $day, $job;
	$node->restart;
	($day, $job) = map { LookupTest->new($node) } 1 .. 2;
	$job->sql('SET buffers.bulk_reads = on');
	return;
}

restart();
$node->safe_psql('postgres', $by_index, extra_params => ['--username=nightly']);
is(usage_of('job'), '32|1', "a role's 64 statements fill one ring");

$day->sql($days_work);
cmp_ok($job->measure("$days_work;" x 3)->{located_hits}, '>', 1500, "the job finds the day's pages");
is(usage_of('day'), '600|1', '... and does not make them look hot');
$job->sql(statements(1000, 'SELECT filler FROM day WHERE id = 1'));
is($day->sql('SELECT count(*) FROM all_pages'), 0, '... nor copy them');

# Each descent reads a leaf.  There are three levels above those.
my $before = stat_of($node, 'reads');
$job->sql('SELECT count(*) FROM generate_series(1, 2000) n JOIN keys ON id = 1 + abs(hashint4(n)) % 90000');
cmp_ok(stat_of($node, 'reads') - $before, '<', 2100, "a B-tree's inner pages stay");

# The inner scan goes round its ring while the outer one has a page pinned.
restart();
$job->sql(
	'SELECT max((SELECT max(filler) FROM job WHERE id BETWEEN 1000 + o.id * 9 AND 1070 + o.id * 9)), max(filler)
	FROM job o WHERE id < 300');
is(usage_of('job'), '64|1', 'a nested loop fills two rings');

restart();
$job->sql('SET buffers.test_slow_reads = on; SELECT count(filler) FROM job WHERE id < 1000');
cmp_ok(stat_of($node, 'advised'), '>', 800, 'read-ahead works');

restart();
like($job->run('SELECT count(1 / (id - 900)) FROM job WHERE id < 1000 AND filler IS NOT NULL'), qr/division by zero/, 'a scan fails');
$job->sql($by_index);
is(usage_of('job'), '32|1', '... and the next has the same ring');
is($job->sql('CREATE TEMP TABLE own AS TABLE job; CREATE INDEX ON own (id); SELECT count(filler) FROM own WHERE id >= 0'),
	4096, 'a temporary table needs none');

$_->quit for $day, $job;
done_testing;
