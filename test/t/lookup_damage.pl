# Damage that the stock scan survives: a wrong all-visible bit, and pages that it never reads.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use RaceTest;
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
		$session->answers("$shape->{name} skips what is not visible, $hints",
			$shape->{sql}, join "\n", $shape->{order} < 0 ? reverse @keys : @keys);
	}
	$session->sql(only_plan('indexscan'));
	$session->prewarm('t');
	$session->answers('a superseded row gives its new version', 'SELECT v FROM t WHERE k = 7', 1);
	$session->sql(q{ROLLBACK PREPARED 'in doubt'; DROP TABLE t});
}

# A loop prefetches for the keys of outer rows that its filter then rejects.  Their leaves, from
# key 20,000 on, keep their headers and are otherwise noise.
$session->sql(
	'CREATE TABLE t AS SELECT g AS k, g AS v FROM generate_series(1, 30000) g;
	CREATE INDEX t_k ON t (k);
	CREATE TABLE probe AS SELECT g * 7919 % 30000 AS key FROM generate_series(1, 400) g;
	VACUUM ANALYZE t, probe'
);
my $join = 'SET enable_seqscan = on;
	SELECT count(*), sum(v) FROM probe LEFT JOIN t ON k = key WHERE key % 30000 < 19000';
my $answer = $session->sql("SET buffers.lookups = off; $join");
my $path = $node->data_dir . '/' . $session->sql(q{SELECT pg_relation_filepath('t_k')});

$session->quit;
$node->stop;
srand 1;
open my $file, '+<:raw', $path or die "cannot open $path: $!";
for my $block (57 .. 80)
{
	seek $file, $block * 8192 + 24, 0 or die "cannot seek in $path: $!";
	print $file pack 'C*', map { rand 256 } 1 .. 8192 - 24 - 16;
}
close $file or die "cannot write $path: $!";
$node->start;

my $reader = session($node);
$reader->must(q{SELECT buffers.prewarm('t_k'), buffers.prewarm('t')});
for my $pages ('copies', 'located pages')
{
	is($reader->stop($join, 'keys-foreseen:3')->finish, $answer, "noise in $pages only misleads a prefetch");
	$reader->must('SELECT buffers.drop_all()');
}
pool_is_sound($node);

done_testing();
