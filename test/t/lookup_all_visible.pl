# A page whose all-visible bit is wrong gets a copy, and the rows on that are still judged one by one.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main', max_prepared_transactions => 1);
disable_checksums($node);
my $session = LookupTest->new($node);

# Keys 1 to 5 are deleted, 6 to 10 have a heap-only version, 11 to 15 moved to 111 to 115, and
# 16 to 20 are locked.  The insertion of 31 to 35 failed, and that of 36 to 40 is in doubt,
# which keeps the later changes from being cleaned up.
my $changes = q{
	CREATE TABLE t AS SELECT g AS k, 0 AS v FROM generate_series(1, 30) g;
	CREATE INDEX t_k ON t (k);
	VACUUM (FREEZE) t;
	BEGIN; INSERT INTO t SELECT generate_series(36, 40); PREPARE TRANSACTION 'in doubt';
	DELETE FROM t WHERE k + 0 <= 5;
	UPDATE t SET v = 1 WHERE k + 0 BETWEEN 6 AND 10;
	UPDATE t SET k = k + 100 WHERE k + 0 BETWEEN 11 AND 15;
	SELECT FROM t WHERE k + 0 BETWEEN 16 AND 20 FOR SHARE;
	BEGIN; INSERT INTO t SELECT generate_series(31, 35); ROLLBACK};
my @keys = (6 .. 10, 16 .. 30, 111 .. 115);

for my $hints ('with hint bits', 'without')
{
	$session->sql($changes);
	$session->sql('SELECT count(*) FROM t WHERE k + 0 > 0') if $hints ne 'without';
	$session->quit;
	patch_relation($node, 't', 10, pack 'S', 4);
	$session = LookupTest->new($node);

	for my $shape (scan_shapes(1, 120))
	{
		$session->sql("SELECT buffers.drop_all(); $shape->{setup}");
		is($session->sql(q{SELECT buffers.prewarm('t')}), 1, 'the page is copied');

		# A merge join keeps its inner rows, so those never come from a copy.
		$session->answers_with(0 + ($shape->{name} !~ /merge/), "$shape->{name} skips what is not visible, $hints",
			$shape->{sql}, join "\n", $shape->{order} < 0 ? reverse @keys : @keys);
	}
	$session->sql(only_plan('indexscan'));
	$session->prewarm('t');
	$session->answers('a superseded row gives its new version', 'SELECT v FROM t WHERE k = 7', 1);
	$session->sql(q{ROLLBACK PREPARED 'in doubt'; DROP TABLE t});
}

$session->quit;
pool_is_sound($node);

done_testing();
