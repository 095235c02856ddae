# Reads, writes and syncs that fail or are slow, and those who wait for them.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use CapiTest;
use Test::More;

my $node = start_source_node('faults');
my ($s, $first, $second) = map { session($node) } 1 .. 3;

# Touches enough clean pages to evict every other page of the sources.
my $evict = over(600, 'count(faulty_get(15, n))');

sub waits_for
{
	my ($session, $event) = @_;
	my $query = "SELECT wait_event FROM pg_stat_activity WHERE pid = $session->{pid}";

	return $session->await("waiting for $event", sub { $s->must($query) eq $event });
}

inject($s, 'read', 'fail');
like(
	$s->run('SELECT faulty_get(1, 5)'),
	qr{could not read: Input/output error.*reading block 5 of relation 0/0/1 of page source "faulty"}s,
	'a failed read reports its error and its page');
is($s->must('SELECT count(*) FROM buffers.pages WHERE source = \'faulty\''), 0, 'and leaves no page');

my $reads = calls($s, 'read');
await_call($s, $first, 'read', 'SELECT faulty_add(1, 5)');
$second->start('SELECT faulty_add(1, 5)')->sleeps;
inject($s, 'read', 'nothing');
is($first->finish + $second->finish, 1 + 2, 'two backends miss on one page');
is(calls($s, 'read') - $reads, 1, 'and one reads it');

await_call($s, $first, 'read', 'SELECT faulty_get(1, 6)');
$second->start('SELECT faulty_get(1, 6)')->sleeps;
inject($s, 'read', 'fail');
like($_->finish, qr/could not read/, 'a failed read wakes the waiter, who tries for itself')
  for $first, $second;

await_call($s, $first, 'read', 'SELECT faulty_get(1, 6)');
$second->start('SELECT faulty_get(1, 6)')->sleeps;
$s->must("SELECT pg_cancel_backend($first->{pid})");
like($first->finish, qr/canceling statement/, 'a read can be cancelled');
inject($s, 'read', 'nothing');
is($second->finish, 0, 'and the waiter then gets the page');

my $unread = 0;
for my $case ([ fail => qr/Input\/output error/ ], [ full => qr/No space left/ ],
	[ reenter => qr/from a page source's callback/ ])
{
	my ($action, $error) = @$case;

	$s->must(q{SELECT faulty_do('drop', 1), faulty_do('drop', 2), faulty_add(2, 0)});
	inject($s, 'write', $action);
	like($s->run('SELECT faulty_flush(2)'), $error, "$action: flush reports the write's error");
	like($s->run($evict), qr{$error.*writing block 0 of relation 0/0/2}s, "$action: so does eviction");

	# The clock may have to go round once, past that page again, to age the others.
	my $refused = grep { $s->run('SELECT faulty_get(14, ' . $unread++ . ')') ne '0' } 1 .. 10;
	cmp_ok($refused, '<=', 2, "$action: later misses take other frames");
	is(dirty_pages($s), 1, "$action: the page stays dirty");
	inject($s, 'write', 'nothing');
	$s->must('SELECT faulty_flush(2)');
	is($s->must('SELECT faulty_stored(2, 0)'), 1, "$action: a later flush stores it");
}

$s->must('SELECT faulty_add(2, 0)');
inject($s, 'write', 'exit');
like(($node->psql('postgres', 'SELECT faulty_flush(2)'))[2], qr/FATAL/, 'a backend exits in a write');
inject($s, 'write', 'nothing');
$s->must('SELECT faulty_flush(2)');
is($s->must('SELECT faulty_stored(2, 0)'), 2, 'and another one stores the page');

$s->must('SELECT faulty_add(2, 0)');
my $writes = calls($s, 'write');
await_call($s, $first, 'write', $evict);
$second->start('SELECT faulty_flush(2)')->sleeps;
inject($s, 'write', 'nothing');
$_->finish for $first, $second;
is(calls($s, 'write') - $writes, 1, 'flush waits for an eviction\'s write, and does not repeat it');
is($s->must('SELECT faulty_stored(2, 0), faulty_unsynced(2)'), '3|f', 'but syncs it');

$s->must('SELECT faulty_add(2, 0)');
await_call($s, $first, 'write', $evict);
$second->start('SELECT faulty_flush(2)')->sleeps;
inject($s, 'write', 'full');
like($_->finish, qr/No space left/, 'a failed write wakes the waiter, who tries for itself')
  for $first, $second;
inject($s, 'write', 'nothing');
$s->must('SELECT faulty_flush(2)');

$s->must('SELECT faulty_add(6, 0)');
await_call($s, $first, 'write', 'SELECT faulty_flush(6)');
$s->must('SELECT faulty_add(6, 0)');
inject($s, 'write', 'nothing');
$first->finish;
is($s->must('SELECT faulty_stored(6, 0), dirty FROM buffers.summary'),
	'1|1', 'a page marked dirty during its write stays dirty');
$s->must('SELECT faulty_flush(6)');

for my $step (qw(truncate drop))
{
	$s->must('SELECT faulty_add(3, 9)');
	await_call($s, $first, 'write', $evict);
	$second->start("SELECT faulty_do('$step', 3, 9)")->sleeps;
	$s->must("SELECT pg_cancel_backend($second->{pid})");
	inject($s, 'write', 'nothing');
	$_->finish for $first, $second;
	is($s->must('SELECT faulty_stored(3, 9), faulty_get(3, 9)'),
		'0|0', "$step outwaits an eviction's write, even if cancelled");
}

my $earlier = qr{an earlier sync of relation 0/0/4 of page source "faulty" failed};
for my $action (qw(fail full reenter exit))
{
	inject($s, 'sync', $action);
	like(
		($node->psql('postgres', 'SELECT faulty_add(4, 0), faulty_flush(4)'))[2],
		qr{syncing relation 0/0/4},
		"$action: flush reports the sync's error");
	inject($s, 'sync', 'nothing');
	like($s->run('SELECT faulty_flush(4)'), $earlier, "$action: the next flush fails too");
	is($s->run(q{SELECT faulty_do('drop flush', 4)}), 0, "$action: until the relation is dropped");
}

await_call($s, $first, 'sync', 'SELECT faulty_flush(4)');
waits_for($second->start('SELECT faulty_flush(4)'), 'BuffersSync');
inject($s, 'sync', 'fail');
like($first->finish, qr/could not sync/, 'of two flushes at once, one fails its sync');
like($second->finish, $earlier, 'and the other does not report success');
inject($s, 'sync', 'nothing');
like($s->run(q{SELECT faulty_do('truncate sync', 4)}), $earlier, 'truncating keeps the failure');
is($s->run('SELECT faulty_flush(5)'), 0, 'other relations are not affected');
like($first->run('SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(10)'),
	qr/canceling statement/, 'a backend can be cancelled after its sync has failed');

await_call($s, $first, 'sync', 'SELECT faulty_flush(5)');
$second->must(q{SELECT faulty_add(5, 0)});
waits_for($second->start('SELECT faulty_flush(5)'), 'BuffersSync');
my $syncs = calls($s, 'sync');
inject($s, 'sync', 'nothing');
$_->finish for $first, $second;
is(calls($s, 'sync') - $syncs, 1, 'a page written during a sync gets a sync of its own');

await_call($s, $first, 'sync', 'SELECT faulty_flush(5)');
waits_for($second->start(q{SELECT faulty_do('drop', 5)}), 'BuffersSync');
inject($s, 'sync', 'nothing');
is($first->finish . $second->finish, '00', 'drop outwaits a sync');

# The ledger has room for 2,048 relations of a source.
$s->must(over(6000, 'count(faulty_add(100 + n, 0))'));
my $unsynced = $s->must(over(6000, 'count(*) FILTER (WHERE faulty_unsynced(100 + n))'));
cmp_ok($unsynced, '>', 1000, 'a sync is put off while the ledger has room');
cmp_ok($unsynced, '<=', 2048, 'relations that do not fit the ledger are synced');
like($s->run('SELECT faulty_flush(4)'), $earlier, 'and do not push a failure out');

$s->must(
	q{CREATE FUNCTION pg_temp.flush_error(relation int) RETURNS text LANGUAGE plpgsql AS $$
	  BEGIN PERFORM faulty_flush(relation); RETURN NULL;
	  EXCEPTION WHEN io_error THEN RETURN SQLERRM; END $$});
inject($s, 'sync', 'fail');
$s->must(over(6000, 'count(pg_temp.flush_error(100 + n))'));
inject($s, 'sync', 'nothing');
is($s->must(over(6000, 'count(pg_temp.flush_error(100 + n))')),
	6000, 'with more failures than the ledger holds, none turns into a success');
like($s->run('SELECT faulty_flush(7000)'), qr/too many relations .* failed to sync/, 'it says so');
is($s->run(over(200, 'count(pagefile_flush(n))')), 200, 'other sources can still sync');
$s->must(over(6100, q{count(faulty_do('drop', n))}));
is($s->run('SELECT faulty_flush(7000)'), 0, 'dropping them makes room');

is($s->must('SELECT pinned FROM buffers.summary'), 0, 'no failure left a pin');
pool_is_sound($node);

done_testing();
