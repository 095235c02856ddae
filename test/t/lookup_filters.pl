# Conditions on the page: wide rows, lists in every form that an array can take, filters that do not
# pay, and what changes under an open cursor.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Test::More;

my $node = start_lookup_node('main', enable_seqscan => 'on');
my $session = LookupTest->new($node);

# Of the 45 columns after k, the first 19 have a fixed width.  Each is NULL in one row of 50.
my @columns = map {
	my $value = $_ >= 20 && $_ % 3 == 0 ? "repeat('x', k % 7 * 30)" : '(k % 10)::' . qw(int2 int8 int4) [ $_ % 3 ];

	"CASE WHEN k % 50 <> $_ THEN $value END AS c$_"
} 1 .. 45;

$session->sql(
	qq{CREATE FUNCTION filtered() RETURNS bigint AS 'buffers', 'buffers_test_filtered' LANGUAGE C;
	CREATE TABLE wide AS SELECT k, @{[ join ', ', @columns ]} FROM generate_series(1, 5000) k;
	CREATE TYPE two AS (x int, y int);
	CREATE TABLE t AS SELECT k, k % 100 AS n, (k % 100)::int2 AS small, (k % 100)::numeric AS exact,
		'word ' || k % 100 AS word, md5((k % 100)::text)::uuid AS token, ROW(k, 1)::two AS pair
		FROM generate_series(1, 1000) k;
	CREATE TABLE lists (id int, numbers int[], words text[]);
	INSERT INTO lists SELECT id, array_agg(n), array_agg('word ' || n)
		FROM (VALUES (1, 2), (2, 200), (3, 20000)) _(id, length), generate_series(98, 97 + length) n GROUP BY id;
	VACUUM ANALYZE});

sub rejected_on_page
{
	return $session->sql("SELECT filtered() AS before \\gset\n$_[0] \\gset\nSELECT filtered() - :before");
}

# counts($from, $rows, $rejected): that many rows, and that many rejected on the page.  By default
# those are all the others of t but 16.
sub counts
{
	my ($from, $rows, $rejected) = @_;

	$session->served($from, "SELECT count(*) FROM $from", rows => $rows, no_copies => 1);
	is(rejected_on_page("SELECT count(*) FROM $from"), $rejected // 984 - $rows, '... with the rows rejected on the page');
	return;
}

counts('wide WHERE c44 = 3 AND c22 = 3 AND c43 > 2 AND c17 = 3 AND c2 < 4', 400, 4584);
counts(q{wide WHERE c19 = 3 AND c21 IS NOT NULL AND c13 IS NULL AND c45 <> 'x'}, 100, 4884);

# Most rows pass these.  Only where the server would repeat the work is it left to the node.
my $most = 'c44 > 0 AND c43 >= 0 AND c41 >= 0 AND c40 >= 0 AND c38 >= 0';

is(rejected_on_page("SELECT count(c1) FROM wide WHERE $most"), 884, 'a filter stays on the page while it pays');
cmp_ok(rejected_on_page("SELECT count(c45) FROM wide WHERE $most"), '<', 90, '... but not if the row is walked again');
cmp_ok(rejected_on_page("SELECT count(*) FROM wide WHERE $most AND k % 77 + 1 > 0"), '<', 90, '... or tested again');

my $calls = join ' AND ', map { "exact <> $_" } 101 .. 130;

cmp_ok(rejected_on_page("SELECT count(*) FROM t WHERE $calls AND exact < 0"), '<', 500, '... or it makes many calls');

cmp_ok(rejected_on_page('SELECT count(*) FROM t WHERE exact = ANY (ARRAY(SELECT generate_series(101.0, 300)))'),
	'<', 500, '... as for a long list');

my $late = 'SELECT count(c45) FROM wide WHERE c44 > 0 AND k < 1000';

$session->served('a filter that pays only later', $late, no_copies => 1);
cmp_ok(rejected_on_page($late), '>', 3500, '... is taken up again');
$session->served('... with the parameters of that time',
	'SELECT ARRAY(SELECT (SELECT count(c45) FROM wide WHERE c44 > 0 AND k < g) FROM unnest(ARRAY[5000, 9, 5000, 20]) g)',
	no_copies => 1);

SKIP:
{
	skip 'this server has no JIT', 1 if $session->sql('SET jit = on; SELECT pg_jit_available(); RESET jit') eq 'f';
	$session->sql('BEGIN; SET LOCAL jit = on; SET LOCAL jit_above_cost = 0; SET LOCAL jit_optimize_above_cost = 0');
	is(rejected_on_page('SELECT count(*) FROM t WHERE k > 0 AND k <> -1 AND n > 49 AND small > 89'),
		484, 'optimized code is left all but three conditions');
	$session->sql('COMMIT');
}

# The server hashes nine constants or more.
counts('t WHERE n IN (' . join(', ', 1 .. 16) . ')', 160);
counts('t WHERE n IN (' . join(', ', 1 .. 17) . ')', 170, 0);
counts('t WHERE exact IN (' . join(', ', 1 .. 8) . ')', 80);
counts('t WHERE exact IN (' . join(', ', 1 .. 9) . ')', 90, 0);
counts(q{t WHERE small = ANY ('{7, 65544}'::int8[])}, 10);
counts(q{t WHERE n > ANY ('{{99, 97}, {98, 200}}'::int2[])}, 20);
counts(q{t WHERE n = ANY ((SELECT '{}'::int[])::int[])}, 0);
counts(q{t WHERE n = ANY ((SELECT NULL::int[])::int[])}, 0);
counts(q{t WHERE word IN ('word 1', 'word', NULL, 'word 22')}, 20);
counts(q{t WHERE word < ANY ('{"", "word 10"}'::text[] COLLATE "C")}, 20);
counts(q{t WHERE token IN (md5('7')::uuid, md5('none')::uuid, md5('8')::uuid)}, 20);

# These arrays have a short header, a long one, and a pointer to the TOAST table.  The last sends
# the filter back to the node, with one row to go.
for my $id (1 .. 3)
{
	my $rejected = $id < 3 ? 982 : 981;

	counts("t WHERE k > 997 AND n = ANY ((SELECT numbers FROM lists WHERE id = $id)::int[])", 2, $rejected);
	counts("t WHERE k > 997 AND word = ANY ((SELECT words FROM lists WHERE id = $id)::text[])", 2, $rejected);
}

counts('t WHERE pair = ANY (ARRAY[' . join(', ', map { "ROW($_, 0::bigint)" } 50 .. 59) . '])', 0, 0);

# An array is searched where it lies.
$session->sql(
	q{CREATE TABLE parts (part int, n int) PARTITION BY LIST (part);
	SELECT format('CREATE TABLE part%s PARTITION OF parts FOR VALUES IN (%1$s)', n) FROM generate_series(0, 19) n \gexec
	INSERT INTO parts SELECT g % 20, -g FROM generate_series(1, 400) g});

my ($served, $stock) = map {
	$session->sql(
		"BEGIN; SET LOCAL buffers.lookups = $_;
		DECLARE c CURSOR FOR SELECT count(*) FROM parts WHERE n = ANY (ARRAY(SELECT generate_series(1, 50000))); MOVE c;
		SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name !~ 'Cache|index'; COMMIT")
} qw(on off);
cmp_ok($served, '<', $stock + 20 * 20_000, 'a large array takes no memory for each partition');

# A page's rejected rows are counted at its end.  This one would take seconds.
$session->sql(q{CREATE TABLE page AS SELECT k, 'a' AS word FROM generate_series(1, 226) k});

my $before = $session->sql('SELECT filtered()');
my (undef, $error) = $session->attempt(
	q{SET statement_timeout = 300;
	SELECT count(*) FROM page WHERE k > 16 AND word = ANY ((SELECT array_fill('b'::text, '{4000000}'))::text[])});

like($error . $session->sql('RESET statement_timeout; SELECT filtered()'), qr/57014.*\n$before\z/s,
	'a cancel ends the search of a long list');

# The cursor has rejected too few rows to have a filter of its own, when the change comes.
my $function = q{FUNCTION is_same(int, int) RETURNS bool IMMUTABLE STRICT};

$session->sql(
	qq{CREATE $function LANGUAGE internal AS 'int4eq'; CREATE OPERATOR === (FUNCTION = is_same, LEFTARG = int, RIGHTARG = int);
	CREATE COLLATION passing (locale = 'C')});
for my $case (
	[ 'a function is replaced', 'n === 1', "CREATE OR REPLACE $function LANGUAGE internal AS 'int4ne'" ],
	[ 'a function is dropped', 'n === 1', 'DROP FUNCTION is_same CASCADE' ],
	[ 'a collation is dropped', q{word = 'word 1' COLLATE passing}, 'DROP COLLATION passing' ])
{
	my ($name, $condition, $change) = @$case;

	$session->served("$name under an open cursor",
		"DECLARE c CURSOR FOR SELECT k FROM t WHERE $condition; FETCH c; $change; FETCH 2 c",
		script => 1, writes => 1, no_copies => 1, rows => "1\n101\n201");
}
$session->quit;

done_testing();
