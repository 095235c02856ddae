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
my $node = start_node('main', enable_seqscan => 'off', enable_bitmapscan => 'off');

$node->safe_psql(
	'postgres', q{
	CREATE ROLE watcher LOGIN IN ROLE pg_read_all_stats;
	CREATE TABLE "odd ""name" (id int PRIMARY KEY, n int);
	INSERT INTO "odd ""name" VALUES (1, 1);
	SELECT n FROM "odd ""name" WHERE id = 1;
	SELECT n FROM "odd ""name" WHERE id = 1;
	SET default_transaction_isolation = serializable;
	SELECT n FROM "odd ""name" WHERE id = 1;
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
my $index = q{datname="postgres",index="\"odd \"\"name_pkey\""};

$exporter->pump_nb;
is($value{pg_exporter_last_scrape_error}, 0, 'no query fails') or diag $log;
is($value{buffers_pool_frames}, 2048, 'the size of the pool');
is($value{buffers_lookups_total}, stat_of($node, 'lookups'), 'a counter');
is($value{'buffers_misses_total{cause="not in shared_buffers"}'}, stat_of($node, 'reads'), 'misses by cause');
is($value{qq{buffers_index_scans_total{$index,outcome="served"}}}, 2, 'the served scans of an index');
is($value{qq{buffers_index_scans_total{$index,outcome="the transaction is serializable"}}},
	1, '... and the others');
is( scalar(() = $response->{content} =~ /^# TYPE buffers_\w+ (?:counter|gauge)$/mg),
	scalar(() = slurp_file($queries) =~ /usage: (?:COUNTER|GAUGE)/g),
	'every metric in the file is exported');
unlike($response->{content}, qr/^# TYPE buffers_\w+ untyped/m, '... and every column has a type');

done_testing;
