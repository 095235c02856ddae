# Random conditions and orderings for the indexes of a RandomTable.
#
# An object serves one query.  Its keys lie around one row of p, so that they often match.
package RandomConditions;

use strict;
use warnings;

use List::Util qw(max min shuffle);
use Random;

# new($table, %options):
#   alias   the table's name in the query; by default, t
#   keys    "constant" (the default), "outer" for columns of p, "subquery" for keys that are
#           computed at run time, or "parameter" for $1 and so on, whose values go to {arguments}
sub new
{
	my ($class, $table, %options) = @_;

	return bless {
		table => $table,
		alias => 't',
		keys => 'constant',
		id => 1 + int rand $RandomTable::probes,
		arguments => [],
		used => {},
		%options
	}, $class;
}

sub indexed { return $_[0]{table}->indexed($_[1], $_[0]{alias}); }
sub type_of { return $_[0]{kind}{ $_[1] eq 'own' ? 'type' : 'probe_type' }; }
sub any_side { return pick(qw(probe probe own)); }

sub operator
{
	my ($column, $operator) = @_;

	return $column->{kind}{opclass} =~ /pattern/ && $operator ne '=' ? "~$operator~" : $operator;
}

# A constant, in the form that this query's keys take.
sub pass
{
	my ($self, $constant, $type) = @_;
	my $typed = "${constant}::$type";

	return $typed if $self->{keys} eq 'constant' || one_in(4);
	return "(SELECT $typed)::$type" if $self->{keys} ne 'parameter';
	return '$' . push(@{ $self->{arguments} }, $typed) . "::$type";
}

# The literal of a key that is about $offset places after this query's row.
sub literal
{
	my ($self, $column, $side, $offset) = @_;
	my $rank = $column->{probe_by_id}[ $self->{id} ]{rank} + $offset;

	return 'NULL' if one_in(60);
	return pick(@{ $column->{probes} })->{$side} if one_in(12);
	return $column->{probes}[ max(0, min($rank, $#{ $column->{probes} })) ]{$side};
}

sub outer_key
{
	my ($column, $side) = @_;

	return $side eq 'own' ? "own$column->{number}" : $column->{name};
}

sub key
{
	my ($self, $column, $offset) = @_;
	my $side = any_side();
	my $extreme = pick(@{ $column->{kind}{extremes} });

	return 'p.' . outer_key($column, $side) if $self->{keys} eq 'outer' && !one_in(3);
	return $self->pass("'$extreme->[0]'", $extreme->[1]) if $extreme && one_in(8);
	return $self->pass($self->literal($column, $side, $offset), type_of($column, $side));
}

# With duplicates and NULLs, in no order.
sub elements
{
	my ($self, $column, $side, $count) = @_;
	my $reach = pick(1, 5, 60);

	return shuffle map {
		(one_in(12) ? 'NULL' : $self->literal($column, $side, int(rand 2 * $reach + 1) - $reach))
		  . '::' . type_of($column, $side)
	} 1 .. $count;
}

sub array
{
	my ($self, $column) = @_;
	my $side = any_side();
	my $type = type_of($column, $side) . '[]';

	return "ARRAY(SELECT @{[ outer_key($column, $side) ]} FROM p q
		WHERE q.id BETWEEN p.id AND p.id + p.id % 5 - 1)"
	  if $self->{keys} eq 'outer' && !one_in(3);
	return $self->pass('NULL', $type) if one_in(40);
	return $self->pass(
		'ARRAY[' . join(', ', $self->elements($column, $side, pick(0, 1, 2, 3, 3, 8, 8, 45))) . ']',
		$type);
}

sub bound
{
	my ($self, $column, $operator) = @_;
	my $offset = pick(0, 0, 1, 3, 10, 40, -1) * ($operator =~ /</ ? 1 : -1);
	my $key = $self->key($column, $operator eq '=' ? 0 : $offset);

	return join ' ', $key, operator($column, $operator =~ tr/<>/></r), $self->indexed($column)
	  if one_in(8);
	return join ' ', $self->indexed($column), operator($column, $operator), $key;
}

sub inequality { return pick(qw(< <= > >=)); }

# Each takes a column, and returns nothing if it does not suit that one.
my %forms = (
	'equality' => sub { $_[0]->bound($_[1], '=') },
	'one bound' => sub { $_[0]->bound($_[1], inequality()) },
	'two bounds' => sub {
		map { $_[0]->bound($_[1], $_) } pick(qw(> >=)), pick(qw(< <=));
	},
	'redundant bounds' => sub {
		map { $_[0]->bound($_[1], one_in(6) ? '=' : inequality()) } 0 .. pick(1, 2, 3);
	},
	'IS NULL' => sub { $_[0]->indexed($_[1]) . ' IS NULL' },
	'IS NOT NULL' => sub { $_[0]->indexed($_[1]) . ' IS NOT NULL' },
	'IN' => sub {
		my ($self, $column) = @_;

		$self->indexed($column) . ' IN ('
		  . join(', ', $self->elements($column, any_side(), pick(2, 3, 10))) . ')';
	},
	'= ANY' => sub {
		my ($self, $column) = @_;

		return if $column->{kind}{type} =~ /\[\]/;
		$self->indexed($column) . ' = ANY (' . $self->array($column) . ')';
	},
	'< ANY' => sub {
		my ($self, $column) = @_;

		return if $column->{kind}{type} =~ /\[\]/;
		join ' ', $self->indexed($column), operator($column, inequality()),
		  'ANY (' . $self->array($column) . ')';
	},
	'LIKE' => sub {
		my ($self, $column) = @_;
		my ($prefix) = $self->literal($column, 'own', 0) =~ /^'(\w{1,6})/a;

		return unless $column->{kind}{like} && defined $prefix;
		$self->indexed($column) . " LIKE '$prefix" . pick('%', '%', '_%', '%1', '') . q{'};
	},
	'row comparison' => sub {
		my ($self, $column) = @_;
		my @later = grep { $_->{number} > $column->{number} && !one_in(5) } $self->{table}->columns;
		my @members = ($column, one_in(8) ? reverse @later : @later);

		return if !@later || ($column->{descending} && $self->{table}{server_is_strict});
		map {
			sprintf 'ROW(%s) %s ROW(%s)', join(', ', map { $self->indexed($_) } @members), $_,
			  join(', ', map { one_in(12) ? $self->pass('NULL', $_->{kind}{type}) : $self->key($_, 0) } @members)
		} inequality(), one_in(4) ? inequality() : ();
	}
);

my @equalities = ('equality', 'equality', 'equality', 'IN', '= ANY', '= ANY', 'IS NULL');
my @all_forms = (sort(keys %forms), 'two bounds', 'LIKE', 'row comparison');

sub forms { return sort keys %forms; }

sub on_column
{
	my ($self, $column, @choices) = @_;
	my ($form, @conditions);

	@conditions = $forms{ $form = pick(@choices) }->($self, $column) until @conditions;
	$self->{used}{$form} = 1;
	return @conditions;
}

sub on_whole_index
{
	my ($self) = @_;

	return $self->{table}{partial} ? "$self->{alias}.amount % 10 <> 4" : 'true';
}

# on_key(): mostly equalities, then any condition, then some more on later columns.  Half of the
# time they are just a range of the index, which is what our own cursor takes.
sub on_key
{
	my ($self) = @_;
	my @columns = $self->{table}->columns;
	my $equal = pick(0, int rand(@columns + 1));
	my @conditions;

	if (one_in(2))
	{
		@conditions = map { $self->on_column($_, ('equality') x 3, 'IN', '= ANY') } @columns[ 0 .. $equal - 1 ];
		push @conditions, $self->on_column($columns[$equal], 'one bound', 'two bounds', @equalities, 'IS NOT NULL')
		  if $equal < @columns && ($equal == 0 || !one_in(3));
		return join ' AND ', shuffle(@conditions), $self->on_whole_index;
	}
	for my $column (@columns)
	{
		my $place = $column->{number} <=> $equal;

		next if one_in($place > 0 ? 1.5 : 12);
		push @conditions, $self->on_column($column, $place < 0 ? @equalities : @all_forms);
		push @conditions, $self->on_column($column, @all_forms) if one_in(7);
	}
	return join ' AND ', shuffle(@conditions), $self->on_whole_index;
}

# equalities($columns): a lookup by that many leading columns.
sub equalities
{
	my ($self, $columns) = @_;

	return join ' AND ', $self->on_whole_index, map {
		$self->indexed($_) . ' = ' . ($self->{keys} eq 'outer' ? "p.$_->{name}" : $self->key($_, 0))
	} ($self->{table}->columns)[ 0 .. $columns - 1 ];
}

# on_other([$method]): a condition for one of the table's other indexes, if it has any.
sub on_other
{
	my ($self, $method) = @_;

	$method //= pick(@{ $self->{table}{others} }) // return $self->on_key;

	my $number = sub {
		$self->{keys} eq 'outer' ? "p.id * 31 % $_[0]" : $self->pass(int rand $_[0], 'int');
	};
	my %conditions = (
		btree => sub { 'amount ' . pick(qw(= = < >=)) . ' ' . $number->(12) },
		hash => sub { 'bucket IN (' . join(', ', map { $number->(8) } 0 .. pick(0, 0, 1)) . ')' },
		gin => sub { 'tags ' . pick('&&', '@>') . ' ARRAY[' . $number->(5) . ', 13]' },
		gist => sub { one_in(2) ? 'span @> ' . $number->(1500) : 'span << int4range(' . $number->(900) . ', NULL)' },
		gist_covering => sub { one_in(2) ? q{address <<= '::/120'} : q{address >= '10.0.0.0'::inet + } . $number->(1500) },
		spgist_covering => sub { 'extent @> (' . $number->(1500) . ')::numeric' },
		brin => sub { 'id ' . pick(qw(= < >)) . ' ' . $number->(1500) },
		map {
			$_ => sub { one_in(6) ? 'spot IS NULL' : 'spot <@ box(point(9, 9), point(' . $number->(60) . ', 30))' }
		} qw(gist_spot spgist)
	);

	return "circle($self->{alias}.spot, $self->{alias}.amount) && circle(point(" . $number->(60) . ', 9), 5)'
	  if $method eq 'gist_circle';
	return "$self->{alias}." . $conditions{$method}->();
}

# distance($method): what that index can order by, if anything.  Many rows have the same distance.
sub distance
{
	my ($self, $method) = @_;
	my $from = 'point(' . ($self->{keys} eq 'outer' ? 'p.id' : $self->pass(int rand 70, 'int')) . ', 20)';

	return "circle(t.spot, t.amount) <-> $from" if $method eq 'gist_circle';
	return $method =~ /gist_spot|spgist/ ? "t.spot <-> $from" : undef;
}

# combined(): conditions on several indexes, for BitmapAnd and BitmapOr.
sub combined
{
	my ($self, $depth) = @_;

	$depth //= pick(0, 1, 1, 1, 2);
	return one_in(2) ? $self->on_key : $self->on_other if $depth == 0;
	return '(' . join(pick(' AND ', ' OR '), map { $self->combined($depth - 1) } 1 .. 2) . ')';
}

# order($backward[, $columns]): the index's order, or its reverse, for ORDER BY.
sub order
{
	my ($self, $backward, $columns) = @_;
	my @columns = $self->{table}->columns;

	return join ', ', map {
		my $greater = ($_->{descending} xor $backward xor $_->{kind}{opclass} =~ /reverse/);

		join ' ', $self->indexed($_), 'USING', operator($_, $greater ? '>' : '<'), 'NULLS',
		  ($_->{nulls_first} xor $backward) ? 'FIRST' : 'LAST'
	} @columns[ 0 .. ($columns // 1 + int rand @columns) - 1 ];
}

1;
