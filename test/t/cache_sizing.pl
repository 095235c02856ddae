# buffers.sizing, on work whose curve is known.  bench/suites/sizing.sh compares it with restarts.
use strict;
use warnings;
use feature 'state';

use BuffersTest;
use LookupTest;
use Test::More;

# 1,024 buffers.  One row to a page: "big" is three times that, and "medium" 0.4 times.
my $node = start_lookup_node('main', shared_buffers => '8MB');

$node->safe_psql(
	'postgres', q{
	CREATE TABLE big WITH (fillfactor = 10) AS SELECT id, ''::char(500) AS filler FROM generate_series(0, 3071) id;
	CREATE TABLE medium WITH (fillfactor = 10) AS SELECT * FROM big LIMIT 400;
	CREATE INDEX ON big (id);
	VACUUM (FREEZE, ANALYZE)});

# lookups($pages, $count): reads random rows among the table's first.
sub lookups
{
	state $seed = 0;

	$seed++;
	return "SELECT count((SELECT filler FROM big WHERE id = abs(hashint4extended(n, $seed) % $_[0])))
		FROM generate_series(1, $_[1]) n;";
}

sub curve
{
	my ($server, $work) = @_;

	$server->safe_psql('postgres', $work) if $work;
	return $server->safe_psql('postgres',
		q{SELECT string_agg(coalesce(round(read_ratio::numeric, 3)::text, '-'), ' ' ORDER BY factor) FROM buffers.sizing});
}

# curve_is($curve, $name, @ratios): each within 0.06.
sub curve_is
{
	my ($curve, $name, @expected) = @_;
	my @ratios = split ' ', $curve;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return ok(@ratios == 7 && !(grep { $ratios[$_] eq '-' || abs($ratios[$_] - $expected[$_]) > 0.06 } 0 .. 6), $name)
	  || diag "got $curve, expected @expected";
}

my $unknown = '- - - - - - -';
my $reset = 'SELECT buffers.reset_stats();';
my $uniform = lookups(3072, 20_000) . $reset . lookups(3072, 10_000);

# A cache that holds a share of the table misses the rest.
my @uniform = map { $_ < 3 ? (1 - $_ / 3) / (2 / 3) : 0 } 0.25, 0.5, 1, 2, 4, 8, 16;

$node->restart;
is( $node->safe_psql('postgres', q{SELECT string_agg(factor || ':' || bytes / 2 ^ 20, ' ') FROM buffers.sizing}),
	'0.25:2 0.5:4 1:8 2:16 4:32 8:64 16:128', 'the sizes');
is(curve($node, lookups(3072, 500)), $unknown, 'a few reads give no figures');
curve_is(curve($node, $uniform), 'uniform access', @uniform);
is(curve($node, $reset), $unknown, 'a reset clears them');
is(curve($node, 'SET buffers.track_sizing = off;' . lookups(3072, 10_000)), $unknown, 'the setting stops the sample');
is(curve($node, 'CREATE TEMP TABLE own (LIKE big) WITH (fillfactor = 10); INSERT INTO own SELECT id, 0 FROM generate_series(1, 3000) id;'
			  . 'SELECT count(*) FROM own;' x 2),
	$unknown, 'a temporary table is not in it');

# Hot pages that go through copies stay in the models, as their originals do in shared_buffers.
$node->safe_psql('postgres', q{SELECT buffers.prewarm('big_id_idx');} . lookups(120, 10_000));
my $mixed = 'SELECT count((SELECT filler FROM big WHERE id = abs(hashint4(n)) % CASE n % 4 WHEN 0 THEN 3072 ELSE 120 END))
	FROM generate_series(1, 40000) n;';
curve_is(curve($node, $mixed . $reset . $mixed), 'a hot set changes little', 1.38, 1.25, 1, 0.5, 0, 0, 0);
cmp_ok(stat_of($node, 'copy_hits'), '>', 60_000, '... and was read from copies');

# Old history fades with reads, and with time.
# Twice the memory halves the reads of the old work, and ends those of the new.  Together that is 0.23.
my @ratios = split ' ', curve($node, $reset . lookups(3072, 100_000) . lookups(1700, 200_000));
ok($ratios[3] > 0 && $ratios[3] < 0.15, 'new work outweighs the old') or diag "@ratios";
is($node->safe_psql('postgres', 'SET buffers.test_seconds_ahead = 3600; SELECT count(read_ratio) FROM buffers.sizing'),
	7, 'figures last an hour');
is($node->safe_psql('postgres', 'SET buffers.test_seconds_ahead = 86400; SELECT count(read_ratio) FROM buffers.sizing'),
	0, '... but not a day');

# A table gets a ring while it is over a quarter of shared_buffers, so it is read each time though it would fit.
$node->restart;
curve_is(curve($node, 'SELECT count(*) FROM medium;' . $reset . 'SELECT count(*) FROM medium;' x 10),
	'sequential scans', 1, 1, 1, 0, 0, 0, 0);
$node->restart;
curve_is(curve($node, 'SET buffers.bulk_reads = on;' . $uniform), 'more memory does not help a ring', (1) x 7);

# Rows that were just written are in shared_buffers at any size.
is( curve($node, $reset . 'CREATE TABLE fresh (LIKE big) WITH (fillfactor = 10); CREATE INDEX ON fresh (id);
	DO $$ BEGIN FOR n IN 1..4000 LOOP
		INSERT INTO fresh VALUES (n, 0); PERFORM filler FROM fresh WHERE id = n;
	END LOOP; END $$'),
	$unknown, 'a page that was not read is no miss');

my $standby = start_standby($node, 'standby');
curve_is(curve($standby, $uniform), 'a standby has its own curve', @uniform);

done_testing;
