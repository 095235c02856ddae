# pgvector's indexes are another extension's, and order their rows by distance.  Their scans are left
# to the server, beside served ones.  scripts/test installs it into the servers from conda-forge.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Test::More;

my $node = start_lookup_node('main', enable_sort => 'off');

plan skip_all => 'needs pgvector'
  unless $node->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'});

my $session = LookupTest->new($node);

$session->sql(
	q{CREATE EXTENSION vector;
	CREATE FUNCTION place(n int) RETURNS vector IMMUTABLE
		RETURN ARRAY(SELECT hashint4(n * 8 + axis) % 100 FROM generate_series(0, 7) axis)::vector});

for my $method (qw(hnsw ivfflat))
{
	$session->sql(
		"CREATE TABLE t AS SELECT g AS k, g % 10 AS shelf, CASE WHEN g % 97 > 0 THEN place(g % 1400) END::vector(8) AS spot
			FROM generate_series(1, 1500) g;
		CREATE INDEX t_k ON t USING $method (spot vector_l2_ops); VACUUM ANALYZE t");

	# Such an index is built at random, and only the rows at that very place are sure to be found.
	$session->not_served("a search of $method",
		'SELECT k, spot <-> place(5) FROM t WHERE shelf = 5 ORDER BY spot <-> place(5) LIMIT 10',
		plan => qr/Index Scan using t_k/);

	my $join = $session->compare(
		'SELECT a.k, b.k FROM t a, LATERAL (SELECT k FROM t ORDER BY spot <-> a.spot LIMIT 3) b WHERE a.k < 30');

	is_deeply(
		[ $join->{difference}, $join->{lookups}, $join->{refused} ],
		[ '', 3, 3 ],
		'a served scan feeds such searches');
	$session->sql('DROP TABLE t');
}
$session->quit;

done_testing();
