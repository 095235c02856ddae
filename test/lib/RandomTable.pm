# A random table t, whose B-tree t_key has the columns k0, k1 and so on, and random changes to it.
#
# Table p has search keys, some of which t lacks: k0 of the kind's probe type, own0 of the
# column's own, and so on.  No statement here depends on anything but Perl's seed.
package RandomTable;

use strict;
use warnings;

use JSON::PP;
use Random;

our $probes = 120;

# How row g gets its n.
my @spreads = (
	'g', 'g', 'g * 7 - 9000', '3000 - g', 'g % 300', 'g / 3', 'g / 40', 'g / 700', 'g % 3',
	'g % 17', 'hashint4(g) % 2000',
	'g * g / 500'
);

# The values of the column "story" that are not short.  It also has NULLs.
our %stories = (
	'with a long header' => q{repeat('x', 200)},
	'compressed' => q{repeat('long', 600)},
	'out of line' => q{noise()});

# The columns that come before the keys, as [name, type, value in row g].  Those of a variable
# width, and those with NULLs, move the columns after them.
my @plain_columns = (
	[ id => int => 'g' ],
	[ flag => bool => 'nullif(g % 5, 0) > 2' ],
	[ doomed => int8 => 'g' ],
	[ amount => int => 'g % 10' ],
	[ sparse => int => 'CASE WHEN g % 3 > 0 THEN g % 8 END' ],
	[ note => text => q{'note ' || g} ],
	[ bucket => int => 'g % 7' ],
	[
		story => text => 'CASE g % 47 WHEN 0 THEN NULL '
		  . join('', map { "WHEN $_ THEN " . $stories{ (sort keys %stories)[ $_ - 1 ] } . ' ' } 1 .. 3)
		  . q{ELSE 'story ' || g % 9 END}
	],
	[ wide => int8 => 'g % 9 + (g % 4 / 3)::int8 * 4294967296' ],
	[ ratio => float8 => q{('{NaN, 0, -0, 0.5, 2, infinity, NULL}'::float8[])[1 + g % 7]} ],
	[ tags => 'int[]' => 'ARRAY[g % 5, 10 + g % 11]' ],
	[ span => int4range => 'int4range(g, g + g % 30)' ],
	[ spot => point => 'CASE WHEN g % 50 > 0 THEN point(g % 61, g % 37) END' ],
	[ address => inet => q{CASE g % 4 WHEN 0 THEN '::1'::inet + g % 90 WHEN 1 THEN NULL ELSE '10.0.0.0'::inet + g END} ],

	# Short, past the one-byte length word, and long enough to be compressed in an index.
	[
		extent => numrange =>
		  q{numrange(g, (g + 90 || '.' || repeat('7', CASE g % 29 WHEN 0 THEN 1200 WHEN 1 THEN 300 ELSE 1 END))::numeric)}
	]);

# Columns to add later, as [type, default, the value that some rows are then given].
my @late_columns = (
	[ text => q{'added later'}, q{'story 3'} ],
	[ int => 7, 'NULL' ],
	[ int8 => 'NULL', 3 ],
	[ bool => 'true', 'false' ],
	[ float8 => q{'NaN'}, 2 ]);

my @policies = ('amount <> 3', 'flag', q{note LIKE '%1%' AND sparse IS NOT NULL}, 'id % 10 > 0');

# Further indexes.
my %others = (
	btree => 'btree (amount)',
	hash => 'hash (bucket)',
	gin => 'gin (tags)',
	gist => 'gist (span)',
	gist_spot => 'gist (spot)',
	gist_circle => 'gist (circle(spot, amount))',
	spgist => 'spgist (spot)',
	brin => 'brin (id) WITH (pages_per_range = 2)',
	gist_covering => 'gist (address inet_ops, extent) INCLUDE (amount, note, wide)',
	spgist_covering => 'spgist (extent) INCLUDE (address, amount, note, wide)'
);

# What an index-only scan can have from those two.  Their operator classes store or return other
# types than the table's.
our @covered = qw(address extent amount note wide);

# The key of row g in one column.
sub key_of
{
	my ($column) = @_;
	my $kind = $column->{kind};
	my @odd =
	  ($column->{nulls} ? 'NULL' : (), $column->{edges} ? map { "'$_'" } @{ $kind->{edges} } : ());
	my $value = "(SELECT ($kind->{value})::$kind->{type} FROM (SELECT $column->{spread}) _(n))";
	my $many_nulls = $column->{nulls} > 1 ? 'WHEN g % 4 = 2 THEN NULL' : '';

	return $value unless @odd;
	return
		'CASE '
	  . join('', map { "WHEN g % 131 = $_ THEN $odd[$_]::$kind->{type} " } 0 .. $#odd)
	  . "$many_nulls ELSE $value END";
}

sub random_column
{
	my ($number, $kind) = @_;

	return {
		number => $number,
		name => "k$number",
		kind => $kind,
		spread => pick(@spreads),
		nulls => pick(0, 0, 1, 1, 2),
		edges => !one_in(3),
		expression => one_in(8) && !$kind->{drifts},
		descending => one_in(3),
		nulls_first => one_in(3)
	};
}

# indexed($column[, $alias]): what the index holds in that column.
sub indexed
{
	my ($self, $column, $alias) = @_;
	my $name = ($alias // 't') . ".$column->{name}";

	return $column->{expression} ? "coalesce($name, NULL)" : $name;
}

sub columns { return @{ $_[0]{columns} }; }

# plain_columns(): the {name} and {type} of each column that RandomFilter has values for.
sub plain_columns
{
	my ($self) = @_;

	return @{
		$self->{plain_columns} //= JSON::PP->new->decode(
			$self->{session}->sql(
				q{SELECT jsonb_agg(_) FROM (SELECT attname AS name, replace(typname, 'int4', 'int') AS type
					FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
					WHERE attrelid = 't'::regclass AND attname !~ '^(k[0-9]|padding)'
						AND typname IN ('int4', 'int8', 'float8', 'bool', 'text') ORDER BY attnum) _}))
	};
}

sub insert_rows
{
	my ($self, $count) = @_;
	my @values = (
		(map { [ $_->[0], $_->[2] ] } grep { $_->[0] ne 'doomed' || !$self->{filled} } @plain_columns),
		[ padding => "repeat('-', $self->{padding})" ],
		map { [ $_->{name}, key_of($_) ] } $self->columns);
	my $g = 1 + int rand 200;

	return "INSERT INTO t (@{[ join ', ', map { $_->[0] } @values ]})
		SELECT @{[ join ', ', map { $_->[1] } @values ]}
		FROM generate_series($g, $g + $count - 1) g ORDER BY "
	  . pick('g', 'g', 'hashint4(g)') . ' ON CONFLICT DO NOTHING';
}

sub create_index
{
	my ($self) = @_;
	my @keys = map {
		join ' ', '(' . $self->indexed($_) . ')', $_->{kind}{opclass} || (),
		  $_->{descending} ? 'DESC' : (), $_->{nulls_first} ? 'NULLS FIRST' : 'NULLS LAST'
	} $self->columns;

	return sprintf 'CREATE %s INDEX t_key ON t (%s) %s
		WITH (fillfactor = %d, deduplicate_items = %s) WHERE %s',
	  one_in(5) ? 'UNIQUE' : '', join(', ', @keys),
	  $self->{padding} ? 'INCLUDE (padding)' : one_in(5) ? 'INCLUDE (amount)' : '',
	  $self->{padding} ? 10 : pick(10, 10, 90, 100), pick(qw(on on on off)),
	  $self->{partial} ? 'amount % 10 <> 4' : 'true';
}

sub create_probes
{
	my ($self) = @_;
	my $span = $self->{rows} + 250;
	my $salt = int rand 1e6;
	my @own = map { key_of({ %$_, nulls => 1, edges => 1 }) . " AS own$_->{number}" } $self->columns;
	my @probes = map {
		"(SELECT ($_->{kind}{probe})::$_->{kind}{probe_type} FROM (SELECT own$_->{number}) _(v))
			AS $_->{name}"
	} $self->columns;

	return "CREATE TABLE p AS SELECT *, @{[ join ', ', @probes ]}
		FROM (SELECT id, @{[ join ', ', @own ]}
			FROM (SELECT id, CASE WHEN id % 6 = 0 THEN 131 + id / 6 % 10
				ELSE (hashint4(id + $salt) & 65535) % $span END
				FROM generate_series(1, $probes) id) _(id, g)) _";
}

# Each column gets p's rows as {probes}, in key order, and as {probe_by_id}.  A row has its
# {rank} in that order, and the literals {probe} and {own}.
sub read_probes
{
	my ($self) = @_;

	for my $column ($self->columns)
	{
		my $own = "own$column->{number}";
		my $rows = JSON::PP->new->decode(
			$self->{session}->sql(
				"SELECT json_agg(_ ORDER BY rank) FROM (SELECT id, format('%L', $own) AS own,
					format('%L', $column->{name}) AS probe,
					row_number() OVER (ORDER BY $own, id) - 1 AS rank FROM p) _"
			)
		);

		$column->{probes} = $rows;
		$column->{probe_by_id}[ $_->{id} ] = $_ for @$rows;

		# An error must not end the transaction of a table that is new.
		my (undef, $error) = $self->{session}->attempt(
			"\\set ON_ERROR_ROLLBACK on\nSELECT min($column->{name}) FROM t WHERE false;\n\\set ON_ERROR_ROLLBACK off");

		$column->{has_min} = $error eq '';
	}
	return;
}

# new($session, $kind, $kinds, %options): the first column is of $kind, and the others of any
# that is sound.  Options: the number of {rows}, and the {persistence}, which is UNLOGGED, TEMP,
# or "new" to create the table in a transaction that is left open.
sub new
{
	my ($class, $session, $kind, $kinds, %options) = @_;
	my @integers = grep { $_->{type} =~ /^int\d$/ } @$kinds;
	my @sound = grep { !$_->{unsound} } @$kinds;
	my ($rows, $persistence) = ($options{rows}, $options{persistence} // '');

	# Padded rows take a page each, and their index has three levels or more.
	my $padded = !$rows && one_in(8);
	my $self = bless {
		session => $session,
		history => [],
		columns => [
			random_column(0, $kind),
			map { random_column($_, pick(one_in(2) ? @integers : @sound)) } 1 .. pick(0, 0, 1, 1, 2, 3)
		],
		padding => $padded ? 400 : 0,
		rows => $rows // ($padded ? 1300 : one_in(15) ? pick(0, 3) : pick(150, 1500, 3000)),
		persistence => $persistence,
		has_icu => scalar(grep { ($_->{collation} // '') eq 'caseless' } @$kinds),
		partial => one_in(6),
		others => [ grep { one_in(3) } sort keys %others ]
	}, $class;

	# PostgreSQL 18 fails an assertion of its own on a row that starts with NULL for a DESC column.
	$self->{server_is_strict} = $session->asserts_index_order;
	local $others{gist_covering} =
	  $session->misreads_ranges ? $others{gist_covering} =~ s/(address inet_ops), extent/extent, $1/r : $others{gist_covering};

	my $keys = join ', ', map { "$_->{name} $_->{kind}{column}" } $self->columns;
	my @fill = ($self->create_index, $self->insert_rows($self->{rows}));

	$self->run(
		'DROP TABLE IF EXISTS t, p',
		$persistence eq 'new' ? 'BEGIN' : (),
		"CREATE @{[ $persistence =~ s/new//r ]} TABLE t (@{[ join ', ', map { join ' ', @$_[ 0, 1 ] } @plain_columns ]},
			padding text, $keys)
			WITH (parallel_workers = 2, fillfactor = @{[ $padded ? 10 : pick(50, 100, 100) ]})",
		$fill[0] =~ /UNIQUE/ ? (@fill, 'REINDEX INDEX t_key') : $padded || one_in(2) ? reverse @fill : @fill,
		(map { "CREATE INDEX t_$_ ON t USING $others{$_}" } @{ $self->{others} }),
		$self->create_probes,
		'ANALYZE p; GRANT SELECT ON t, p TO clerk; ALTER TABLE t ENABLE ROW LEVEL SECURITY',
		'CREATE POLICY visible ON t USING (' . pick(@policies) . ')',
		one_in(2) ? 'ALTER TABLE t DROP doomed' : (),
		$persistence eq 'new' ? 'ANALYZE t' : pick('VACUUM t', 'VACUUM ANALYZE t', 'VACUUM ANALYZE t', 'ANALYZE t')
	);
	$self->{filled} = 1;
	$self->read_probes;
	return $self;
}

# run(@statements): runs them, and adds them to the history.
sub run
{
	my ($self, @statements) = @_;

	push @{ $self->{history} }, @statements;
	delete $self->{plain_columns};
	return $self->{session}->sql(join ";\n", @statements);
}

# history(): a script that builds the tables as they are now.
sub history
{
	return join '', map { s/\s*\n\s*/ /gr . ";\n" } @{ $_[0]{history} };
}

# drift($away): if the first column is of a kind that drifts, gives it and its index the other
# collation, or its own again.  Nothing may be written in between.
sub drift
{
	my ($self, $away) = @_;
	my $kind = ($self->columns)[0]{kind};
	my $collation = qq{'"@{[ $kind->{ $away ? 'drifts' : 'collation' } // '' ]}"'::regcollation};

	return unless $kind->{drifts};
	return $self->run(
		"UPDATE pg_index SET indcollation = array_to_string(${collation}::oid || (indcollation::oid[])[1:], ' ')::oidvector
			WHERE indexrelid = 't_key'::regclass",
		"UPDATE pg_attribute SET attcollation = $collation
			WHERE attrelid IN ('t'::regclass, 't_key'::regclass) AND attname = 'k0'");
}

# The rows that are there get the first default, and later ones the second.
sub add_column
{
	my ($self) = @_;
	my $name = 'added' . ++$self->{added};
	my ($type, $default, $other) = @{ pick(@late_columns) };

	return "ALTER TABLE t ADD $name $type DEFAULT $default; ALTER TABLE t ALTER $name SET DEFAULT $other;
		UPDATE t SET $name = DEFAULT WHERE id % 29 = 0";
}

# change(): a statement that leaves dead rows, HOT chains, split pages, empty ones or short rows.
sub change
{
	my ($self) = @_;
	my $moved = pick($self->columns)->{name};

	return pick(
		$self->insert_rows(pick(1, 40, 600)),
		'DELETE FROM t WHERE id % ' . pick(2, 7, 100) . ' = 1',
		'DELETE FROM t WHERE id + 0 BETWEEN 300 AND ' . pick(400, 1400, 2900),
		'UPDATE t SET note = note || id WHERE id % ' . pick(3, 50) . ' = 0',
		join(';', (q{UPDATE t SET note = note || '+' WHERE id % 8 = 0}) x 3),
		"UPDATE t SET $moved = NULL WHERE id % 23 = 0",
		'UPDATE t SET amount = amount + 10, bucket = 6 - bucket WHERE id % 9 = 0',
		map { $self->add_column } 1 .. 2
	);
}

# age(): makes a change, which may be rolled back, and may clean up after it.
sub age
{
	my ($self) = @_;

	return $self->run('SAVEPOINT s', $self->change, one_in(3) ? 'ROLLBACK TO s' : 'RELEASE s')
	  if $self->{persistence} eq 'new';
	return $self->run(
		'BEGIN',
		$self->change,
		one_in(5) ? 'ROLLBACK' : 'COMMIT',
		pick(
			'VACUUM t',
			'VACUUM (FREEZE, INDEX_CLEANUP on) t',
			'VACUUM (INDEX_CLEANUP off) t',
			('SELECT') x 3
		)
	);
}

# heat(): a statement that gives copies to all of the pages, to some, or to none.
sub heat
{
	return 'SELECT' if $_[0]{persistence};
	return 'SELECT '
	  . pick(
		q{buffers.prewarm('t'), buffers.prewarm('t_key')},
		q{buffers.prewarm('t'), buffers.prewarm('t_key')},
		q{buffers.drop_all(), buffers.prewarm('t_key')},
		'buffers.drop_all()', ''
	  );
}

1;
