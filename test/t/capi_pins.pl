# The C API's pins and locks, used rightly and wrongly.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use CapiTest;
use Test::More;

my $node = start_source_node('pins');
my $s = session($node);

sub steps
{
	my ($steps, $relation, $block) = @_;

	return $s->run("SELECT faulty_do('$steps', " . ($relation // 0) . ', ' . ($block // 0) . ')');
}

sub pinned
{
	return $s->must('SELECT pinned FROM buffers.summary');
}

$s->must('SET buffers.lookups = off');
is($s->must(over(3, 'max(faulty_add(1, 7))')), 3, 'a change is seen by the next pin');
is(counted($s, qw(hits misses writes)), '2|1|0', 'hits and misses are counted');
is($s->must('SELECT source, relfilenode, relation, block, dirty FROM buffers.pages'),
	'faulty|1||7|t', 'the page is shown with its source');
is($s->must('SELECT source, relfilenode, pages FROM buffers.relations'),
	'faulty|1|1', 'and so is its relation');

$s->must('SELECT faulty_add(2, 7), faulty_flush(1), faulty_flush(1)');
is($s->must('SELECT faulty_stored(1, 7), faulty_stored(2, 7), faulty_unsynced(1)'),
	'3|0|f', 'flush writes and syncs its own relation alone');
is(counted($s, 'writes'), 1, 'a clean page is not written again');

is($s->must('SELECT buffers.drop_all()'), 1, 'drop_all() drops the clean page');
is($s->must('SELECT faulty_get(2, 7), faulty_stored(2, 7)'), '1|0', 'and keeps the dirty one');
steps('drop', 2);

my $reads = calls($s, 'read');
is(steps('zero get unlock unpin', 1, 7), 0, 'a zeroed pin hides the stored page');
is(calls($s, 'read'), $reads, 'and reads nothing');
$s->must('SELECT faulty_flush(1)');
is($s->must('SELECT faulty_stored(1, 7)'), 0, 'it is dirty from the start');
$s->must('SELECT faulty_add(1, 7)');
is(steps('zero get unlock unpin', 1, 7), 0, 'it also replaces a cached page');

$s->must(over(10, 'count(faulty_add(3, n))'));
my $writes = calls($s, 'write');
steps('truncate', 3, 4);
is($s->must(over(10, q{string_agg(faulty_get(3, n)::text, '')})),
	'1111000000', 'truncate discards the tail');
steps('drop', 3);
is($s->must(over(10, 'sum(faulty_get(3, n))')), 0, 'drop discards the rest');
is(calls($s, 'write'), $writes, 'neither writes a page');
steps('pin lock drop add dirty unlock unpin flush', 3);
is($s->must('SELECT faulty_get(3, 0), faulty_stored(3, 0)'),
	'0|0', 'a change through a pin from before the drop goes nowhere');

for my $case (
	[ 'other unpin', qr/pin is not held/ ],
	[ 'pin unpin unpin', qr/pin is not held/ ],
	[ 'pin unpin other pin other unpin', qr/pin is not held/ ],
	[ 'pin unpin lock', qr/pin is not held/ ],
	[ 'pin get', qr/not locked$/ ],
	[ 'pin dirty', qr/not locked$/ ],
	[ 'pin unlock', qr/not locked$/ ],
	[ 'pin lock unlock unlock', qr/not locked$/ ],
	[ 'pin share dirty', qr/not locked exclusively/ ],
	[ 'pin lock unpin', qr/still locked/ ],
	[ 'pin share share', qr/already locked/ ],
	[ 'pin share other pin lock', qr/already locked/ ],
	[ 'pin lock other zero', qr/already locked/ ],
	[ 'pin badlock', qr/neither shared nor exclusive/ ],
	[ 'pin lock dirty flush', qr/cannot flush .* holding a page lock/ ],
	[ 'nosource pin', qr/page source 0 is not registered/ ],
	[ 'nosource drop', qr/page source 0 is not registered/ ],
	[ 'register', qr/only at server start/ ])
{
	like(steps($case->[0], 4), qr/ERROR: .*$case->[1]/, "\"$case->[0]\" is refused");
}
like(steps('pin', 4, -1), qr/block number 4294967295 is out of range/, 'so is the invalid block');
like(steps('unpin'), qr/pin is not held/, 'an abort has released the last pin');
is(pinned(), 0, 'no error left a pin');
is(steps('pin lock other pin unpin other add dirty unlock unpin flush', 4),
	1, 'a second pin on a locked page can be released');
is(steps('pin lock other next pin lock other unlock unpin other add dirty unlock unpin', 4),
	1, 'locks can be released in any order');

like(steps('pin lock', 4), qr/WARNING: +buffers pin leak/, 'a leak is reported at commit');
is(steps('pin lock get unlock unpin', 4), 1, 'and its lock is released');

$s->must(q{BEGIN; SAVEPOINT p});
steps('pin lock badlock', 4);
$s->must('ROLLBACK TO p');
is(pinned(), 0, 'a subtransaction\'s abort releases its pin');
is(steps('flush pin lock get unlock unpin', 4), 1, 'and its lock');
$s->must('COMMIT');

like(steps('pin next ' x 65, 5), qr/no unpinned frame.*may fill 64 of its 128/s,
	'sources cannot pin more than their share');
is(pinned(), 0, 'and that leaves no pin');

$s->must(over(64, 'count(faulty_add(6, n))'));
$writes = calls($s, 'write');
$s->must('SELECT faulty_add(6, 64)');
is(calls($s, 'write') - $writes, 1, 'a miss among dirty pages writes one');

run_clients(
	$node, 'counters in ten times the pool', 6, 1500, q{
\set block random(0, 1279)
\set hot random(0, 3)
\set chance random(1, 200)
SELECT faulty_add(7, :block), faulty_add(8, :hot), faulty_get(7, 1279 - :block);
\if :chance = 1
SELECT faulty_flush(7), faulty_flush(8);
\elif :chance = 2
SELECT buffers.drop_all();
\endif
});
is($s->must(over(1280, 'sum(faulty_get(7, n)), sum(faulty_get(8, n))')),
	'9000|9000', 'no increment is lost');
$s->must('SELECT faulty_flush(7), faulty_flush(8)');
is($s->must(over(1280, 'sum(faulty_stored(7, n)), sum(faulty_stored(8, n))')),
	'9000|9000', 'and a flush stores them all');
is(counted($s, 'writes'), calls($s, 'write'), 'stats counts every write');
pool_is_sound($node);

# Ordinary work goes on beside a full share of dirty pages that cannot be written.
$s->must(
	q{CREATE TABLE items AS SELECT n AS id, repeat('x', 100) FROM generate_series(1, 20000) AS n;
	  ALTER TABLE items ADD PRIMARY KEY (id);
	  VACUUM ANALYZE items;
	  SET buffers.lookups = on; SET enable_hashjoin = off; SET enable_mergejoin = off;
	  SET enable_memoize = off});
$s->must(over(500, 'count(faulty_add(9, n))'));
$s->must(over(64, 'count(faulty_add(9, 499 - n))'));
my $dirty = dirty_pages($s);
cmp_ok($dirty, '>=', 60, 'the sources\' share is dirty');
my $all_calls = q{SELECT faulty_calls('read') + faulty_calls('write') + faulty_calls('sync')};
my $calls = $s->must($all_calls);
inject($s, $_, 'fail') for qw(read write sync);
is($s->must(over(300, q{count(buffers.read('items', n))})), 300, 'table pages pass through the rest');
$s->must('SELECT buffers.reset_stats()');
is($s->must(over(5000, 'count(repeat)') . ' JOIN items ON id = n % 500 + 1'), 5000, 'a join runs');
is(counted($s, 'lookups >= 5000', 'hits > 0'), 't|t', 'and the pool serves it');
$s->must('DROP TABLE items; CHECKPOINT');
is($s->must($all_calls), $calls, 'none of that ran a callback');
is(dirty_pages($s), $dirty, 'or lost a dirty page');
inject($s, $_, 'nothing') for qw(read write sync);
pool_is_sound($node);

done_testing();
