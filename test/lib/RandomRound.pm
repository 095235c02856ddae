# Runs random queries on a RandomTable through compare.sql, and judges and reports the results.
package RandomRound;

use strict;
use warnings;

use Exporter 'import';
use JSON::PP;
use LookupKeys;
use LookupTest;
use PostgreSQL::Test::Utils;
use RandomQuery;
use Test::More;

our @EXPORT = qw(start_random_node try_queries round_is_faultless uncovered);

# What the plans of a run must show between them.
our %in_plans = (
	'a forward scan' => qr/Index Scan using t_key/,
	'a backward scan' => qr/Index Scan Backward using t_key/,
	'an index-only scan' => qr/Index Only Scan using t_key/,
	'a backward index-only scan' => qr/Index Only Scan Backward/,
	'a merge join of two scans' => qr/Merge .*Join(?s:.*)\n {8}->  Index(?s:.*)\n {8}->  Index/,
	'a row comparison as a key' => qr/Index Cond: .*ROW\(/,
	'BitmapAnd' => qr/BitmapAnd/,
	'BitmapOr' => qr/BitmapOr/,
	'a lossy bitmap' => qr/lossy=/,
	'a sequential scan that rejects rows' => qr/Seq Scan on t .*\n.*\n *Rows Removed by Filter/,
	(map { ("a Parallel $_ Scan" => qr/Launched: [1-9](?s:.*)Parallel $_ Scan/) } 'Seq', 'Index', 'Index Only', 'Bitmap Heap'),
	(map { ("a plain scan of t_$_" => qr/Index Scan using t_$_ /) } qw(hash gist spgist)),
	(map { ("an index-only scan of t_$_" => qr/Index Only Scan using t_$_ /) } qw(gist_covering spgist_covering)),
	map { ("a bitmap from t_$_" => qr/Bitmap Index Scan on t_$_ /) } qw(key hash gin gist spgist brin));

my (%covered, %shown);

# start_random_node($name, %settings): the node, a session on it, and the kinds of key.
sub start_random_node
{
	my ($name, %settings) = @_;
	my $node = start_lookup_node(
		$name,
		'buffers.size' => '2MB',
		shared_buffers => '8MB',
		enable_sort => 'off',
		synchronize_seqscans => 'off',
		plan_cache_mode => 'force_generic_plan',
		max_standby_streaming_delay => -1,
		statement_timeout => '10min',
		track_activity_query_size => '32kB',
		timezone => 'America/New_York',
		%settings);
	my $session = LookupTest->new($node);

	$session->sql('CREATE EXTENSION amcheck;' . slurp_file('test/lib/compare.sql'));
	return $node, $session, key_kinds($session);
}

sub fault_of
{
	my ($result) = @_;

	return $result->{difference} if $result->{difference};

	# The server's planner trips over some row comparisons, and on 18 over some estimates for "char".
	# The last comes of an index that is out of order.
	return "the generator is at fault, $result->{error}"
	  if $result->{error}
	  && $result->{error} !~ /^ERROR (22012|22025)|RowCompare index qualification|for collation 0|mergejoin input/;
	return "too many index pages, $result->{pages_on} on and $result->{pages_off} off"
	  if $result->{pages_on} > 2 * $result->{pages_off} + 20 * ($result->{served} + 1);
	return "too many toasted values read, $result->{toast_on} on and $result->{toast_off} off"
	  if $result->{toast_on} > $result->{toast_off};

	my @refusals = @{ $result->{refusals} };

	return "not served, @refusals" if @refusals;
	return 'not counted'
	  if !$result->{served} && !@{ $result->{refusals} } && $result->{plan} =~ /Scan .*on t( [uw])? \(actual/;
	return;
}

# try_queries($session, $table, $situation, @shapes): runs a query of each shape, all in one
# round trip, and returns the faults.
sub try_queries
{
	my ($session, $table, $situation, @shapes) = @_;
	my $json = JSON::PP->new->canonical;
	my @queries = map { random_query($table, $_) } @shapes;
	my @results = split /\n/, $session->sql(
		join ";\n",
		map {
			my $query = $_;
			my @fields = grep { defined $query->{$_} } qw(setup statements role workers witness complete);

			'SELECT compare($q$' . $json->encode({ %$query{@fields} }) . '$q$)'
		} @queries);
	my @faults;

	for my $query (@queries)
	{
		my $result = $json->decode(shift @results);

		push @faults, map {
			{
				what => $_,
				situation => $situation,
				history => $table->history,
				script => join(";\n",
					$query->{setup}, $query->{role} ? "SET ROLE $query->{role}" : (), @{ $query->{statements} }, ''),
				plan => $result->{plan}
			}
		} fault_of($result);
		next unless $result->{rows} > 0 && $result->{served};
		for ($situation, $query->{shape}, "$query->{shape} by $query->{scan}", keys %{ $query->{used} },
			$result->{witnessed} ? "a witness of $query->{shape}" : (),
			grep { $result->{plan} =~ $in_plans{$_} } keys %in_plans)
		{
			$covered{$_}++;
			$covered{"$_ with copies"}++ if $result->{copy_hits};
		}
	}
	return @faults;
}

# round_is_faultless($seed, $table, $code): two tests, that the code returns no faults and that
# it leaves nothing amiss.  Shows the shortest case of each kind of fault, in the first few rounds
# that have it.
sub round_is_faultless
{
	my ($seed, $table, $code) = @_;
	my @faults = eval { $code->() };
	my %by_kind;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	die "seed $seed; if the server crashed, its log has the query\n", $table->history, substr $@, -1500 if $@;
	push @{ $by_kind{ $_->{what} =~ s/,.*//sr } }, $_
	  for sort { length $a->{script} <=> length $b->{script} } @faults;
	unless (ok(!@faults, "seed $seed: " . ($table->columns)[0]{kind}{name}))
	{
		diag "repeat it with PG_TEST_SEED=$seed PG_TEST_ROUNDS=1; faults: ",
		  join ', ', map { @{ $by_kind{$_} } . " x $_" } sort keys %by_kind;
		diag "-- $_->{situation}: $_->{what}\n$_->{history}$_->{script}$_->{plan}\n\n"
		  for map { $by_kind{$_}[0] } grep { $shown{$_}++ < 3 } sort keys %by_kind;
	}
	is($table->{session}->sql(q{SELECT bt_index_check('t_key', true), pinned FROM buffers.summary}),
		'|0', 'no live entry was killed, and no pin is left');
	return;
}

# uncovered(@things): those that no served query with rows has had so far, as one text.  A thing
# is a situation, a shape, "<shape> by <scan>", "a witness of <shape>", a form of condition or a
# key of %in_plans, and may be followed by " with copies".
sub uncovered
{
	note "$_: ", $covered{$_} // 0 for @_;
	return join ', ', grep { !$covered{$_} } @_;
}

1;
