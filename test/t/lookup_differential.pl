# Generates tables, indexes, changes and queries, and compares lookups on with off.
#
# BUFFERS_SEED picks the sequence (default 1).  BUFFERS_ROUNDS is the number of tables
# (default: one for each kind of key).  The test's log holds every statement.
use strict;
use warnings;

use BuffersTest;
use List::Util qw(max min shuffle);
use LookupKeys;
use LookupTest;
use Test::More;

my $seed = $ENV{BUFFERS_SEED} // 1;
my $node = start_lookup_node(
	'main',
	'buffers.size' => '1MB',
	shared_buffers => '2MB',
	timezone => 'America/New_York'
);
my $session = LookupTest->new($node);
my @kinds = key_kinds($session);
my $rounds = $ENV{BUFFERS_ROUNDS} // @kinds;

"$seed $rounds" =~ /^\d+ [1-9]\d*$/ or die 'BUFFERS_SEED and BUFFERS_ROUNDS must be numbers';
srand $seed;
$session->sql('SELECT setseed(' . rand() . ')');

sub pick { return $_[ rand @_ ]; }
sub one_in { return rand($_[0]) < 1; }

# Returns a function that deals every item once before it repeats any.
sub deck
{
	my @items = @_;
	my @left;

	return sub { @left = shuffle @items unless @left; return pop @left };
}

# How row g gets its n.
my @spreads = (
	'g', 'g', 'g * 7 - 9000', '3000 - g', 'g % 300', 'g / 3', 'g / 700', 'g % 3',
	'hashint4(g) % 2000',
	'g * g / 500'
);

# The key of row g in one column.
sub key_of
{
	my ($column) = @_;
	my $kind = $column->{kind};
	my @odd =
	  ($column->{nulls} ? 'NULL' : (), $column->{edges} ? map { "'$_'" } @{ $kind->{edges} } : ());
	my $value = "(SELECT ($kind->{value})::$kind->{type} FROM (SELECT $column->{spread}) _(n))";

	return $value unless @odd;
	return
		'CASE g % 131 '
	  . join('', map { "WHEN $_ THEN $odd[$_]::$kind->{type} " } 0 .. $#odd)
	  . "ELSE $value END";
}

sub insert_rows
{
	my ($table, $count) = @_;
	my $keys = join ', ', map { key_of($_) } @{ $table->{columns} };
	my $g = 1 + int rand 200;

	return "INSERT INTO t SELECT g, g % 10, 'note ' || g, $keys
		FROM generate_series($g, $g + $count - 1) g ORDER BY "
	  . pick('g', 'g', 'random()') . ' ON CONFLICT DO NOTHING';
}

# Table t has the index.  Table p has search keys, some of which t lacks.
sub create_tables
{
	my ($kind) = @_;
	my @columns = map {
		{
			name => "k$_",
			kind => $_ == 0 ? $kind : pick(@kinds),
			spread => pick(@spreads),
			nulls => one_in(2),
			edges => !one_in(3)
		}
	} 0 .. pick(0, 0, 1, 2);
	my $table = {
		columns => \@columns,
		rows => one_in(12) ? pick(0, 3) : pick(150, 1500, 3000),
		partial => one_in(6) ? 'amount % 10 <> 4' : 'true'
	};

	$_->{indexed} = one_in(8) ? "coalesce(t.$_->{name}, NULL)" : "t.$_->{name}" for @columns;
	my $index = sprintf 'CREATE %s INDEX t_key ON t (%s) %s
		WITH (fillfactor = %d, deduplicate_items = %s) WHERE %s', one_in(4) ? 'UNIQUE' : '', join(
		', ',
		map {
			"($_->{indexed}) $_->{kind}{opclass} "
			  . pick('', '', '', 'DESC', 'NULLS FIRST', 'DESC NULLS LAST')
		} @columns
	  ),
	  one_in(4) ? 'INCLUDE (amount)' : '', pick(10, 90, 100), pick(qw(on on off)),
	  $table->{partial};
	my $load = insert_rows($table, $table->{rows});
	my $span = $table->{rows} + 250;

	$session->sql(
		join ";\n",
		'DROP TABLE IF EXISTS t, p',
		'CREATE TABLE t (id int, amount int, note text, '
		  . join(', ', map { "$_->{name} $_->{kind}{column}" } @columns)
		  . ') WITH (fillfactor = '
		  . pick(50, 100) . ')',
		$index, $load,
		one_in(2) ? 'REINDEX INDEX t_key' : (),
		'CREATE TABLE p AS SELECT id, ' . join(
			', ',
			map {
					"(SELECT ($_->{kind}{probe})::$_->{kind}{probe_type} FROM (SELECT "
				  . key_of({ %$_, nulls => 1, edges => 1 })
				  . ") _(v)) AS $_->{name}"
			} @columns
		  )
		  . " FROM (SELECT id, CASE WHEN id % 6 = 0 THEN 131 + id / 6 % 10
				ELSE (random() * $span)::int END FROM generate_series(1, 120) id) _(id, g)",
		'ALTER TABLE p ADD PRIMARY KEY (id)',
		'ANALYZE p',
		'VACUUM t'
	);

	# Fewer search keys where each matches many rows.
	my $run =
	  $session->sql('SELECT coalesce(max(count), 1) FROM (SELECT count(*) FROM t GROUP BY k0) _');
	$table->{probes} = max(4, min(120, int(1500 / $run)));
	return $table;
}

my @changes = (
	sub { insert_rows($_[0], pick(1, 40, 600)) },
	sub { 'DELETE FROM t WHERE id % ' . pick(2, 7, 100) . ' = 1' },
	sub { 'DELETE FROM t WHERE id BETWEEN 300 AND ' . pick(400, 1400, 2900) },
	sub { 'UPDATE t SET note = note || id WHERE id % ' . pick(3, 50) . ' = 0' },
	sub { 'UPDATE t SET amount = amount + 10 WHERE id % 9 = 0' },
	sub { q{BEGIN; UPDATE t SET note = 'lost' WHERE id % 4 = 0; ROLLBACK} },
	sub { 'BEGIN; ' . insert_rows($_[0], 200) . '; ROLLBACK' },
	sub {
		fill_in($_[0], 'UPDATE t SET note = p.id FROM p WHERE <match> AND <some> AND t.id % 3 = 0');
	},
	sub { fill_in($_[0], 'DELETE FROM t USING p WHERE <match> AND <some> AND t.id % 5 = 0') },
	sub { 'ALTER TABLE t ADD added' . ++$_[0]{added} . q{ text DEFAULT 'added later'} }
);
my @upkeep = (
	'VACUUM t', 'VACUUM t',
	'VACUUM (FREEZE, INDEX_CLEANUP on) t',
	'VACUUM (INDEX_CLEANUP off) t',
	q{SELECT buffers.prewarm('t_key'), buffers.prewarm('t')},
	'SELECT buffers.drop_all()', ''
);

# <match> compares t with p, <equal> with constants; <some> picks the search keys; <keys> are
# the indexed columns, and <output> any columns.
my %reads = (
	'one key' => 'SELECT <output> FROM t WHERE <equal>',
	'whole rows' => 'SELECT * FROM t WHERE <equal>',
	'index only' => 'SELECT <keys> FROM t WHERE <equal>',
	'filter' => 'SELECT <output> FROM t WHERE <equal> AND t.id % 3 <> 0',
	'limit' => 'SELECT <output> FROM t WHERE <equal> LIMIT 2 OFFSET 1',
	'ties' => 'SELECT * FROM t WHERE <equal> ORDER BY amount FETCH FIRST 2 ROWS WITH TIES',
	'distinct' => 'SELECT DISTINCT <keys> FROM t WHERE <equal>',
	'group' => 'SELECT <keys>, count(*), max(note) FROM t WHERE <equal> GROUP BY <keys>',
	'window' => 'SELECT t.id, lag(note) OVER () FROM t WHERE <equal>',
	'inner join' => 'SELECT p.id, <output> FROM p JOIN t ON <match> WHERE <some>',
	'index-only join' => 'SELECT p.id, <keys> FROM p JOIN t ON <match> WHERE <some>',
	'left join' => 'SELECT p.id, <output> FROM p LEFT JOIN t ON <match> WHERE <some>',
	'join filters' => 'SELECT p.id, <output> FROM p LEFT JOIN t ON <match> AND p.id % 3 <> 0
		AND t.amount < 8 WHERE <some> AND coalesce(t.id, 1) % 4 <> p.id % 4',
	'semi join' => 'SELECT id FROM p WHERE <some> AND EXISTS (SELECT FROM t WHERE <match>)',
	'anti join' => 'SELECT id FROM p WHERE <some>
		AND NOT EXISTS (SELECT FROM t WHERE <match> AND t.amount <> p.id % 10)',
	'lateral' =>
	  'SELECT p.id, s.* FROM p, LATERAL (SELECT <output> FROM t WHERE <match> LIMIT 3) s',
	'subplan' => 'SELECT id, (SELECT max(note) FROM t WHERE <match>) FROM p WHERE <some>',
	'rescanned join' => 'SELECT (SELECT t.id FROM p JOIN t ON <match> WHERE p.id > r LIMIT 1)
		FROM generate_series(1, 20) r',
	'error' => 'SELECT 1 / (t.amount - 7) FROM p JOIN t ON <match> WHERE <some>'
);
my %writes = (
	'update' => 'UPDATE t SET amount = amount + 20 WHERE <equal> RETURNING *',
	'delete' => 'DELETE FROM t USING p WHERE <match> AND <some> RETURNING t.ctid, t.*',
	'row locks' => 'SELECT t.ctid, t.* FROM p JOIN t ON <match> WHERE <some> FOR UPDATE OF t',
	'insert' => 'INSERT INTO t SELECT * FROM t WHERE <equal> ON CONFLICT DO NOTHING RETURNING *'
);

sub fill_in
{
	my ($table, $template, $last) = @_;
	my @all = @{ $table->{columns} };
	my @leading = @all[ 0 .. $last // pick($#all, int rand @all) ];
	my $first = int rand(121 - $table->{probes});
	my $equal = sub {
		my $key = $session->sql("SELECT format('%L', $_->{name}) FROM p WHERE id = $first + 1");

		return "$_->{indexed} = ${key}::$_->{kind}{probe_type}";
	};
	my $conditions = sub {
		join ' AND ', $table->{partial}, map { $_[0]->() } @leading;
	};
	my %parts = (
		equal => sub { $conditions->($equal) },
		match => sub {
			$conditions->(sub { "$_->{indexed} = p.$_->{name}" });
		},
		some => sub { "p.id BETWEEN $first + 1 AND $first + $table->{probes}" },
		keys => sub {
			join ', ', map { "t.$_->{name}" } @all;
		},
		output => sub {
			pick('t.*', 't', 't.note', 't.ctid, t.tableoid, t.xmin, t.xmax, t.cmin, t.id');
		}
	);

	return $template =~ s/<(\w+)>/$parts{$1}->()/ger;
}

my ($next_kind, $next_shape, $next_change) =
  (deck(@kinds), deck(sort(keys %reads), sort(keys %writes)), deck(@changes));
my (%hits_by_shape, $queries, $served);

for my $round (1 .. $rounds)
{
	my $kind = $next_kind->();
	my $table = create_tables($kind);
	my ($lookups, @faults) = (0);

	for my $step (0 .. 7)
	{
		my $shape = $step == 0 ? 'left join' : $next_shape->();

		$session->sql($next_change->()->($table) . '; ' . pick(@upkeep)) if $step % 2;
		my $sql = fill_in($table, $reads{$shape} // $writes{$shape}, $step == 0 ? 0 : undef);
		my $result = $session->compare(
			$sql,
			writes => exists $writes{$shape},
			setup => 'SET LOCAL enable_memoize = ' . pick(qw(on off))
		);

		push @faults, "$sql\n$result->{difference}" if $result->{difference};
		push @faults, "$sql\n$result->{messages}"
		  if $result->{messages} !~ /\A(ERROR:  22012: division by zero\n?)*\z/;
		$lookups += $result->{lookups};
		$hits_by_shape{$shape} += $result->{hits};
		$queries++;
		$served++ if $result->{lookups} > 0;
	}
	push @faults, 'nothing was served' if $lookups == 0;
	push @faults, 'frames stayed pinned' if $session->pinned;
	ok(!@faults, "seed $seed, round $round: $kind->{name}")
	  or diag join "\n", $session->sql('\d t'),
	  $session->sql(q{SELECT pg_get_indexdef('t_key'::regclass)}), @faults;
}

cmp_ok($served, '>=', 0.8 * $queries, "the pool served most of the $queries queries");
SKIP:
{
	skip 'too few rounds to meet every shape of query', 1 if $rounds < @kinds;
	is(join(', ', grep { !$hits_by_shape{$_} } sort keys %reads, keys %writes),
		'', 'every shape of query read copies');
}
pool_is_sound($node);
$session->quit;

done_testing();
