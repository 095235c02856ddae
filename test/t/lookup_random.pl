# Generates indexes, data and conditions, and compares lookups on with off: rows, their order,
# errors, the counts of pg_stat_* and those of EXPLAIN ANALYZE, and roughly the index pages read.
#
# A round is one table, and depends on its seed alone.  PG_TEST_SEED is the first round's seed
# (default 1), and PG_TEST_ROUNDS their number (default: one for each kind of key).
use strict;
use warnings;

use BuffersTest;
use JSON::PP;
use List::Util qw(all any);
use LookupKeys;
use LookupTest;
use PostgreSQL::Test::Utils;
use Random;
use RandomQuery;
use RandomTable;
use Replay;
use Test::More;

my $primary = start_lookup_node(
	'primary',
	'buffers.size' => '2MB',
	shared_buffers => '8MB',
	enable_sort => 'off',
	synchronize_seqscans => 'off',
	plan_cache_mode => 'force_generic_plan',
	max_standby_streaming_delay => -1,
	statement_timeout => '10min',
	track_activity_query_size => '32kB',
	timezone => 'America/New_York'
);
my ($session, $old_snapshot) = map { LookupTest->new($primary) } 1 .. 2;
my @kinds = key_kinds($session);
my @seeds = seeds(scalar @kinds);

$session->sql('CREATE EXTENSION amcheck;' . slurp_file('test/lib/compare.sql'));
my $standby = start_standby($primary, 'standby');
my $standby_session = LookupTest->new($standby);

my %in_plans = (
	'a forward scan' => qr/Index Scan using t_key/,
	'a backward scan' => qr/Index Scan Backward/,
	'an index-only scan' => qr/Index Only Scan using/,
	'a backward index-only scan' => qr/Index Only Scan Backward/,
	'a merge join of two scans' => qr/Merge .*Join(?s:.*)\n {8}->  Index(?s:.*)\n {8}->  Index/,
	'a row comparison as a key' => qr/Index Cond: .*ROW\(/,
	'BitmapAnd' => qr/BitmapAnd/,
	'BitmapOr' => qr/BitmapOr/,
	'a lossy bitmap' => qr/lossy=/,
	map { ("a bitmap from t_$_" => qr/Bitmap Index Scan on t_$_/) } qw(key hash gin gist brin)
);
my (%covered, %shown, $queries);

# Whether an index condition has a key on a column after one with no equality.
sub could_skip
{
	my ($condition) = @_;
	my ($last) = sort { $b <=> $a } $condition =~ /\bk(\d)\b/g;
	my @keys = split / AND /, $condition;

	return !all {
		my $column = $_;
		any { /^[^']*?(?<!\.)\bk$column\b[^'<>]* = / } @keys
	} 0 .. ($last // 0) - 1;
}

sub row_rivals_a_list
{
	my ($condition) = @_;
	my @keys = split / AND /, $condition;

	return $condition =~ /ANY \(/ && any {
		my $column = $_;
		any { !/ROW\(/ && /^[^']*?(?<!\.)\bk$column\b[^'<>]* (= |IS NULL)/ } @keys
	} map { /^\(*ROW\(.*?\bk(\d)\b/ } @keys;
}

sub must_be_served
{
	my $plan = shift =~ s/'[^']*'/''/gr;

	return 1 if $plan =~ /Bitmap Heap Scan on t .*actual/;
	return 0 if $primary->pg_version >= 18 && any { could_skip($_) } $plan =~ /Index Cond: (.*)/g;
	return 0 if any { row_rivals_a_list($_) } $plan =~ /Index Cond: (.*)/g;
	return $plan =~ /Scan (Backward )?using t_(key|btree) .*actual/;
}

sub fault_of
{
	my ($result) = @_;

	# A documented difference: 17 descends in its own way for a list beside an inequality.
	return
	  if $primary->pg_version =~ /^17/
	  && ($result->{difference} // '') =~ /^counts.* scans(, \d+ read, \d+ fetched)\n.* scans\1$/s
	  && $result->{plan} =~ /Index Cond: (?=.* ([<>]=? |IS NOT NULL)).*= ANY/;

	# Another: a row comparison can keep the server from seeing that the other keys contradict.
	return
	  if ($result->{difference} // '') =~ /^counts.* 0 scans(, 0 read, 0 fetched)\n.* scans\1$/s
	  && $result->{plan} =~ /Index Cond: .*ROW\(/;
	return $result->{difference} if $result->{difference};

	# The second is the server's planner tripping over some row comparisons.
	return "the generator is at fault, $result->{error}"
	  if $result->{error} && $result->{error} !~ /division by zero|RowCompare index qualification/;
	return "too many index pages, $result->{pages_on} on and $result->{pages_off} off"
	  if $result->{pages_on} > 2 * $result->{pages_off} + 20 * ($result->{lookups} + 1);
	return 'not served' if $result->{lookups} == 0 && must_be_served($result->{plan});
	return;
}

# Runs two queries of each shape in one round trip, and returns the faults.
sub try_queries
{
	my ($reader, $table) = @_;
	my @queries = map { random_query($table, $_) } (query_shapes()) x 2;
	my @results = split /\n/, $reader->sql(
		join ";\n",
		map {
			"SELECT compare(\$q\$$_->{setup}\$q\$, ARRAY["
			  . join(', ', map { "\$q\$$_\$q\$" } @{ $_->{statements} }) . '])'
		} @queries
	);
	my @faults;

	for my $query (@queries)
	{
		my $result = JSON::PP->new->decode(shift @results);

		$queries++;
		push @faults, map {
			{
				what => $_,
				history => $table->history,
				script => join(";\n", $query->{setup}, @{ $query->{statements} }, ''),
				plan => $result->{plan}
			}
		} fault_of($result);
		next unless $result->{rows} > 0;
		$covered{$_}{ !$result->{lookups} ? 'not served' : $result->{hits} ? 'with copies' : 'without' }++
		  for $query->{shape}, keys %{ $query->{used} },
		  $reader == $standby_session ? 'a standby' : 'a primary',
		  grep { $result->{plan} =~ $in_plans{$_} } keys %in_plans;
	}
	return @faults;
}

sub try_table
{
	my ($table) = @_;
	my @faults;

	for my $step (0 .. 2)
	{
		my $situation = pick('primary', 'primary', 'standby', 'old snapshot', 'own changes');

		# While a snapshot can see them, dead rows are neither pruned nor killed.
		$old_snapshot->sql('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT')
		  if $situation eq 'old snapshot';
		$table->age if $step > 0;
		if ($situation eq 'standby')
		{
			await_replay($session, $standby_session);
			$standby_session->sql($table->heat);
		}
		else
		{
			$table->run($table->heat, $situation eq 'own changes' ? ('BEGIN', $table->change) : ());
		}
		push @faults, map { +{ %$_, situation => $situation } }
		  try_queries($situation eq 'standby' ? $standby_session : $session, $table);
		$table->run('COMMIT') if $situation eq 'own changes';
		$old_snapshot->sql('COMMIT') if $situation eq 'old snapshot';
	}
	return @faults;
}

# Shows the shortest case of each kind of fault, for the first few rounds that have it.
sub report
{
	my ($seed, @faults) = @_;
	my %by_kind;

	push @{ $by_kind{ $_->{what} =~ s/,.*//sr } }, $_
	  for sort { length $a->{script} <=> length $b->{script} } @faults;
	diag "repeat it with PG_TEST_SEED=$seed PG_TEST_ROUNDS=1; faults: ",
	  join ', ', map { @{ $by_kind{$_} } . " x $_" } sort keys %by_kind;
	diag "-- $_->{situation}: $_->{what}\n$_->{history}$_->{script}$_->{plan}\n\n"
	  for map { $by_kind{$_}[0] } grep { $shown{$_}++ < 3 } sort keys %by_kind;
	return;
}

for my $seed (@seeds)
{
	srand $seed;
	my $kind = $kinds[ $seed % @kinds ];
	my $table = RandomTable->new($session, $kind, \@kinds);
	my @faults = eval { try_table($table) };

	die "seed $seed; if the server crashed, its log has the query\n", $table->history, substr $@, -1500
	  if $@;
	ok(!@faults, "seed $seed: $kind->{name}") or report($seed, @faults);
	is($session->sql(q{SELECT bt_index_check('t_key', true), pinned FROM buffers.summary}),
		'|0', 'no live entry was killed, and no pin is left');
}

note "$queries queries";
SKIP:
{
	skip 'too few rounds to meet every kind of scan', 1 if @seeds < @kinds;
	is( join(
			', ',
			grep { !$covered{$_}{'with copies'} } query_shapes(), RandomConditions::forms(),
			sort(keys %in_plans), 'a primary', 'a standby'
		),
		'',
		'every kind of scan was served, and read copies'
	);
}
note "$_: ", JSON::PP->new->canonical->encode($covered{$_}) for sort keys %covered;
pool_is_sound($_) for $primary, $standby;
$_->quit for $session, $old_snapshot, $standby_session;

done_testing();
