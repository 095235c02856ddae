# Where an index's order, its operators and its support function disagree, a served scan gives
# the stock scan's rows.  Taking all between the two ends of a range would not.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main');
my $session = LookupTest->new($node);
my @scans = qw(indexscan indexonlyscan bitmapscan);

if ($session->asserts_index_order)
{
	$session->quit;
	plan skip_all => "the server's assertions allow no such index";
}

# rows_where() has the rows of t that meet a condition, by the plan that the settings leave.
$session->sql(
	q{CREATE FUNCTION rows_where(lookups text, condition text, direction text) RETURNS text[]
	LANGUAGE plpgsql AS $$
	DECLARE
		found text[];
	BEGIN
		PERFORM set_config('buffers.lookups', lookups, true);
		EXECUTE format('SELECT ARRAY(SELECT ROW(k, n)::text FROM t WHERE %s ORDER BY k %s)',
					   condition, direction) INTO found;
		RETURN found;
	END $$;
	CREATE FUNCTION true_rows(condition text) RETURNS text[]
	SET enable_seqscan = on SET enable_indexscan = off SET enable_bitmapscan = off
	RETURN rows_where('off', condition, '')}
);

# same_rows($name, @conditions): for each kind of scan, that it has the stock scan's rows in both
# directions.  Those need not be the true ones.
sub same_rows
{
	my ($name, @conditions) = @_;
	my $list = 'unnest(ARRAY[' . join(', ', map { "\$q\$$_\$q\$" } @conditions) . ']) condition';

	for my $scan (@scans)
	{
		$session->prewarm('t', 't_k') if $scan ne 'indexscan';
		my $result = $session->measure(
			only_plan($scan) . ";
			SELECT format('%s %s: %s rows on, %s off, %s by a sequential scan', condition, direction,
				cardinality(served), cardinality(stock), cardinality(true_rows(condition)))
			FROM $list, unnest('{ASC, DESC}'::text[]) direction,
				rows_where('on', condition, direction) served,
				rows_where('off', condition, direction) stock
			WHERE served <> stock LIMIT 3"
		);

		is($result->{rows}, '', "$name, by $scan");
		cmp_ok($result->{lookups}, '>=', 2 * @conditions, '... which was served') if $result->{rows} eq '';
	}
	return;
}

sub create_table
{
	my ($type, $rows) = @_;

	$session->sql(
		"DROP TABLE IF EXISTS t; CREATE TABLE t (k $type, n int);
		INSERT INTO t SELECT k, row_number() OVER () FROM ($rows) _(k);
		CREATE INDEX t_k ON t (k, n); VACUUM ANALYZE t"
	);
	return;
}

# A local time that a zone skips is read as a later one, so the comparison of a timestamp with a
# timestamptz is not monotonic.  Each change is [zone, the local time at which it begins].
for my $change (
	[ 'America/New_York', '2024-03-10 02:00' ],
	[ 'America/New_York', '2024-11-03 01:00' ],
	[ 'Australia/Lord_Howe', '2024-10-06 02:00' ],
	[ 'Pacific/Apia', '2011-12-30 00:00' ])
{
	my ($zone, $start) = @$change;
	my $step = $zone =~ /Apia/ ? '24 minutes' : '1 minute';

	$session->sql("SET timezone = '$zone'");
	for my $types ([qw(timestamp timestamptz)], [qw(timestamptz timestamp)], [qw(timestamptz date)])
	{
		my ($column, $key) = @$types;
		my @keys = map { "(timestamp '$start' + $_ * interval '$step')::$key" } -5, 0, 20, 45, 60, 65, 70, 110, 240;
		my @conditions = map { ("k = $_", "k >= $_", "k < $_", "(k, n) > ($_, 0)") } @keys;

		for my $low (0 .. $#keys - 2)
		{
			push @conditions, "k >= $keys[$low] AND k < $keys[-1]",
			  "k >= $keys[$low] AND k < timestamp '$start' + 240 * interval '$step'",
			  "k > $keys[$low] AND k <= $keys[ $low + 2 ]", "k = ANY (ARRAY[@{[ join ', ', @keys[ $low .. $low + 2 ] ]}])",
			  "k = ANY (ARRAY[$keys[$low], $keys[4], $keys[6]])";
		}
		create_table($column,
			"SELECT $column '$start' + g * interval '$step' FROM generate_series(-1560, 1000) g");
		same_rows("$column against $key around $start in $zone", @conditions);
	}
}

$session->sql(q{SET timezone = 'America/New_York'; } . only_plan('indexscan'));
create_table('timestamp', q{SELECT generate_series(timestamp '2024-03-09', '2024-03-12', '1 min')});

# From 17 on the server's own scan skips the test of some entries, and takes five that fail it.
my $skipped = q{SELECT count(*) FROM t WHERE k >= timestamptz '2024-03-10 03:05-04' AND k < '2024-03-10 06:00'};
my $stock = $session->sql("SET buffers.lookups = off; $skipped; RESET buffers.lookups");

note "the stock scan has $stock rows";
is($session->sql($skipped), $node->pg_version < 17 ? 230 : $stock, 'a range that begins in the skipped hour');

SKIP:
{
	skip 'needs ICU', 1 unless $session->sql(q{SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu'});

	# The support function of citext follows the column's collation, and its equality does not.
	$session->sql(
		q{CREATE EXTENSION citext;
		CREATE COLLATION letters (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
		CREATE COLLATION drifting (provider = icu, locale = 'en-u-ka-shifted')}
	);
	my $words = "'{resume, r\xc3\xa9sum\xc3\xa9, RESUME, Resum\xc3\xa9, rest, result}'::text[]";
	my @on_words = map {
		("k = $_", "k = $_ AND n > 3", "k >= $_ AND k <= $_", "k > $_", "k < $_", "k IN ($_, 'rest')")
	} "'resume'", "'r\xc3\xa9sum\xc3\xa9'";

	for my $type ('citext COLLATE letters', 'text COLLATE letters', 'char(9) COLLATE letters')
	{
		for my $copies (1, 400)
		{
			create_table($type, "SELECT word FROM generate_series(1, $copies) g, unnest($words) word ORDER BY g");
			same_rows("$type with $copies of each word", @on_words);
		}
	}

	# As after an upgrade of the operating system.  A session keeps the collation that it has loaded.
	my $locale = $node->pg_version >= 17 ? 'colllocale' : 'colliculocale';
	my $set_locale = sub {
		$session->sql("UPDATE pg_collation SET $locale = '$_[0]' WHERE collname = 'drifting'");
		$session->quit;
		$session = LookupTest->new($node);
	};
	my @names = qw(aa ab a-c ad a-e af ag);
	my @on_names = map { ("k = '$_'", "k = '$_' AND n > 0", "k >= '$_' AND k <= 'af'", "k < '$_'") } @names;

	for my $copies (1, 300)
	{
		$set_locale->('en-u-ka-shifted');
		create_table('text COLLATE drifting',
			"SELECT name FROM generate_series(1, $copies) g, unnest('{@{[ join ',', @names ]}}'::text[]) name");
		$set_locale->('en');
		isnt(
			$session->sql(
				only_plan('indexscan') . q{;
				SELECT count(*) FROM unnest('{aa, ab, a-c, ad, a-e, af, ag}'::text[]) name
				WHERE NOT rows_where('off', format('k = %L', name), '') @> true_rows(format('k = %L', name))}
			),
			0,
			'the index is out of order, and the stock scan misses rows');
		same_rows("a misordered index with $copies of each name", @on_names);

		for my $scan (qw(indexscan bitmapscan))
		{
			my $deleted = $session->measure(
				only_plan($scan) . ';' . join ';',
				map {
					"BEGIN; WITH gone AS (DELETE FROM t WHERE k = '$_' AND n > 0 RETURNING k)
					SELECT DISTINCT k FROM gone WHERE k <> '$_'; ROLLBACK"
				} @names
			);

			is_deeply([ $deleted->{rows}, $deleted->{lookups} >= @names ], [ '', 1 ],
				"a DELETE by a served $scan takes no other key's rows");
		}
	}
}
$session->quit;

done_testing();
