# Plain scans of hash, GiST and SP-GiST indexes, and B-tree scans that the index's own code
# drives: the table side is served, dead entries get marked, and a LIMIT searches no further.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main');
my $session = LookupTest->new($node);

# Each is [the index, the conditions and order].
my %scans = (
	'a hash index' => [ 'hash (bucket)', 'bucket = 3' ],
	'GiST' => [ 'gist (span)', 'span && int4range(100, 2500)' ],
	'a lossy GiST index' => [ 'gist (circle(spot, 2))', 'circle(spot, 2) && circle(point(30, 20), 15)' ],
	'SP-GiST' => [ 'spgist (spot)', 'spot <@ box(point(5, 5), point(50, 30))' ],
	'a B-tree on a later column' => [ 'btree (bucket, k)', 'k BETWEEN 100 AND 2500' ],
	'a B-tree after a range' => [ 'btree (bucket, k)', 'bucket > 1 AND k > 1000' ],
	'a row comparison' => [ 'btree (bucket, k)', '(bucket, k) > (2, 2000)' ],
	'a B-tree of numerics' => [ 'btree ((k::numeric))', 'k::numeric > 100' ]);

sub create_table
{
	my ($index) = @_;

	$session->sql(
		"DROP TABLE IF EXISTS t;
		CREATE TABLE t AS SELECT k, k % 5 AS bucket, int4range(k, k + 9) AS span, point(k % 61, k % 37) AS spot
			FROM generate_series(1, 3000) k ORDER BY hashint4(k);
		CREATE INDEX t_k ON t USING $index; VACUUM ANALYZE t; " . only_plan('indexscan'));
	return;
}

# The rows of a query, and how many entries and pages of the index it read.
sub effort
{
	my ($lookups, $sql) = @_;
	my $moved = $session->measure(
		"SELECT pg_stat_force_next_flush() \\gset
		BEGIN; SET LOCAL buffers.lookups = $lookups; $sql;
		SELECT pg_stat_get_xact_tuples_returned(oid), pg_stat_get_xact_blocks_fetched(oid)
		FROM CAST('t_k' AS regclass) oid; COMMIT");

	die "not served: $sql" if $lookups eq 'on' && !$moved->{lookups};
	return $moved->{rows};
}

for my $name (sort keys %scans)
{
	my ($index, $condition) = @{ $scans{$name} };
	my $sql = "SELECT k, spot FROM t WHERE $condition";

	create_table($index);
	$session->served($name, $sql, plan => qr/Index Scan using t_k/, lookups => 1);
	$session->served("$name, rescanned", "SELECT (SELECT count(*) FROM ($sql AND k > g + bucket LIMIT g * 9) _)
		FROM generate_series(1, 9) g", lookups => 9);

	# A generic plan keeps the planner from reading the index.
	$session->sql("SET plan_cache_mode = force_generic_plan; PREPARE q(int) AS $sql LIMIT \$1; EXECUTE q(1)");
	is(effort('on', "EXECUTE q($_)"), effort('off', "EXECUTE q($_)"), "$name, LIMIT $_ searches no further")
	  for 1, 2, 33, 400;

	$session->sql('DELETE FROM t WHERE hashint4(k + 1) % 3 = 0; DEALLOCATE q');
	my @read = map { effort($_, "SELECT count(spot) FROM ($sql) _") =~ /\n(\d+)\|/ } qw(on on off off);

	is($read[1], $read[3], "$name: a served scan marks the dead entries that the stock one would");
	cmp_ok($read[1], '<', $read[0], '... which are some') unless $index =~ /spgist/;
}

# The distance to a circle is lossy, so its rows must be put in order again.  Many are as far as another.
for my $case ([ gist => 'spot' ], [ spgist => 'spot' ], [ gist => 'circle(spot, bucket)' ])
{
	my ($method, $key) = @$case;
	my $nearest = "SELECT k, $key <-> point(g, 9) FROM t WHERE bucket <> 2 ORDER BY 2";

	create_table("$method ($key)");
	$session->served("$method ($key) in order of distance", $nearest =~ s/\bg\b/9/r,
		plan => qr/Order By/, lookups => 1, no_copies => 1);
	$session->served('... rescanned', "SELECT * FROM generate_series(1, 9) g, LATERAL ($nearest LIMIT g * 9) _",
		plan => qr/Order By/, lookups => 9, no_copies => 1);
}

# These operator classes return a range as anyrange, which is aligned otherwise than a numrange.
$session->sql(
	q{CREATE TABLE long (a inet, r numrange, who int);
	INSERT INTO long SELECT '::1', numrange(repeat('7', n)::numeric, repeat('8', n)::numeric), 42
		FROM unnest('{2, 200, 3000}'::int[]) n;
	CREATE INDEX ON long USING gist (a inet_ops, r) INCLUDE (who); VACUUM long});
$session->sql('BEGIN; ' . only_plan('indexonlyscan'));

my $long = q{SELECT who, length(r::text) FROM long WHERE a = '::1' ORDER BY 2};

like($session->sql("EXPLAIN $long"), qr/Index Only Scan/, 'long values come from a GiST index');
$session->answers_without_copies('... and are right, though the stock code of older releases errs', $long, "42|7\n42|403\n42|6003");
$session->sql('ROLLBACK');

# A bitmap of any index is served, but a plain scan only of one that is built in.
$session->sql(
	'CREATE ACCESS METHOD same_gist TYPE INDEX HANDLER gisthandler;
	CREATE OPERATOR CLASS same_ops DEFAULT FOR TYPE box USING same_gist AS OPERATOR 3 &&,
		FUNCTION 1 gist_box_consistent, FUNCTION 2 gist_box_union, FUNCTION 5 gist_box_penalty,
		FUNCTION 6 gist_box_picksplit, FUNCTION 7 gist_box_same');
create_table('same_gist (box(spot))');

my $in_box = 'SELECT k FROM t WHERE box(spot) && box(point(5, 5), point(9, 9))';

$session->not_served("a plain scan of an extension's index", $in_box);
$session->served('its bitmap', $in_box, setup => only_plan('bitmapscan'));

# Skipping, from PostgreSQL 18 on, is the index's own, and saves pages whoever reads the table.
create_table('btree (bucket, k) WITH (fillfactor = 10)');
my $skip = $session->served('a skip scan', 'SELECT spot FROM t WHERE k = 1500', lookups => 1);
like($skip->{plan}, qr/Index Searches: ([5-9]|\d\d)/, '... skips') if $node->pg_version >= 18;
$session->quit;

done_testing();
