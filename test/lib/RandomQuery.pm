# Random queries on a RandomTable, each with the settings that lead the planner to its scan.
package RandomQuery;

use strict;
use warnings;

use Exporter 'import';
use Random;
use RandomConditions;
use RandomFilter;

our @EXPORT = qw(query_shapes random_query);

sub output
{
	my ($query, $alias) = @_;
	my $keys = join ', ', map { $query->{table}->indexed($_, $alias) } $query->{table}->columns;

	$alias //= 't';
	return $keys if $query->{scan} eq 'indexonly';
	return "hashtext(ROW(@{[ join ', ', map { qq{$alias.$_} } @RandomTable::covered ]})::text)"
	  if $query->{other} =~ /covering/ && !one_in(4);
	return "$alias.spot" if $query->{other} =~ /^(gist_spot|spgist)$/ && one_in(3);
	return "$alias.id, $alias.note" if $query->{join} eq 'mergejoin';
	return pick(
		("$alias.ctid") x 3,
		"$alias.ctid, $alias.note, $keys",
		"$alias.ctid, $alias.xmin, $alias.xmax, $alias.cmin, $alias.cmax, $alias.tableoid",
		"hashtext(${alias}::text)"
	);
}

sub conditions
{
	my ($query, %options) = @_;

	return RandomConditions->new($query->{table}, %$query{qw(used arguments)}, %options);
}

# A sequential scan takes the conditions for an index too, which have every kind of key.
sub where
{
	my ($query, %options) = @_;
	my $conditions = conditions($query, keys => pick(qw(constant constant subquery)), %options);
	my $scan = $query->{scan};
	my $filter = sub { RandomFilter::filter($conditions) };

	return pick($filter, $filter, sub { $conditions->on_key }, sub { one_in(3) ? 'true' : $filter->() })->()
	  if $scan eq 'seq';
	return join ' AND ',
		$scan eq 'bitmap' ? $conditions->combined
	  : $scan ne 'other' ? $conditions->on_key
	  : $query->{nearest} && one_in(2) ? 'true'
	  : $conditions->on_other($query->{other}),
	  $scan ne 'indexonly' && one_in(4) ? $filter->() : ();
}

sub order
{
	my ($query, %options) = @_;

	return 'ORDER BY ' . conditions($query, %options)->distance($query->{other}) if $query->{nearest};
	return '' if $query->{scan} !~ /^index/ || one_in(4);
	return 'ORDER BY ' . conditions($query)->order(one_in(2));
}

sub limit { return 'LIMIT ' . pick(1, 1, 2, 7, 40, 300) . ' OFFSET ' . pick(0, 0, 0, 3, 100); }

sub scan
{
	my ($query, %options) = @_;

	return join ' ', 'SELECT', output($query), 'FROM t WHERE', where($query, %options), order($query, %options);
}

# complete($query, $sql): marks a query that a sequential scan must give the same rows for.
sub complete
{
	my ($query, $sql) = @_;

	$query->{complete} = 1;
	return $query->{witness} = $sql;
}

# Workers share the scan of t.  One worker alone does the same each time.
sub parallel
{
	my ($query) = @_;

	$query->{workers} = pick(1, 2);
	return complete($query, 'SELECT count(*), sum(hashtext(_::text)) FROM (' . scan($query) . ') _') if one_in(4);
	return complete($query, scan($query));
}

# The outer rows of a join.
sub some_probes
{
	my $first = int rand $RandomTable::probes - 8;

	return "(SELECT * FROM p WHERE id BETWEEN $first AND $first + 8 OFFSET 0) p";
}

sub fetch
{
	my $count = pick(1, 2, 3, 9, 35, 150, 420);

	return join ' ', pick(qw(FETCH FETCH FETCH MOVE)),
	  pick(
		("FORWARD $count", "BACKWARD $count") x 4,
		"ABSOLUTE $count", "ABSOLUTE -$count", "RELATIVE -$count", 'RELATIVE 0',
		qw(NEXT PRIOR FIRST LAST ALL),
		'BACKWARD ALL'
	  ),
	  'FROM c';
}

# Both sides' keys lie around the same row, and equal keys send the inner side back to its mark.
sub merge_join
{
	my ($query) = @_;
	my $table = $query->{table};
	my $id = 1 + int rand $RandomTable::probes;
	my @joined = grep { $_->{number} <= pick(0, 0, 1) } $table->columns;

	@$query{qw(scan other nearest)} = (pick(qw(index indexonly)), '', 0);
	$query->{join} = 'mergejoin';
	my ($outer, $inner) = map {
		"(SELECT * FROM t $_ WHERE "
		  . (one_in(3) ? conditions($query, alias => $_)->on_whole_index : where($query, alias => $_, id => $id))
		  . ") $_"
	} qw(t u);

	return join ' ', 'SELECT', output($query), ',', output($query, 'u'), "FROM $outer",
	  pick(qw(INNER INNER LEFT)), "JOIN $inner ON",
	  join(' AND ', map { $table->indexed($_) . ' = ' . $table->indexed($_, 'u') } @joined),
	  'ORDER BY', conditions($query)->order(one_in(2), scalar @joined), 'LIMIT 800';
}

# Each returns the statements of a query.
my %shapes = (
	'scan' => sub { complete(@_, scan(@_)) },
	'parallel' => \&parallel,
	'limit' => sub { ($_[0]{witness} = scan(@_)) . ' ' . limit() },
	'count' => sub { complete(@_, 'SELECT count(*) FROM t WHERE ' . where(@_)) },
	'min and max' => sub {
		my ($query) = @_;
		my $column = pick(grep { $_->{has_min} } $query->{table}->columns) // return scan(@_);
		my $key = $query->{table}->indexed($column);

		"SELECT min($key), max($key) FROM t WHERE " . where($query);
	},
	'error' => sub {
		join ' ', 'SELECT 1 / (id % 97 - 50) FROM t WHERE', where(@_), order(@_);
	},
	'parameters' => sub {
		my ($query) = @_;
		my $sql = scan($query, keys => 'parameter');
		my $arguments = join ', ', @{ $query->{arguments} };

		$query->{prepare} = "PREPARE q AS $sql";
		complete($query, $arguments ? "EXECUTE q($arguments)" : 'EXECUTE q');
	},
	'nested loop' => sub {
		($_[0]{witness} = join ' ', 'SELECT p.id,', output(@_), 'FROM', some_probes(), 'LEFT JOIN t ON',
			where(@_, keys => 'outer'))
		  . ' LIMIT 1500';
	},
	'lateral limit' => sub {
		join ' ', 'SELECT p.id, s FROM', some_probes(), ', LATERAL (', scan(@_, keys => 'outer'),
		  limit(), ') s';
	},
	'semi or anti join' => sub {
		complete(@_,
			join ' ', 'SELECT p.id FROM', some_probes(), 'WHERE', pick('', 'NOT'),
			'EXISTS (SELECT FROM t WHERE', where(@_, keys => 'outer'), ')');
	},
	'chain of loops' => sub {
		my ($query) = @_;
		my $table = $query->{table};
		my ($first) = $table->columns;

		@$query{qw(scan other nearest)} = (pick(qw(index indexonly bitmap)), '', 0);

		my $outer = where($query);
		my @joins = map {
			"LEFT JOIN t $_->[1] ON " . conditions($query, alias => $_->[1])->on_whole_index . ' AND '
			  . $table->indexed($first, $_->[1]) . ' = ' . $table->indexed($first, $_->[0])
		} [qw(t u)], [qw(u w)];

		join ' ', 'SELECT', join(', ', map { output($query, $_) } qw(t u w)), "FROM t $joins[0]",
		  one_in(2) ? 'AND u.id % 3 <> 0' : (), $joins[1], "WHERE $outer LIMIT 300";
	},
	'merge join' => \&merge_join,
	'scrollable cursor' => sub {
		'DECLARE c SCROLL CURSOR FOR ' . ($_[0]{witness} = scan(@_)), (map { fetch() } 1 .. 10),
		  'FETCH NEXT FROM c',    # the others may all have gone backward, and run no scan
		  'CLOSE c';
	}
);

sub query_shapes { return sort keys %shapes; }

# random_query($table, $shape): a query with
#   statements  what to run
#   setup       what to run before them
#   role        whom to run them as, if row security is to apply
#   workers     how many workers it asks for, if any
#   witness     a statement whose rows include its rows, or are the same if it is {complete}
#   used        the forms of condition that it has, and what else is special about it
sub random_query
{
	my ($table, $shape) = @_;
	my $other = pick(grep { /hash|gist/ } @{ $table->{others} });
	my $scan = pick(qw(index index indexonly bitmap seq seq), $other && $shape ne 'parallel' ? 'other' : ());
	my $query = {
		table => $table,
		shape => $shape,
		scan => $scan,
		other => $scan eq 'other' ? $other : '',
		nearest => $scan eq 'other' && scalar($other =~ /^(gist_spot|gist_circle|spgist)$/) && one_in(6),
		join => 'nestloop',
		used => {},
		arguments => []
	};
	my @statements = $shapes{$shape}->($query);
	my $workers = $query->{workers} // 0;
	my %settings = (
		enable_seqscan => $query->{scan} eq 'seq' ? 'on' : 'off',
		enable_indexscan => $query->{scan} !~ /bitmap|seq/ ? 'on' : 'off',
		enable_indexonlyscan => $query->{scan} =~ /indexonly|other/ ? 'on' : 'off',
		enable_bitmapscan => $query->{scan} eq 'bitmap' ? 'on' : 'off',
		(map { ("enable_$_" => $query->{join} eq $_ ? 'on' : 'off') } qw(nestloop mergejoin)),
		enable_memoize => pick(qw(on off off)),
		max_parallel_workers_per_gather => $workers ? 2 : 0,
		max_parallel_workers => $workers,
		parallel_leader_participation => $workers == 1 ? 'off' : 'on',
		(map { ($_ => 0) } qw(parallel_setup_cost parallel_tuple_cost)),
		(map { ("min_parallel_${_}_scan_size" => 0) } qw(table index)),

		# Dear rows favour BitmapAnd, and little memory makes bitmaps lossy.
		cpu_tuple_cost => $workers ? 10 : pick(0.01, 1),
		work_mem => pick(64, 4096),
		'buffers.test_slow_reads' => pick('on', $ENV{PG_TEST_SLOW_READS} ? 'on' : 'off'),
		effective_io_concurrency => pick(0, 1, 16)
	);

	# Row security keeps most conditions from an index, and then a join would take long.
	$query->{role} = 'clerk' if $shape !~ /merge|chain/ && one_in(7);
	$query->{used}{'row security'} = 1 if $query->{role};
	$query->{used}{'an added column'} = 1 if "@statements" =~ /\.added\d/;
	$query->{used}{'a dropped column'} = 1 unless grep { $_->{name} eq 'doomed' } $table->plain_columns;
	delete $query->{witness} if ($table->columns)[0]{kind}{unsound} && $query->{scan} ne 'seq';

	# The server's own scan loses the ctid of a row that it reorders.
	delete $query->{witness} if $query->{nearest};
	$query->{statements} = \@statements;
	$query->{setup} = join '; ', (map { "SET $_ = $settings{$_}" } sort keys %settings),
	  'DEALLOCATE ALL', $query->{prepare} // ();
	return $query;
}

1;
