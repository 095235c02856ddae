# Read-ahead is only advice: nothing runs sooner or more often, nothing waits or fails for it, and
# little is read in vain.
use strict;
use warnings;

use AheadTest;
use BuffersTest;
use LookupTest;
use Test::More;

my $node = start_ahead_node('main');
my $session = AheadTest->new($node);
my $sum = 'SELECT count(*), sum(n) FROM';
my $join = "$sum wanted JOIN big USING (id)";
my $insert = 'INSERT INTO big SELECT new_id, new_name, new_token FROM wanted';

$session->sql(
	q{
	SET join_collapse_limit = 1;
	CREATE FUNCTION loud(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE WARNING ''%'', $1; RETURN $1; END';
	CREATE FUNCTION loud_order(int, int) RETURNS int IMMUTABLE LEAKPROOF RETURN btint4cmp(loud($1), $2);
	CREATE OPERATOR CLASS loud_ops FOR TYPE int USING btree AS
		OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, FUNCTION 1 loud_order(int, int);
	CREATE TABLE own WITH (fillfactor = 10) AS SELECT id, n FROM big WHERE n < 500;
	SET client_min_messages = error;
	CREATE INDEX ON own (id loud_ops);
	SET client_min_messages = warning;
	CREATE TABLE documents (place int, body text);
	ALTER TABLE documents ALTER body SET STORAGE EXTERNAL;
	INSERT INTO documents SELECT g, repeat(g || ' ', 3000) FROM generate_series(100, 159) g;
	CREATE TABLE parted (id int PRIMARY KEY WITH (fillfactor = 10), n int) PARTITION BY RANGE (id);
	CREATE TABLE part PARTITION OF parted FOR VALUES FROM (0) TO (20000) WITH (fillfactor = 10);
	INSERT INTO part SELECT id, n FROM big;
	VACUUM ANALYZE}
);

# Users' code

$session->advises('a filter runs on each row once, in its turn',
	'SELECT loud(n) FROM wanted JOIN big USING (id) WHERE loud(place) > 0', 0.7, 1.25);
$session->advises('and so does a default', "ALTER TABLE big ALTER n SET DEFAULT loud(1); $insert RETURNING loud(id)",
	0.75, 1.25);
$session->advises('a key that must be computed is not', "$sum wanted JOIN big ON big.id = abs(wanted.id)", 0, 0);
$session->advises("a user's comparison is not called",
	"SET LOCAL enable_seqscan = off; $sum generate_series(2, 900, 90) id JOIN own USING (id)", 0, 0);

# Reads in vain

$session->advises('a filter that cannot be tested early', "$join WHERE place % 3 = 0", 0, 0.5);
$session->advises('a subquery that few rows need',
	'SELECT CASE WHEN place % 5 = 0 THEN (SELECT n FROM big WHERE id = wanted.id) END FROM wanted', 0, 0.5);
$session->advises('an update that turns out HOT',
	'UPDATE big SET name = wanted.name FROM wanted WHERE big.id = wanted.id', 0.75, 1.25);
$session->advises('toasted values that are not fetched',
	'SELECT count(body), sum(n) FROM documents JOIN own ON n = place', 0, 0.2);
$session->advises('LIMIT 1', 'SELECT n FROM wanted JOIN big USING (id) LIMIT 1', 0, 0);
$session->advises('LIMIT 20', 'SELECT n FROM wanted JOIN big USING (id) LIMIT 20', 0.7, 1.1);
$session->advises('EXISTS', 'SELECT EXISTS (SELECT FROM wanted JOIN big USING (id) WHERE n + place > 0)', 0, 0);

# Switches

for my $sql ($join, $insert)
{
	$session->advises('effective_io_concurrency = 0', "SET LOCAL effective_io_concurrency = 0; $sql", 0, 0);
}
for my $concurrency (2, 8)
{
	my $advised = $session->cold(
		"SET LOCAL effective_io_concurrency = $concurrency;
		DECLARE c CURSOR FOR SELECT n FROM wanted JOIN big USING (id); MOVE 2 c", 'on')->{advised};

	ok($advised >= 2 * $concurrency && $advised <= 3 * $concurrency + 4,
		"at $concurrency, so many leaves and so many rows are under way")
	  or diag $advised;
}
$session->sql('ALTER SYSTEM SET buffers.enabled = off; SELECT pg_reload_conf()');
$session->sql('SELECT pg_sleep(0.01)') until $session->sql('SHOW buffers.enabled') eq 'off';
$session->advises('buffers.enabled = off', $insert, 0, 0);
$session->sql('ALTER SYSTEM RESET buffers.enabled; SELECT pg_reload_conf()');
$session->sql('SELECT pg_sleep(0.01)') until $session->sql('SHOW buffers.enabled') eq 'on';

# Locks

my $blocker = LookupTest->new($node);
my $toast = $session->sql(q{SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'documents'});

$session->sql(q{SET lock_timeout = '2s'});
$blocker->sql("BEGIN; REINDEX TABLE $toast; LOCK ONLY parted");
$session->advises('a locked TOAST index is not waited for', 'SELECT count(body), sum(place) FROM documents', 0, 0);
$session->advises("nor is a partition's parent", "$sum wanted JOIN part USING (id); TABLE seen_locks", 0.75, 1.25);
$blocker->sql('ROLLBACK');
$blocker->quit;

# Damage.  The first rows' keys lead to the sound first halves of the files, and the others to noise.

$session->sql(
	q{CREATE TABLE early WITH (fillfactor = 10) AS
		SELECT id, name, repeat('-', 300) FROM (SELECT * FROM big ORDER BY name) _ WHERE id < 8000 AND name < '7' LIMIT 3;
	INSERT INTO early SELECT id, name, repeat('-', 300) FROM big WHERE id > 10000 AND name > '9' AND n % 13 = 0;
	VACUUM ANALYZE early;
	DELETE FROM pg_statistic WHERE starelid = 'big'::regclass}
);
my %paths = map { $_ => $node->data_dir . '/' . $session->sql("SELECT pg_relation_filepath('$_')") }
  qw(big_pkey big_name early);

srand 1;
for my $bytes (20, 400, 8192)
{
	$session->quit;
	$node->stop;
	for my $relation (keys %paths)
	{
		open my $file, '+<:raw', $paths{$relation} or die "cannot open $relation: $!";
		my $blocks = (-s $file) / 8192;

		for my $block (($relation eq 'early' ? 12 : int $blocks * 0.55) .. $blocks - 1)
		{
			seek $file, 8192 * $block, 0 or die "cannot seek: $!";
			read $file, my $page, 8192 or die "cannot read: $!";
			next if $relation ne 'early' && unpack('L', substr $page, 8184, 4) > 0;    # an inner page

			# Tuples lie at a page's end, and line pointers at its start.
			substr($page, ($_ % 4 ? 8191 - rand 1000 : rand 100), 1) = chr rand 256 for 1 .. $bytes;
			seek $file, 8192 * $block, 0 or die "cannot seek: $!";
			print $file $page;
		}
		close $file or die "cannot write $relation: $!";
	}
	$node->start;
	$session = AheadTest->new($node);
	$session->sql('SET io_combine_limit = 1') if $node->pg_version >= 17;
	for my $key (qw(id name))
	{
		$session->advises(
			"$bytes bad bytes on each page that only later keys by $key would reach",
			"SET LOCAL effective_io_concurrency = 64;
			DECLARE c CURSOR FOR SELECT n FROM early JOIN big USING ($key); FETCH 2 c", 1, 100);
	}
}
$session->quit;

done_testing();
