# The pagefile example: its functions, their races, and what survives a restart.
use strict;
use warnings;

use BuffersTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use CapiTest;
use Test::More;

my $node = start_source_node('pagefile', fsync => 'on');
my ($s, $other) = map { session($node) } 1 .. 2;
my $directory = $node->data_dir . '/pagefile';
my $evict = over(600, 'count(pagefile_read(99, n))');

$s->must(
	q{CREATE FUNCTION mark(file int, block bigint) RETURNS text
	  RETURN encode(btrim(pagefile_read(file, block), '\x00'), 'escape')});

# Queries to write "<tag><block>" to a file's first blocks, and to count those that have it.
sub fill
{
	my ($file, $blocks, $tag) = @_;

	return over($blocks, "count(pagefile_write($file, n, ('$tag' || n)::bytea))");
}

sub intact
{
	my ($file, $blocks, $tag) = @_;

	return over($blocks, "count(*) FILTER (WHERE mark($file, n) = '$tag' || n)");
}

is($s->run('SELECT pagefile_flush(1), pagefile_truncate(1, 0), pagefile_drop(1)'),
	'||', 'a file that was never written can be flushed, truncated and dropped');
is($s->must('SELECT length(pagefile_read(1, 3)), mark(1, 3)'), '8192|', 'and reads as zeros');
$s->must(q{SELECT pagefile_write(1, 3, repeat('x', 8192)::bytea)});
is($s->must('SELECT length(mark(1, 3))'), 8192, 'data can fill a page');
$s->must(q{SELECT pagefile_write(1, 3, 'short')});
is($s->must('SELECT mark(1, 3)'), 'short', 'shorter data is padded with zeros');
ok(!-e "$directory/1", 'nothing is written yet');
$s->must('SELECT pagefile_flush(1)');
is(slurp_file("$directory/1"), pack('x24576 a8192', 'short'), 'flush puts the page in its place');

for my $case (
	[ q{write(1, 3, repeat('x', 8193)::bytea)}, qr/8193 bytes is too long/ ],
	[ q{write(-1, 3, '')}, qr/file number -1 is out of range/ ],
	[ q{write(1, 4294967299, '')}, qr/block number 4294967299 is out of range/ ],
	[ q{write(1, 134217728, '')}, qr/between 0 and 134217727/ ],
	[ 'read(1, -1)', qr/block number -1 is out of range/ ],
	[ 'truncate(1, -1)', qr/block count -1 is out of range/ ],
	[ 'truncate(1, 4294967296)', qr/block count 4294967296 is out of range/ ],
	[ 'flush(-1)', qr/file number -1/ ],
	[ 'drop(-1)', qr/file number -1/ ])
{
	like($s->run("SELECT pagefile_$case->[0]"), $case->[1], "$case->[0] is refused");
}
$s->must('CREATE ROLE plain; SET ROLE plain');
like($s->run("SELECT pagefile_$_"), qr/permission denied/, "$_ needs a grant")
  for q{write(1, 3, '')}, 'read(1, 3)', 'flush(1)', 'truncate(1, 0)', 'drop(1)';
$s->must('RESET ROLE');
is($s->must('SELECT mark(1, 3)'), 'short', 'none of that changed the page');

$s->must(q{SELECT pagefile_write(2, 134217727, 'last'), pagefile_flush(2), buffers.drop_all()});
is($s->must('SELECT mark(2, 134217727)'), 'last', 'the last block can be stored');
$s->must('SELECT pagefile_drop(2)');

$s->must(fill(2, 300, 'a'));
is($s->must(intact(2, 300, 'a')), 300, 'a file can be larger than the pool');
$s->must('SELECT pagefile_truncate(2, 100), pagefile_truncate(2, 200)');
is($s->must(intact(2, 300, 'a')), 100, 'truncate keeps the first blocks');
is(-s "$directory/2", 100 * 8192, 'and never lengthens the file');
$s->must('SELECT pagefile_drop(2)');
ok(!-e "$directory/2", 'drop removes the file');
is($s->must(intact(2, 300, 'a')), 0, 'and its pages');

$s->must(q{SELECT pagefile_write(3, 0, 'kept')});
mkdir "$directory/3" or die "mkdir: $!";
like($s->run("SELECT pagefile_$_"), qr{could not \w+ file "pagefile/3"}, "$_ fails on a bad file")
  for 'read(3, 1)', 'flush(3)', 'truncate(3, 0)', 'drop(3)';
rmdir "$directory/3" or die "rmdir: $!";
$s->must('SELECT pagefile_flush(3)');
is(slurp_file("$directory/3"), pack('a8192', 'kept'), 'and none of them lost the dirty page');

for my $call ('truncate(4, 0)', 'drop(4)')
{
	$s->must(q{SELECT pagefile_write(4, 0, 'old')});
	$other->stop("SELECT pagefile_$call", 'discard-listed');
	$s->must($evict);
	ok(-s "$directory/4", "an eviction writes in the middle of $call");
	$s->start('SELECT mark(4, 0)')->await('waiting for the file',
		sub { $node->safe_psql('postgres', 'SELECT count(*) FROM pg_locks WHERE NOT granted') });
	$other->finish;
	is($s->finish, '', 'a reader waits, and does not see that page');
}

# Each client checks its own file, while the others read it, flush it and evict its pages.
$node->safe_psql('postgres', 'ALTER SYSTEM SET fsync = off');
$node->reload;
run_clients(
	$node, 'truncate and drop against eviction', 4, 100, q{
\set file 10 + :client_id
\set theirs random(10, 13)
\set keep random(-10, 30)
SELECT count(pagefile_write(:file, n, 'new')) FROM generate_series(0, 39) AS n;
SELECT count(pagefile_read(:theirs, n)) FROM generate_series(0, 39) AS n;
\if :keep < 0
SELECT pagefile_drop(:file), pagefile_flush(:theirs);
\else
SELECT pagefile_truncate(:file, :keep);
\endif
SELECT 1 / bool_and(mark(:file, n) = CASE WHEN n < :keep THEN 'new' ELSE '' END)::int
FROM generate_series(0, 39) AS n;
});
pool_is_sound($node);
$_->quit for $s, $other;

$node->safe_psql('postgres', fill(5, 300, 'b') . '; SELECT pagefile_flush(5);' . fill(6, 1, 'b'));
$node->stop('immediate');
$node->start;
is($node->safe_psql('postgres', intact(5, 300, 'b')), 300, 'flushed pages survive a crash');
is($node->safe_psql('postgres', intact(6, 1, 'b')), 0, 'an unflushed one did not');

for my $mode (qw(fast smart))
{
	$node->safe_psql('postgres', fill(5, 300, $mode));
	$node->stop($mode);
	$node->start;
	is($node->safe_psql('postgres', intact(5, 300, $mode)), 300, "all pages survive a $mode shutdown");
}

my $standby = start_standby($node, 'pagefile_standby');
$standby->safe_psql('postgres', fill(7, 30, 'c') . '; SELECT pagefile_truncate(7, 20)');
$standby->restart;
is($standby->safe_psql('postgres', intact(7, 30, 'c')), 20, 'also on a standby');
$standby->stop;

done_testing();
