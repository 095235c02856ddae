# Puts generated scans under each kind of plan node and statement, writes among them, and
# compares lookups on with off, down to the locks.  lookup_random.pl varies the scans more.
#
# Rounds and seeds are as in that file.  The test's log holds every statement.
use strict;
use warnings;

use BuffersTest;
use List::Util qw(max min);
use LookupKeys;
use LookupTest;
use Random;
use RandomConditions;
use RandomTable;
use ScanShapes;
use Test::More;

my $node = start_lookup_node(
	'main',
	'buffers.size' => '1MB',
	shared_buffers => '2MB',
	synchronize_seqscans => 'off',
	timezone => 'America/New_York'
);
my $session = LookupTest->new($node);
my @kinds = key_kinds($session);
my @seeds = seeds(20);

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
	  'SELECT p.id, s.* FROM p, LATERAL (SELECT <output> FROM t WHERE <match> LIMIT 3) s
		WHERE <some>',
	'subplan' => 'SELECT id, (SELECT max(note) FROM t WHERE <match>) FROM p WHERE <some>',
	'rescanned join' => 'SELECT (SELECT t.id FROM p JOIN t ON <match> WHERE p.id BETWEEN r AND r + 3 LIMIT 1)
		FROM generate_series(1, 20) r',
	'error' => 'SELECT 1 / (t.amount - 7) FROM p JOIN t ON <match> WHERE <some>'
);
my %writes = (
	'update' => 'UPDATE t SET amount = amount + 20 WHERE <equal> RETURNING *',
	'delete' => 'DELETE FROM t USING p WHERE <match> AND <some> RETURNING t.ctid, t.*',
	'row locks' => 'SELECT t.ctid, t.* FROM p JOIN t ON <match> WHERE <some> FOR UPDATE OF t',
	'insert' => 'INSERT INTO t SELECT * FROM t WHERE <equal> ON CONFLICT DO NOTHING RETURNING *'
);

# With a number of $columns, the conditions are equalities on those.
sub fill_in
{
	my ($table, $template, $probes, $columns) = @_;
	my $first = int rand($RandomTable::probes - $probes);
	my $conditions = sub {
		my $maker = RandomConditions->new($table, keys => $_[0]);

		return $columns ? $maker->equalities($columns) : $maker->on_key;
	};
	my %parts = (
		equal => sub { $conditions->('constant') },
		match => sub { $conditions->('outer') },
		some => sub { "p.id BETWEEN $first + 1 AND $first + $probes" },
		keys => sub {
			join ', ', map { "t.$_->{name}" } $table->columns;
		},
		output => sub {
			pick('t.*', 't', 't.note', 't.ctid, t.tableoid, t.xmin, t.xmax, t.cmin, t.cmax, t.id');
		}
	);

	return $template =~ s/<(\w+)>/$parts{$1}->()/ger;
}

my (%scans_by_shape, $copy_hits);
my @shapes = (sort(keys %reads), sort(keys %writes));

for my $seed (@seeds)
{
	srand $seed;
	my $kind = pick(@kinds);
	my $table = RandomTable->new($session, $kind, \@kinds, rows => pick(150, 900));
	my ($lookups, @faults) = (0);

	# Fewer search keys where each matches many rows.
	my $run =
	  $session->sql('SELECT coalesce(max(count), 1) FROM (SELECT count(*) FROM t GROUP BY k0) _');

	for my $step (0 .. 7)
	{
		my $shape = $step == 0 ? 'left join' : $shapes[ (7 * $seed + $step) % @shapes ];
		my $columns = $step == 0 ? 1 : pick(0, 0, scalar $table->columns, 1 + int rand $table->columns);
		my $probes = $columns ? max(4, min($RandomTable::probes, int(1500 / $run))) : 2;

		$table->age if $step % 3 == 1;
		$table->run($table->heat);
		$table->drift(1) unless $writes{$shape};
		my $sql = fill_in($table, $reads{$shape} // $writes{$shape}, $probes, $columns);
		my $result = $session->compare(
			$sql,
			writes => exists $writes{$shape},
			setup => only_plan(pick(qw(indexonlyscan indexonlyscan bitmapscan), $probes <= 30 ? 'seqscan' : ()))
			  . '; SET enable_memoize = '
			  . pick(qw(on off))
		);

		$table->drift(0);
		push @faults, "$sql\n$result->{difference}" if $result->{difference};

		# The second is a fault of the planner of 18, in estimates for "char".
		push @faults, "$sql\n$result->{messages}"
		  if grep { !/22012: division by zero|for collation 0/ } split /\n/, $result->{messages};
		$lookups += $result->{lookups};
		$scans_by_shape{$shape} += $result->{lookups};
		$copy_hits += $result->{copy_hits};
		push @faults, "$sql\nis not served" if $result->{refused};
	}
	push @faults, 'nothing was served' if $lookups == 0;
	push @faults, 'frames stayed pinned' if $session->pinned;
	ok(!@faults, "seed $seed: $kind->{name}") or diag join "\n", $table->history, @faults;
}

SKIP:
{
	skip 'too few rounds to meet every shape of query', 2 if @seeds < 20;
	is(join(', ', grep { !$scans_by_shape{$_} } @shapes), '', 'every shape of query was served');
	cmp_ok($copy_hits, '>', 0, 'and copies were read');
}
pool_is_sound($node);
$session->quit;

done_testing();
