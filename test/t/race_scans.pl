# Each shape of scan against splits and deletions of the leaves around it.
use strict;
use warnings;

use List::Util qw(any);
use ScanRace;
use ScanShapes;
use Test::More;

start_scan_races();

# Seven leaves.  A scan is held when it has read the fourth.
my $per_leaf = 366;
my $last_key = 7 * $per_leaf;
my $rows = "SELECT n, n FROM generate_series(1, $last_key) AS n";

sub first_key { return ($_[0] - 1) * $per_leaf + 1; }

# The new entries' rows are not visible to the scan.
sub split_leaf
{
	my ($leaf, $entries) = @_;

	return index_grows_by("SELECT @{[ first_key($leaf) ]} + 20 + n % 300, 0 FROM generate_series(1, $entries) AS n");
}

# The root is block 3.  Deleted pages must not be reused while the reader's snapshot lives.
sub delete_leaves
{
	my $blocks = join ',', map { $_ < 3 ? $_ : $_ + 1 } @_;

	return "$vacuum; $vacuum; INSERT INTO t SELECT 9999, generate_series(1, 800);
		SELECT bool_and(type = 'd') AS deleted
		FROM unnest(ARRAY[$blocks]) AS block, bt_page_stats('t_k', block)";
}

# The race's rows, its change, and the keys that are left.  A split is [leaf, entries].
sub upheaval
{
	my (%what) = @_;
	my @deleted = @{ $what{delete} // [] };
	my @dead = map { [ first_key($_) - 9, first_key($_ + 1) + 9 ] } @deleted;
	my $deletion = @deleted ? delete_leaves(@deleted) : 'SELECT true AS deleted';

	return (
		rows => $rows,
		dead => join(' OR ', 'false', map { "v BETWEEN $_->[0] AND $_->[1]" } @dead),
		change => $what{split} ? "$deletion \\gset\n@{[ split_leaf(@{ $what{split} }) ]} AND :'deleted'" : $deletion,
		keys => [ grep { my $key = $_; !any { $key >= $_->[0] && $key <= $_->[1] } @dead } 1 .. $last_key ]
	);
}

# Each takes the direction of the scan.
my %upheavals = (
	'its leaf splits' => sub { split => [ 4, 200 ] },
	'the next leaf splits' => sub { split => [ 4 + $_[0], 200 ] },
	'the next leaf splits many times' => sub { split => [ 4 + $_[0], 2500 ] },
	'the next leaves are deleted' => sub { delete => [ 4 + $_[0], 4 + 2 * $_[0] ] },
	'its leaf is deleted' => sub { delete => [4] },
	'its leaf and both neighbours are deleted' => sub { delete => [ 3, 4, 5 ] },
	'its leaf is deleted and the next splits' => sub { delete => [4], split => [ 4 + $_[0], 2500 ] },
	'all leaves to the left are deleted' => sub { delete => [ 1, 2, 3 ] }
);

sub point_for
{
	my ($shape) = @_;

	return 'leaf-read:' . int(3.5 * $per_leaf) if $shape->{name} =~ /nested loop/;
	return 'descent-child-chosen:5' if $shape->{name} =~ /list/;
	return $shape->{order} < 0 ? 'leaf-step-left:4' : 'leaf-step-right:4';
}

# The ways take turns.  Stepping left is the hardest, and gets more of them.  A list is
# made by a subquery, which keeps it out of a worker.
my $turn = 0;
for my $name (sort keys %upheavals)
{
	for my $shape (grep { !$_->{own_scan} } scan_shapes(1, $last_key))
	{
		my %race = upheaval($upheavals{$name}->($shape->{order} || 1));
		my @keys = $shape->{order} < 0 ? reverse @{ $race{keys} } : @{ $race{keys} };
		my @ways = (@ScanRace::ways, $shape->{name} =~ /list/ ? () : @ScanRace::worker_ways);

		race "$shape->{name}: $name", %race,
		  setup => $shape->{setup},
		  query => "SELECT array_agg(k) = '{@{[ join ',', @keys ]}}', count(*) FROM ($shape->{sql}) _",
		  point => point_for($shape),
		  answer => 't|' . @keys,
		  ways => [ map { $ways[ $turn++ % @ways ] } 1 .. ($shape->{name} eq 'Index Scan Backward of a range' ? 3 : 1) ];
	}
}

race 'the last leaf splits before a backward scan gets there',
  rows => $rows,
  query => 'SELECT k FROM t ORDER BY k DESC LIMIT 1',
  point => 'descent-child-chosen',
  change => split_leaf(7, 2500),
  answer => $last_key;

race 'the first leaves are deleted before a scan gets there',
  upheaval(delete => [ 1, 2 ]),
  query => 'SELECT k FROM t ORDER BY k LIMIT 1',
  point => 'descent-child-chosen',
  answer => first_key(3) + 10;

race "the leaf of a backward scan's bound splits, and the bound moves right",
  rows => $rows,
  query => 'SELECT v FROM t WHERE k < 1450 ORDER BY k DESC LIMIT 1',
  point => 'descent-child-chosen',
  change => split_leaf(4, 2500),
  answer => 1449;

# A cursor stands on key 1280, in the fourth leaf, and then turns round.
for my $direction (1, -1)
{
	for my $what ([ split => [ 4, 2500 ] ], [ split => [ 4 - $direction, 2500 ] ], [ delete => [ 4 - $direction ] ])
	{
		my %race = upheaval(@$what);
		my @keys = $direction > 0 ? @{ $race{keys} } : reverse @{ $race{keys} };
		my ($place) = grep { $keys[$_] == 1280 } 0 .. $#keys;

		race "a cursor in direction $direction turns after the $what->[0] of leaf $what->[1][0]", %race,
		  first => "BEGIN; DECLARE c SCROLL CURSOR FOR SELECT v FROM t ORDER BY k @{[ $direction > 0 ? '' : 'DESC' ]};
			MOVE @{[ $place + 1 ]} c",
		  query => 'FETCH BACKWARD ALL c; COMMIT',
		  answer => join("\n", reverse @keys[ 0 .. $place - 1 ]),
		  ways => [ @ScanRace::ways[ $turn++ % 3, 3 + $turn % 3 ] ];
	}
}

race 'a merge join goes back to a mark whose leaf has split',
  rows => 'SELECT n / 1000, n FROM generate_series(1, 2999) AS n',
  setup => only_plan(qw(indexscan mergejoin)),
  first => 'BEGIN; DECLARE c NO SCROLL CURSOR FOR
	SELECT v FROM (SELECT unnest(ARRAY[1, 1]) AS g ORDER BY 1) _ LEFT JOIN t ON k = g; MOVE 900 c',
  change => index_grows_by('SELECT n % 2, 0 FROM generate_series(1, 3000) AS n'),
  query => 'FETCH ALL c; COMMIT',
  no_copies => 1,
  answer => join "\n", 1900 .. 1999, 1000 .. 1999;

done_testing;
