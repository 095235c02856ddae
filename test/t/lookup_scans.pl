# Each shape of scan is served, is counted once, and gives the stock server's answers, on a
# primary and on a standby.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $primary = start_lookup_node('primary', max_standby_streaming_delay => -1);
my $session = LookupTest->new($primary);

# The key k is in no relation to a row's place.  Table "sparse" has a page for each row.
$session->sql(
	q{
	CREATE TABLE t (k int, v int, shelf int, name text COLLATE "C", tags int[], span int4range);
	INSERT INTO t SELECT g * 7 % 3000, g, nullif(g % 20, 0), 'Item ' || g, ARRAY[g % 5, g % 11],
		int4range(g, g + 9) FROM generate_series(1, 3000) g;
	CREATE INDEX t_k ON t (k);
	CREATE INDEX t_place ON t (shelf, k DESC);
	CREATE INDEX t_name ON t (name);
	CREATE INDEX t_tags ON t USING gin (tags);
	CREATE INDEX t_span ON t USING gist (span);
	CREATE INDEX t_hash ON t USING hash ((v % 100));
	CREATE INDEX t_brin ON t USING brin (v) WITH (pages_per_range = 2);
	CREATE TABLE sparse WITH (fillfactor = 10) AS
		SELECT g AS k, repeat('-', 500) FROM generate_series(1, 1300) g;
	CREATE INDEX ON sparse (k);
	VACUUM ANALYZE t, sparse}
);
my $standby = start_standby($primary, 'standby');
my $standby_session = LookupTest->new($standby);

my $bitmap = only_plan('bitmapscan');
my $merge = only_plan(qw(indexscan mergejoin));
my $generic = 'SET plan_cache_mode = force_generic_plan';
my $from_index = qr/Index Cond/;
my $to_and_fro = join '; ', map { "FETCH $_ FROM c" } 3, 'PRIOR', 'BACKWARD 5', 'NEXT', 'LAST',
  'NEXT', 'BACKWARD 450', 'RELATIVE 0', 'FORWARD 440', 'ABSOLUTE 370', 'BACKWARD ALL', 'ALL';

# [name, condition, how many rows meet it]
my @conditions = (
	[ 'a lower bound', 'k > 2990', 9 ],
	[ 'an upper bound', 'k <= 5', 6 ],
	[ 'redundant bounds of several types', 'k > 3::int2 AND k >= 4::int8 AND k < 9 AND k < 5000000000', 5 ],
	[ 'a range after an equality', 'shelf = 3 AND k < 100', 5 ],
	[ 'a row comparison', '(shelf, k) > (19, 2900)', 5 ],
	[ 'a prefix', q{name LIKE 'Item 29%'}, 111 ],
	[ 'IS NULL', 'shelf IS NULL', 150 ],
	[ 'IS NOT NULL', 'name IS NOT NULL', 3000 ],
	[ 'a list with NULLs and duplicates', 'k IN (2999, 5, NULL, 5, -1, 1500)', 3 ],
	[ 'lists on two columns', 'shelf IN (3, 4) AND k IN (21, 28, 35)', 2 ],
	[ 'less than any of a list', q{k < ANY ('{2, NULL, 7}')}, 7 ]
);

my @cases = (
	(map { [ $_->{name}, $_->{sql}, %$_{qw(setup plan)}, no_copies => $_->{own_scan} ] } scan_shapes(100, 900)),
	(
		map {
			my ($name, $condition, $count) = @$_;
			my @case = ("SELECT v FROM t WHERE $condition", rows => qr/\A(\d++\n?){$count}\z/);

			[ $name, @case, plan => $from_index, lookups => 1 ],
			  [ "$name, by bitmap", @case, setup => $bitmap, plan => $from_index, lookups => 1 ]
		} @conditions
	),
	[ 'min and max', 'SELECT min(k), max(k) FROM t', rows => '0|2999', lookups => 2 ],
	[ 'a whole index', 'SELECT v FROM t ORDER BY shelf, k DESC', lookups => 1 ],
	[ 'the end of an index', 'SELECT k FROM t ORDER BY k DESC LIMIT 2', rows => "2999\n2998" ],
	[
		'a list as a parameter', q{EXECUTE list('{9, 3, NULL, 9}')},
		setup => $generic,
		plan => qr/ANY \(\$1\)/,
		rows => "3\n9"
	],
	[
		'rescans with changing lists and bounds',
		'SELECT ARRAY(SELECT k FROM t WHERE k = ANY (ARRAY(SELECT generate_series(g, 2 * g - 3)))
			AND k > g ORDER BY k DESC) FROM generate_series(1, 6) g',
		no_copies => 1,
		rows => "{}\n{}\n{}\n{5}\n{7,6}\n{9,8,7}",
		lookups => 6
	],
	(
		map {
			my ($name, $condition, $plan, $lookups) = @$_;

			[
				"a bitmap from $name", "SELECT ctid, v FROM t WHERE $condition",
				setup => "$bitmap; SET cpu_tuple_cost = 1",
				plan => $plan,
				lookups => $lookups
			]
		} [ 'GIN', q{tags @> '{3, 7}'}, qr/t_tags/, 1 ],
		[ 'GiST', 'span @> 500', qr/t_span/, 1 ],
		[ 'a hash index', 'v % 100 = 7', qr/t_hash/, 1 ],
		[ 'two B-trees', q{k < 400 AND name < 'Item 13'}, qr/BitmapAnd/, 2 ],
		[ 'either of a B-tree and GiST', 'k < 9 OR span @> 500', qr/BitmapOr/, 2 ]
	),
	[
		'a lossy bitmap from BRIN', 'SELECT ctid, v FROM t WHERE v BETWEEN 500 AND 600',
		setup => $bitmap,
		plan => qr/Removed by Index Recheck.*lossy/s,
		lookups => 1,
		no_copies => 1
	],
	[
		'a bitmap that outgrows work_mem', 'SELECT ctid FROM sparse WHERE k > 5 AND k <> 700',
		setup => "$bitmap; SET work_mem = 64",
		plan => qr/exact=\d+ lossy=/
	],
	[
		'rescans of a bitmap before its end',
		'SELECT * FROM generate_series(1, 30) g, LATERAL (SELECT v FROM t WHERE shelf = g LIMIT 3) _',
		setup => $bitmap,
		lookups => 30
	],
	[
		'both sides of a merge join, with marks across leaves',
		'SELECT count(*), sum(hashtext(x.v || y.name)) FROM t x JOIN t y USING (shelf)
			WHERE x.shelf < 7 AND y.shelf < 7',
		setup => $merge,
		plan => qr/Merge Join.*\n.*\n +->  Index.*\n(.*\n)* +->  Index.*rows=\d{6}/,
		lookups => 2
	],
	map {
		[
			"a scrollable cursor, $_->{name}",
			"DECLARE c SCROLL CURSOR FOR $_->{sql}; $to_and_fro; CLOSE c",
			setup => $_->{setup},
			script => 1,
			no_copies => scalar $_->{name} =~ /Only/
		]
	} grep { $_->{name} =~ /Scan/ } scan_shapes(100, 900)
);

for my $reader ($session, $standby_session)
{
	$reader->sql('PREPARE list(int8[]) AS SELECT k FROM t WHERE k = ANY ($1)');
	for my $case (@cases)
	{
		$reader->sql('SELECT buffers.drop_all()');
		$reader->served(@$case);
	}
}

# The leader does none of the work, so every lookup counted is a worker's.
my $in_worker = $primary->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';
for my $reader ($session, $standby_session)
{
	for my $shape (grep { $_->{name} !~ /list/ } scan_shapes(100, 900))
	{
		$reader->served(
			"in a parallel worker, $shape->{name}", $shape->{sql},
			setup => "$shape->{setup}; SET max_parallel_workers_per_gather = 1; SET $in_worker = on",
			plan => qr/Workers Launched: 1\n *Single Copy: true/,
			no_copies => $shape->{own_scan}
		);
	}
}

for my $scan ('indexscan', 'bitmapscan')
{
	for my $write (
		'UPDATE t SET k = k + 150 WHERE k BETWEEN 100 AND 400 RETURNING k, v',
		'DELETE FROM t WHERE shelf IN (3, 9) AND k > 2000 RETURNING ctid, v',
		'SELECT ctid, v FROM t WHERE k < 500 ORDER BY k DESC FOR UPDATE',
		'INSERT INTO t SELECT * FROM t WHERE k > 2700 RETURNING v'
	  )
	{
		$session->sql('VACUUM t');
		$session->served("$scan under $write", $write, setup => only_plan($scan), writes => 1);
	}
}

is($_->pinned, 0, 'no frame stays pinned') for $session, $standby_session;
pool_is_sound($_) for $primary, $standby;
$_->quit for $session, $standby_session;

done_testing();
