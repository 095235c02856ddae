# A large run of cold keys leaves the hot pages in the pool, and a new hot set still gets in.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Test::More;

my $node = start_lookup_node('main', 'buffers.size' => '2MB', shared_buffers => '48MB');
my $session = LookupTest->new($node);
my $cold_rows = 60_000;

# 22 rows to a page: "cold" is ten times the pool, its index six times, and the others half of it.
for ([ hot => 1800 ], [ next_hot => 1800 ], [ cold => $cold_rows ])
{
	my ($table, $rows) = @$_;

	$session->sql(
		"CREATE TABLE $table WITH (fillfactor = 10)
			AS SELECT g AS id, 1 AS n FROM generate_series(1, $rows) g;
		ALTER TABLE $table ADD PRIMARY KEY (id) WITH (fillfactor = 10);
		VACUUM ANALYZE $table"
	);
}
$session->sql(
	q{CREATE FUNCTION cold_row(int) RETURNS int LANGUAGE plpgsql
	AS 'BEGIN RETURN (SELECT n FROM cold WHERE id = $1); END'}
);

sub join_into
{
	return "SELECT sum(n) FROM generate_series(1, 1800) g JOIN $_[0] ON id = 1 + g * 701 % 1800";
}

# The share of a table's heap pages that have a copy.
sub cached
{
	return $session->sql(
		"SELECT count(*) * 8192.0 / pg_relation_size('$_[0]')
		FROM all_pages WHERE relation = '$_[0]'::regclass"
	);
}

my %keys = (
	ascending => 'g',
	descending => "$cold_rows + 1 - g",
	random => "1 + abs(hashint4(g)) % $cold_rows"
);
for my $order (sort keys %keys)
{
	my %queries = (
		'one query' =>
		  "SELECT sum(n) FROM generate_series(1, $cold_rows) g JOIN cold ON id = $keys{$order}",
		'a query each' =>
		  "SELECT sum(cold_row($keys{$order})) FROM generate_series(1, $cold_rows) g"
	);

	for my $how (sort keys %queries)
	{
		$session->sql('SELECT buffers.drop_all()');
		$session->prewarm('hot', 'hot_pkey');
		$session->sql(join_into('hot'));
		$session->answers("$order cold keys, $how", $queries{$how}, $cold_rows);
		cmp_ok(cached('hot'), '>=', 0.9, 'leave the hot pages in the pool');
	}
}

$session->prewarm('cold_pkey');
is($session->sql('SELECT frames - used FROM buffers.summary'), 0, 'the pool is full');

# Pages that share an admission counter are parted by chance, so the time this takes varies.
for (1 .. 100)
{
	$session->sql(join ';', (join_into('next_hot')) x 20);
	last if cached('next_hot') >= 0.9;
}
cmp_ok(cached('next_hot'), '>=', 0.9, 'pages that turn hot get in');
pool_is_sound($node);
$session->quit;

done_testing();
