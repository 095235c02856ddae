# What served scans hold of a backend's memory, against the stock ones: bitmap scans at most half
# as much again and never a row's worth for each row, and any scan only a constant more.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main', shared_buffers => '64MB');
my $session = LookupTest->new($node);

$session->sql(
	q{CREATE TABLE t (k int, part int) PARTITION BY LIST (part);
	SELECT format('CREATE TABLE t%s PARTITION OF t FOR VALUES IN (%1$s)', n) FROM generate_series(0, 5) n \gexec
	INSERT INTO t SELECT g::int8 * 7919 % 60000, g / 60000 FROM generate_series(0, 359999) g;
	CREATE INDEX ON t (k);
	VACUUM ANALYZE t;
	CREATE VIEW held AS SELECT sum(total_bytes) FROM pg_backend_memory_contexts}
);
$session->quit;

# The bytes that a new backend has gained when the statements have run, and the scans served.
sub gained
{
	my ($lookups, $setup, $sql) = @_;

	$session = LookupTest->new($node);
	$session->sql("$setup; SET buffers.lookups = $lookups; BEGIN; $sql; ROLLBACK; BEGIN");

	my ($before, $after);
	my $moved = $session->counted(
		sub {
			$before = $session->sql('TABLE held');
			$after = $session->sql("$sql; TABLE held; ROLLBACK");
		}
	);

	$session->quit;
	return $after - $before, $moved->{lookups};
}

sub holds_little
{
	my ($name, $allowed, @run) = @_;
	my ($stock) = gained('off', @run);
	my ($served, $scans) = gained('on', @run);

	note "$name: $served bytes in $scans served scans, and $stock in the stock ones";
	return ok($scans > 0 && $stock > 0 && $served <= $allowed->($stock), $name)
	  || diag "$served bytes in $scans served scans, and $stock in the stock ones";
}

sub cursors
{
	my ($count, $query, $rows) = @_;

	return join ';', map { "DECLARE c$_ NO SCROLL CURSOR FOR $query; MOVE $rows c$_" } 1 .. $count;
}

my $half_again = sub { 1.5 * $_[0] };
my $bitmap = only_plan('bitmapscan');

holds_little('a bitmap scan of each of six partitions, all ended but the last',
	$half_again, $bitmap, cursors(1, 'SELECT * FROM t WHERE k < 50000', 299_000));
holds_little("50 cursors on bitmaps of $_ rows", $half_again, $bitmap,
	cursors(50, "SELECT * FROM t0 WHERE k < $_", 5))
  for 10, 500, 20_000;
holds_little('a bitmap of more row IDs than work_mem could list',
	$half_again, "$bitmap; SET work_mem = 64", cursors(20, 'SELECT * FROM t0 WHERE k < 50000', 5));
holds_little(
	'a bitmap scan that is rescanned',
	$half_again, $bitmap,
	cursors(1, 'SELECT (SELECT sum(part) FROM t0 WHERE k < 20000 / g) FROM generate_series(1, 3000) g', 2900));

for my $scan (qw(indexscan indexonlyscan seqscan))
{
	my $setup = only_plan($scan);

	holds_little("50 cursors far into an $scan", sub { $_[0] + 50 * 64 * 1024 },
		$setup, cursors(50, 'SELECT k FROM t0 WHERE k > 5', 9000));
	holds_little(
		"an $scan that is rescanned 3,000 times",
		sub { $_[0] + 64 * 1024 }, $setup,
		cursors(1, 'SELECT (SELECT k FROM t0 WHERE k > g AND k::text <> g::text LIMIT 1)
			FROM generate_series(1, 3000) g', 2900));
}

done_testing();
