# A scan may read ahead, but damage that the stock scan would not have met raises no error and
# no warning, and damage that it would have met is reported at the same row.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main', 'buffers.test_slow_reads' => 'on');
my $session = LookupTest->new($node);

# Keys 1 to 7,320 fill 20 leaves and 33 table pages, in order.  The root is block 3.
my ($per_leaf, $per_page) = (366, 226);
my $last_key = 20 * $per_leaf;

sub leaf_block { return $_[0] < 3 ? $_[0] : $_[0] + 1; }

sub overwrite
{
	my ($block, $bytes) = @_;

	return sub {
		seek $_[0], 8192 * $block, 0 or die "cannot seek: $!";
		print { $_[0] } $bytes;
	};
}

# Each is [relation, what to do to its file, the last key before the damage, the first after it].
my ($zeroes, $noise) = ("\0" x 8192, "\xff" x 8192);
my %damages = (
	'a zeroed leaf' => [ t_k => overwrite(leaf_block(10), $zeroes), 9 * $per_leaf, 10 * $per_leaf + 1 ],
	'an unreadable leaf' => [ t_k => overwrite(leaf_block(10), $noise), 9 * $per_leaf, 10 * $per_leaf + 1 ],
	'a short index' => [ t_k => sub { truncate $_[0], 8192 * leaf_block(10) }, 9 * $per_leaf ],
	'a zeroed table page' => [ t => overwrite(15, $zeroes), 15 * $per_page, 16 * $per_page + 1 ],
	'an unreadable table page' => [ t => overwrite(15, $noise), 15 * $per_page, 16 * $per_page + 1 ],
	'a short table' => [ t => sub { truncate $_[0], 8192 * 15 }, 15 * $per_page ]
);

sub queries_near
{
	my ($before, $after) = @_;
	my @queries;

	for my $rows (1, 2, 40, 1000)
	{
		push @queries, [ "k > $before - $rows ORDER BY k", $rows ];
		push @queries, [ "k < $after + $rows ORDER BY k DESC", $rows ] if $after;
	}
	push @queries, [ "k IN ($before - 1, $before, $before + 9) ORDER BY k", 2 ];
	return (
		(
			map {
				my ($rest, $rows) = @$_;
				my $cursor = "DECLARE c NO SCROLL CURSOR FOR SELECT k FROM t WHERE $rest;
					MOVE @{[ $rows - 1 ]} c; FETCH c";

				"SELECT sum(k) FROM (SELECT k FROM t WHERE $rest LIMIT $rows) _", $cursor, "$cursor; FETCH c"
			} @queries
		),
		"SELECT count(k) FROM t WHERE k <= $before - 1",
		"SELECT count(k) FROM t WHERE k <= $last_key",
		"SELECT count(k) FROM (SELECT k FROM generate_series($before - 9, $last_key) g JOIN t ON k = g LIMIT 9) _"
	);
}

sub outcome
{
	my ($lookups, $sql) = @_;

	return join "\n", $session->attempt("BEGIN; SET LOCAL buffers.lookups = $lookups; $sql; ROLLBACK");
}

for my $name (sort keys %damages)
{
	my ($relation, $damage, @keys) = @{ $damages{$name} };

	$session->sql(
		"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT g AS k, g AS v FROM generate_series(1, $last_key) g;
		CREATE INDEX t_k ON t (k); VACUUM ANALYZE t"
	);

	# The planner would probe the ends of the index.
	$session->sql(q{DELETE FROM pg_statistic WHERE starelid = 't'::regclass});
	my $path = $node->data_dir . '/' . $session->sql("SELECT pg_relation_filepath('$relation')");

	$session->quit;
	$node->stop;
	open my $file, '+<:raw', $path or die "cannot open $path: $!";
	$damage->($file) or die "cannot damage $path: $!";
	close $file or die "cannot write $path: $!";
	$node->start;
	$session = LookupTest->new($node);

	for my $scan (qw(indexscan indexonlyscan bitmapscan seqscan))
	{
		next if $scan eq 'seqscan' && $relation ne 't';

		# The scans that cannot give that order return rows as they come to them.
		my @queries = map { $scan =~ /^index/ ? $_ : s/ORDER BY k( DESC)?//r } queries_near(@keys);
		my (@served, @stock);

		$session->sql(only_plan($scan));
		my $moved = $session->counted(sub { @served = map { "$_\n" . outcome('on', $_) } @queries });

		@stock = map { "$_\n" . outcome('off', $_) } @queries;

		# A read stream reports damage to any page that it reads together with the one wanted, so
		# a served scan may get further.
		my $streams = $node->pg_version >= ({ seqscan => 17, bitmapscan => 18 }->{$scan} // 99);

		$stock[$_] = $served[$_]
		  for grep { $streams && $queries[$_] =~ /LIMIT|FETCH/ && $stock[$_] =~ /invalid page/ } 0 .. $#stock;
		die "the stock $scan never survives $name" unless grep { !/ERROR/ } @stock;
		is_deeply([ @served, $moved->{lookups} > 0 ], [ @stock, 1 ], "$name, by $scan");
	}
}
is($session->pinned, 0, 'the errors left no pin');
$session->quit;

done_testing();
