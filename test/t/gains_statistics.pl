# The statistics of buffers.gains, on made-up times with fixed seeds: see test/simulate.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $session = session(start_node('main', jit => 'off'));

$session->sql(
	q{CREATE EXTENSION simulate;
	  SELECT setseed(0);
	  CREATE TABLE shapes AS
	  SELECT shape, array_agg(ms / mean) AS ms
	  FROM (SELECT shape, ms, avg(ms) OVER (PARTITION BY shape) AS mean
			FROM generate_series(1, 1000) n,
				 LATERAL (SELECT sqrt(-2 * ln(random())) * cos(2 * pi() * random()) + 0 * n) g (normal),
				 LATERAL (VALUES ('steady', 1 + normal / 20), ('log-normal', exp(normal)),
								 ('1 in 10 is heavy', (1 + normal / 20) * (1 + 19 * (n % 10 = 0)::int)),
								 ('1 in 100 is heavy', (1 + normal / 20) * (1 + 99 * (n % 100 = 0)::int))
						 ) s (shape, ms)) drawn
	  GROUP BY shape;
	  CREATE FUNCTION times(text, mean float8) RETURNS float8[] STABLE
	  RETURN ARRAY(SELECT unnest(ms) * mean FROM shapes WHERE shape = $1)});

my @shapes = split /\n/, $session->sql('SELECT shape FROM shapes ORDER BY shape');

# An aggregate over $count statements of one shape and these mean times, each run $runs times.
sub over_statements
{
	my ($aggregate, $count, $runs, $shape, $stock, $served) = @_;

	return $session->sql(
		"WITH t AS MATERIALIZED (SELECT times('$shape', $stock) AS stock, times('$shape', $served) AS served)
		 SELECT $aggregate FROM t, generate_series(1, $count) seed, simulate(seed, $runs, stock, served)");
}

sub is_within
{
	my ($value, $low, $high, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return ok($value ne '' && $value >= $low && $value <= $high, "$name ($value)");
}

# Aggregates pass over NULL.  This one is NULL itself unless that share of the statements has figures.
sub given_figures
{
	my ($share, $aggregate) = @_;

	return "CASE WHEN count(speedup_low + speedup_high + saved_ms) >= $share * count(*) THEN $aggregate END";
}

sub coverage { return given_figures($_[0], "avg(($_[1] BETWEEN speedup_low AND speedup_high)::int)") }

for my $shape (@shapes)
{
	# Heavy executions leave many a mean too uncertain for figures.
	my $share = $shape =~ /heavy/ ? 0.45 : 0.85;

	for my $runs (500, 20_000)
	{
		is_within(
			over_statements(coverage($share, 1), 600, $runs, $shape, 1, 1),
			0.9, 0.985, "$shape: after $runs calls, the interval of equal sides covers 1");
	}
	is_within(
		over_statements(coverage(0.85, 3), 200, 200_000, $shape, 3, 1),
		0.9, 0.99, "$shape: the interval covers a speedup of 3");
	is(over_statements('sum(verdicts)', 20, 1_000_000, $shape, 1, 1),
		0, "$shape: an equal statement is never found slower, though each sample is a look");
	is(over_statements('bool_and(slower)', 20, 300_000, $shape, 1, 2),
		't', "$shape: one that takes twice as long is");
	is_within(over_statements('max(total_ms) / 1e6', 5, 1_000_000, $shape, 3, 1),
		1, 1.02, "$shape: measuring a gain of 3 costs under 2%");
}

is(over_statements('count(speedup) + count(saved_ms)', 100, 60, 'steady', 3, 1),
	0, 'a few samples give no figures');
is(over_statements('count(speedup)', 100, 1000, 'steady', 3, 1), 100, '... and 1,000 calls do');
is(over_statements('sum(stock_calls)', 1000, 1, 'steady', 3, 1), 0, 'a first execution is always served');
is_within(over_statements('avg(total_ms) / (1000 * 60000)', 200, 1000, 'steady', 180_000, 60_000),
	1, 1.02, 'a statement that takes a minute pays under 2% from its first calls');
is_within(over_statements('max(total_ms) / 2e6', 5, 2_000_000, 'steady', 50, 1),
	1, 1.02, '... and in time so does one that gains 50 times');
is_within(over_statements(given_figures(1, 'avg(saved_ms / (3e6 - total_ms))'), 5, 1_000_000, 'steady', 3, 1),
	0.98, 1.02, 'saved_ms is what the stock code would have taken more');
is_within(
	over_statements('avg(samples)', 5, 200_000, 'steady', 1, 1) /
	  over_statements('avg(samples)', 5, 200_000, '1 in 100 is heavy', 1, 1),
	0.02, 0.4, 'a narrow interval is sampled less than a wide one');
is_within(over_statements('max(stock_calls) / 3e6', 5, 3_000_000, '1 in 100 is heavy', 1, 1),
	0.003, 0.02, '... and in time so is one that stays wide');
is_within(over_statements('avg(stock_calls) / 1e5', 50, 100_000, 'log-normal', 0.01, 0.01),
	0.003, 0.012, 'a statement of microseconds, for which any trial is costly, has few');
is(over_statements('bool_and(slower)', 100, 3000, 'steady', 1, 1.1),
	't', 'a steady loss of 10% is stopped within 3,000 calls');

for my $ms (0.005, 1, 60_000)
{
	is(over_statements('bool_and(slower)', 300, 300, 'steady', $ms, 2 * $ms),
		't', "a statement of $ms ms is stopped within 300 calls at half speed");
}
is( $session->sql(
		q{SELECT sum(verdicts) FROM CAST('{1, 3}' AS float8[]) ms, generate_series(1, 10000) seed, simulate(seed, 400, ms, ms)}),
	0, '... and no equal one is, though its first samples can be all fast on one side and all slow on the other');

# Each row's time saved has the sign that its interval shows.
my $agrees = 'sign(saved_ms) = (speedup_low > 1)::int - (speedup_high < 1)::int';

is(over_statements(given_figures(0.85, "bool_and($agrees)"), 300, 2000, 'log-normal', 1.2, 1),
	't', 'time is counted only where it shows');
is_within(over_statements(given_figures(0.85, 'avg((saved_ms <> 0)::int)'), 300, 2000, 'log-normal', 1, 1),
	0, 0.1, '... so seldom for equal sides');

is( $session->sql(
		q{SELECT bool_and(slower)
		  FROM generate_series(1, 100) seed,
			   simulate(seed, 2000, times('1 in 100 is heavy', 1), times('steady', 30))}),
	't',
	'a plain loss is stopped as soon, though the time on the stock code is uncertain');

# One call in 500 is nearly all the time, and all the gain.
sub rarely { return "array_fill(0.01::float8, '{499}') || $_[0]::float8" }

my ($intervals, $misses) = split /\|/, $session->sql(
	"SELECT count(speedup), count(*) FILTER (WHERE (4.99 + 25) / (4.99 + 5) NOT BETWEEN speedup_low AND speedup_high)
	 FROM generate_series(1, 100) seed, simulate(seed, 1000000, @{[ rarely(25) ]}, @{[ rarely(5) ]})");

is_within($intervals, 35, 100, 'of 100 statements whose gain lies in rare heavy executions, many have an interval');
is_within($misses, 0, 12, '... and few have one that misses it');

# One statement whose gain changes.
sub go_on
{
	my ($columns, $seed, $runs, $stock, $served) = @_;

	return $session->sql(
		"SELECT $columns FROM simulate($seed, $runs, times('steady', $stock), times('steady', $served))");
}

is(go_on('slower, total_ms < 1.02e6, samples > 1000', 1, 1_000_000, 1, 2),
	't|t|t', 'a slower statement costs under 2% more than on the stock code, and is still sampled');
is(go_on('slower, verdicts', 'NULL', 200_000, 2, 1), 'f|1', '... so it is served again once it gains');
is_within(go_on('speedup', 'NULL', 3_000_000, 2, 1), 1.95, 2.05, '... and its old samples are forgotten');
is(go_on('slower, verdicts', 'NULL', 300_000, 1, 2), 't|2', '... until it loses again');
is(go_on("speedup_high < 1, $agrees", 'NULL', 1_000_000, 1, 2), 't|t', '... and then its row shows no time saved');

# Its first executions meet cold caches.
go_on('true', 1, 150, 8, 5);
is_within(go_on('speedup', 'NULL', 60_000, 3, 0.5), 5.7, 6.3, 'a cold start is soon forgotten');

# One sample on the stock code waits for a lock as long as a million executions.
sub after_lock_wait
{
	my ($columns, $stock, $served) = @_;

	go_on('true', 1, 5000, $stock, $served);
	$session->sql('SELECT add_sample(served => false, ms => 1e6)');
	return go_on($columns, 'NULL', 500_000, $stock, $served);
}

is_within(after_lock_wait('speedup', 2, 1), 1.9, 2.3, 'one wait for a lock does not spoil the figures for long');
is(after_lock_wait('slower', 1, 2), 't', '... nor the verdict');

go_on('true', 1, 500, 50, 1);
$session->sql('SELECT add_sample(served => true, ms => 100)');
is(go_on('speedup_low > 1, speedup_high', 'NULL', 1, 50, 1),
	't|Infinity', 'a gain that is certain shows, though one slow sample leaves its size open');

done_testing;
