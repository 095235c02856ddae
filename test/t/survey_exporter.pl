# The queries for postgres_exporter, run by it as a role that has only pg_read_all_stats.
use strict;
use warnings;

use BuffersTest;
use HTTP::Tiny;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $queries = 'examples/postgres_exporter/queries.yaml';
my $node = start_node('main', compute_query_id => 'on', enable_seqscan => 'off', enable_bitmapscan => 'off');

$node->safe_psql(
	'postgres', q{
	SET statement_timeout = '1min';
	CREATE ROLE watcher LOGIN IN ROLE pg_read_all_stats;
	CREATE TABLE place AS SELECT point(1, 1) AS at;
	CREATE INDEX "odd ""name" ON place USING gist (at);
	SELECT at FROM place WHERE at ~= point(1, 1);
	SELECT at FROM place WHERE at ~= point(1, 1);
	CREATE FUNCTION count_versions(text) RETURNS bigint AS 'buffers', 'buffers_test_count_versions' LANGUAGE C;
	SELECT count_versions('SELECT ctid FROM place WHERE at ~= point(1, 1)');
	CREATE TABLE wide WITH (fillfactor = 10) AS SELECT ''::char(500) FROM generate_series(1, 2500);
	DO $$ BEGIN
		WHILE NOT EXISTS (SELECT FROM buffers.sizing WHERE read_ratio IS NOT NULL) LOOP
			PERFORM count(*) FROM wide;
		END LOOP;
	END $$;
	SET buffers.fast_drop = off;
	CREATE TABLE brief (n int);
	DROP TABLE brief;
	CREATE TABLE measured AS SELECT 1 AS n;
	SET buffers.track_gains = on;
	DO $$ BEGIN
		WHILE NOT EXISTS (SELECT FROM buffers.gains WHERE speedup IS NOT NULL) LOOP
			PERFORM n FROM measured;
		END LOOP;
	END $$;
	SET buffers.track_gains = off;
	SELECT count(*) FROM buffers.index_stats});

# By default it listens on every interface.  Its own queries are not under test.
my $address = '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
my $log = '';
my $exporter = do
{
	local %ENV = (
		PATH => $ENV{PATH},
		DATA_SOURCE_NAME => $node->connstr('postgres') . ' user=watcher sslmode=disable');

	IPC::Run::start(
		[
			'prometheus-postgres-exporter', "--web.listen-address=$address",
			"--extend.query-path=$queries", qw(--disable-default-metrics --disable-settings-metrics
			  --no-collector.database --no-collector.bgwriter)
		],
		'>&', \$log);
};

END { local $?; $exporter->kill_kill if $exporter }

my $client = HTTP::Tiny->new(proxy => undef, http_proxy => undef, https_proxy => undef);
my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;
my $response;

until (($response = $client->get("http://$address/metrics"))->{success})
{
	die "the exporter does not answer: $log" if time > $deadline || !$exporter->pumpable;
	$exporter->pump_nb;
	sleep 0.05;
}

# Series by name and labels, less the label that names the server.
my %value = map { /^(.*) (\S+)$/ } map { s/,?server="[^"]*"//r =~ s/\{\}//r } grep { !/^#/ }
  split /\n/, $response->{content};
my $index = q{relation="\"odd \"\"name\""};

$exporter->pump_nb;
is($value{pg_exporter_last_scrape_error}, 0, 'no query fails') or diag $log;
is($value{buffers_lookups_total}, stat_of($node, 'lookups'), 'a counter');
is($value{'buffers_part_active{part="scans",why_not=""}'}, 1, 'a part that is active');
is($value{'buffers_part_active{part="gains",why_not="buffers.track_gains is off"}'}, 0, '... and one that is not');

my ($query_id, $speedup) = split /\|/,
  $node->safe_psql('postgres', 'SELECT queryid, speedup::float8 FROM buffers.gains WHERE speedup IS NOT NULL LIMIT 1')
  or die 'no statement has a speedup';

is($value{qq{buffers_statement_speedup{datname="postgres",queryid="$query_id"}}}, $speedup, "a statement's gain");
is($value{qq{buffers_relation_scans_total{datname="postgres",outcome="served",$index}}},
	2, 'the served scans of an index');
is(join(',', @value{ grep { /^buffers_relation_scans_total.*MVCC.*\Q$index/ } keys %value }),
	1, '... and the others');
is($value{'buffers_stock_drops_total{reason="buffers.fast_drop or buffers.enabled is off"}'}, 1, 'drops by reason');
is($value{'buffers_sizing_read_ratio{factor="8"}'},
	$node->safe_psql('postgres', 'SELECT read_ratio FROM buffers.sizing WHERE factor = 8'), 'the curve');
is($value{buffers_keep_allowance_pages}, 512, 'the allowance for keeping');
is( scalar(() = $response->{content} =~ /^# TYPE buffers_\w+ (?:counter|gauge)$/mg),
	scalar(() = slurp_file($queries) =~ /usage: (?:COUNTER|GAUGE)/g),
	'every metric in the file is exported');
unlike($response->{content}, qr/^# TYPE buffers_\w+ untyped/m, '... and every column has a type');

done_testing;
