# Nested loops prefetch for their next keys from pages that they have not pinned.
# Whatever is on those pages, the answer stays the same.
use strict;
use warnings;

use List::Util qw(sum);
use RaceTest;
use ScanRace;
use ScanShapes;
use Test::More;

my ($node, $main) = start_scan_races(shared_buffers => '4MB', join_collapse_limit => 1);

# Keys that are far apart.  Some are null, and the last column is missing from the older rows.
$main->must(
	'CREATE EXTENSION pg_buffercache; CREATE EXTENSION pg_prewarm;
	CREATE TABLE probe AS SELECT n, nullif(n * 7919 % 25000, 7919 * 3) AS key FROM generate_series(1, 60) n;
	ALTER TABLE probe ADD late int DEFAULT 12345;
	INSERT INTO probe SELECT n, n * 7919 % 25000, n * 300 FROM generate_series(61, 80) n;
	CREATE INDEX ON probe (n);
	VACUUM ANALYZE probe'
);
create_marked($main, 'flood', 700);

my %big = (rows => 'SELECT n, n FROM generate_series(1, 25000) AS n', dead => 'k BETWEEN 9000 AND 12000');
my @keys = map { $_ * 7919 % 25000 } grep { $_ != 3 } 1 .. 80;
my @found = grep { $_ < 9000 || $_ > 12000 } @keys;
my $join = 'SELECT v FROM probe LEFT JOIN t ON k = key WHERE n > 0';

my %scans = (
	'a loop over an index scan' => [ only_plan('indexscan'), $join ],
	'a loop over a sequential scan' =>
	  [ only_plan('indexscan') . '; SET enable_seqscan = on', $join =~ s/ WHERE n > 0//r ],
	'a chain of loops, whose key is null where the first found no row' => [
		only_plan('indexscan'),
		'SELECT u.v FROM probe LEFT JOIN t ON k = key LEFT JOIN t u ON u.k = t.v WHERE n > 0'
	]
);

my %changes = (
	'leaves split' => index_grows_by('SELECT n * 5, 0 FROM generate_series(1, 5000) AS n'),
	'leaves are deleted' => "$vacuum; SELECT bool_or(type = 'd')
		FROM generate_series(20, 40) AS block, bt_page_stats('t_k', block)",
	'buffers are given to other pages' => q{SELECT count(pg_prewarm('flood')) FROM generate_series(1, 12) \gset
		SELECT count(*) <= 2 FROM pg_buffercache WHERE relfilenode = pg_relation_filenode('t_k')}
);

my $turn = 0;
for my $scan (sort keys %scans)
{
	my ($setup, $sql) = @{ $scans{$scan} };

	for my $change (sort keys %changes)
	{
		race "$scan: $change", %big,
		  setup => $setup,
		  query => "SELECT count(v), sum(v) FROM ($sql OFFSET 0) _",
		  point => 'keys-prefetched',
		  change => $changes{$change},
		  answer => @found . '|' . sum(@found),
		  ways => [ $change =~ /buffers/ ? 'primary outdated' : $ScanRace::ways[ (0, 1, 3, 4)[ $turn++ % 4 ] ] ];
	}
}

done_testing;
