# Random tables and filters for bench/random, which looks for those that a served scan runs more
# slowly than the stock one.  They vary in what decides that: the table's width, NULLs and types,
# the number of conditions and their columns, the length of lists, and the share of rows that pass.
package RandomTiming;

use strict;
use warnings;

use List::Util qw(max min shuffle);
use Random;

# How each type makes a value from a number n, in the same order.
my %types = (
	int2 => 'n',
	int4 => 'n',
	int8 => 'n',
	float8 => 'n',
	numeric => 'n / 4.0',
	date => q{date '2000-01-01' + n},
	timestamptz => q{timestamptz '2000-01-01' + n * interval '1 hour'},
	uuid => q{lpad(n::text, 32, '0')},
	text => q{'key ' || lpad(n::text, 5, '0')},
	varchar => q{repeat('long ', 30) || lpad(n::text, 5, '0')},
	'char(6)' => q{lpad(n::text, 5, '0')});

my @mixes = ([qw(int4)], [qw(int2 int4 int8 date)], [qw(int4 text)], [qw(text)], ([ sort keys %types ]) x 3);

sub typed { return "($types{ $_[0]{type} })::$_[0]{type}" =~ s/\bn\b/($_[1])/gr; }

sub random_table
{
	my $width = pick(2, 6, 12, 46, 46, 200);
	my @mix = grep { $width < 200 || !/varchar/ } @{ pick(@mixes) };
	my $nulls = pick(0, 0, 2, 30, 90);

	return {
		rows => int(400_000 / ($width + 12)),
		about => "$width columns of @{[ @mix > 4 ? 'all types' : @mix ]}, $nulls% NULLs in half of them",
		columns => [
			map { { name => "c$_", type => pick(@mix), values => pick(4, 20, 1000), nulls => one_in(2) ? $nulls : 0 } }
			  1 .. $width
		]
	};
}

sub create_table
{
	my ($table) = @_;
	my @columns = map {
		"CASE WHEN random() * 100 >= $_->{nulls} THEN " . typed($_, "floor(random() * $_->{values})::int") . " END AS $_->{name}"
	} @{ $table->{columns} };

	return "CREATE TABLE t AS SELECT id, @{[ join ', ', @columns ]} FROM generate_series(1, $table->{rows}) id",
	  'CREATE INDEX ON t (id)', pick('VACUUM ANALYZE t', 'ANALYZE t');
}

# A list that has about this share of the column's values, if it is long enough, among others.
sub elements
{
	my ($column, $share, $length) = @_;
	my $present = min($length, int($share * $column->{values} + 0.5));
	my @numbers = (0 .. $present - 1, map { $column->{values} + $_ } 1 .. $length - $present);

	return @{ pick(\@numbers, [ reverse @numbers ], [ shuffle @numbers ]) };
}

# Each takes a column and the share of its values that should pass.
my %forms = (
	comparison => sub {
		my ($column, $share) = @_;
		my $operator = $share < 0.3 ? pick(qw(= <=)) : $share > 0.7 ? pick(qw(<> <=)) : '<=';

		"$column->{name} $operator " . typed($column, int($share * $column->{values}));
	},
	constants => sub {
		"$_[0]{name} IN (" . join(', ', map { typed($_[0], $_) } elements(@_, pick(2, 4, 8, 9, 16, 17, 60))) . ')';
	},
	array => sub {
		my $numbers = join ',', elements(@_, pick(1, 4, 20, 200));

		"$_[0]{name} = ANY (ARRAY(SELECT @{[ typed($_[0], 'e') ]} FROM unnest('{$numbers}'::int[]) e))";
	},
	'NULL test' => sub { "$_[0]{name} IS NOT NULL" },
	expression => sub { "id % 1000 + 0 * pg_column_size($_[0]{name}) < " . int(1000 * $_[1] + 1) });

sub random_filter
{
	my ($table) = @_;
	my $count = pick(1, 1, 2, 3, 5, 5, 12, 50);
	my $share = pick(0.01, 0.2, 0.5, 0.8, 0.95, 0.99);
	my @columns = @{ $table->{columns} };
	my @forms = $count > 5 ? 'comparison' : @{ pick(['comparison'], ['comparison'], [ sort keys %forms ], [qw(constants array)]) };

	# One condition rejects all the rows that are rejected, or each does its part.
	my $decisive = pick(1, $count, 0);

	@columns = grep { !$_->{nulls} } @columns if !one_in(4) && grep { !$_->{nulls} } @columns;
	@columns = @columns[ @{ pick([ 0 .. min(3, $#columns) ], [ max(0, $#columns - 4) .. $#columns ], [ 0 .. $#columns ]) } ];
	return join ' AND ',
	  (map { $forms{ pick(@forms) }->(pick(@columns), !$decisive ? $share**(1 / $count) : $_ == $decisive ? $share : 1) }
		  1 .. $count),
	  one_in(3) ? $forms{expression}->(pick(@columns), pick(0.1, 1, 1)) : ();
}

# The kind of scan, and a query that has one row.
sub random_query
{
	my ($table) = @_;
	my $filter = random_filter($table);
	my $output = pick('count(*)', map { "count($_->{name})" } @{ $table->{columns} }[ 0, -1, -1 ]);
	my $scan = pick(qw(seqscan seqscan seqscan indexscan bitmapscan));
	my $rows = pick(1, 10, 100);

	return $scan, "SELECT $output FROM t WHERE $filter" if $scan eq 'seqscan';
	return $scan, "SELECT $output FROM t WHERE id > 0 AND $filter" if one_in(2);
	return $scan, "SELECT sum((SELECT $output FROM t WHERE id BETWEEN g AND g + $rows - 1 AND $filter))
		FROM generate_series(1, $table->{rows} / 2, $rows + 5) g";
}

# print_script(): a psql script of as many rounds as seeds() says, for the routines of timing.sql.
sub print_script
{
	for my $seed (seeds(40))
	{
		srand $seed;
		my $table = random_table();

		print "$_;\n" for "SELECT setseed(1.0 / ($seed + 1)) \\gset\nDROP TABLE IF EXISTS t", create_table($table);
		printf "CALL try_query(%d, '%s', '%s', \$q\$%s\$q\$);\n", $seed, $table->{about}, random_query($table) for 1 .. 12;
	}
	return;
}

1;
