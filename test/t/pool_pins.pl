# How long pins last, and what a pinned page or a pinned pool does to others.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node('main', 'buffers.size' => '1MB');
my $main = session($node);

create_marked($main, 'item', 200);
$main->must('VACUUM item');

my $read_all = "SELECT count(buffers.read('item', n)) FROM generate_series(0, 199) AS n";

sub used_and_pinned
{
	return $main->must('SELECT used, pinned FROM buffers.summary');
}

sub pinned
{
	return $main->must('SELECT pinned FROM buffers.summary');
}

sub terminate
{
	my ($session) = @_;

	$main->must("SELECT pg_terminate_backend($session->{pid}, 180000)");
	$session->abandon;
	return;
}

# A backend that waits for another's load holds a pin, and can be interrupted with it.
# The test is made while its transaction, if it has one, is still open.
sub interrupt_waiter
{
	my ($sql, $interrupt, $name) = @_;
	my ($loader, $waiter) = (session($node), session($node));

	$main->must('SELECT buffers.drop_all()');
	$loader->stop(read_mark('item', 0), 'load-mapped');
	$waiter->start($sql)->sleeps;
	$interrupt->($waiter);
	$loader->finish;
	is(used_and_pinned(), '1|0', "no pin is left after $name");
	return;
}

sub cancel_expecting
{
	my ($output) = @_;

	return sub {
		my ($session) = @_;

		$main->must("SELECT pg_cancel_backend($session->{pid})");
		like($session->finish, $output, 'the wait is cancelled');
	};
}

my $read = read_mark('item', 0);
my $cancel = cancel_expecting(qr/ERROR:  canceling statement/);

interrupt_waiter($read, $cancel, 'a cancel');
interrupt_waiter("BEGIN; SELECT buffers.pin('item', 0)", $cancel, 'an error in a transaction');
interrupt_waiter("BEGIN; SAVEPOINT s; $read", $cancel, 'an error under a savepoint');
interrupt_waiter(
	q{BEGIN; DO $$ BEGIN PERFORM buffers.read('item', 0);
				EXCEPTION WHEN query_canceled THEN RAISE NOTICE 'caught'; END $$},
	cancel_expecting(qr/caught/), 'an exception block');
interrupt_waiter($read, \&terminate, 'termination');

my $holder = session($node);

$holder->run("BEGIN; SAVEPOINT s; SELECT buffers.pin('item', 1), buffers.read('item', 200)");
$holder->must("ROLLBACK TO s; SELECT buffers.pin('item', 2); ROLLBACK");
is(pinned(), 2, 'session pins outlast errors and rollbacks');

my $frame = $main->must('SELECT frame FROM buffers.pages WHERE block = 1');

like($main->run("SELECT buffers.unpin($frame)"),
	qr/holds no pin/, "one session cannot release another's pin");
terminate($holder);
is(pinned(), 0, 'termination releases session pins');

$node->safe_psql('postgres', "SELECT buffers.pin('item', n % 50) FROM generate_series(1, 100) n");
ok($node->poll_query_until('postgres', 'SELECT pinned = 0 FROM buffers.summary'),
	'so does disconnecting');

# None of these may wait for the pin, which is held until after it has returned.
$holder = session($node);
for my $drop ("SELECT buffers.drop_relation('doomed')",
	'SELECT buffers.drop_all()', 'TRUNCATE doomed', 'DROP TABLE doomed')
{
	$main->must('DROP TABLE IF EXISTS doomed; SELECT buffers.drop_all()');
	create_marked($main, 'doomed', 1);
	$frame = $holder->must("SELECT buffers.pin('doomed', 0)");
	$main->must($drop);
	is(used_and_pinned(), '0|1', "$drop: the page goes, and the frame stays pinned");
	$main->must($read_all);
	is(used_and_pinned(), '127|1', '... and is not reused');
	$holder->must("SELECT buffers.unpin($frame)");
	$main->must($read_all);
	is(used_and_pinned(), '128|0', '... until it is unpinned');
}

for my $drop ('drop_all()', "drop_relation('item')")
{
	$main->must($read_all);
	$holder->stop("SELECT buffers.$drop", 'unlink:128');
	is($main->run(read_mark('item', 0)), '<item 0>', "$drop leaves frames for others meanwhile");
	$holder->finish;
}

$main->must("SELECT buffers.drop_all();\n\\set VERBOSITY verbose\nSELECT");
pin_all_but($holder, 0);
for my $call ("read('item', 0)", "pin('item', 0)", "prewarm('item', 0, 9)")
{
	like($main->run("SELECT buffers.$call"),
		qr/ERROR:  53000: no unpinned frame.*HINT: /s, "$call fails in a fully pinned pool");
}
is($main->must(read_mark('ballast', 5)), '<ballast 5>', 'its pages can still be read');
is($main->must('SELECT sum(pins) FROM buffers.pages'), 128, 'the errors left no pin');
$holder->must('SELECT buffers.unpin(77)');
is($main->must($read_all), 200, 'one frame is enough');
is($main->must("SELECT frame, block FROM buffers.pages WHERE relation = 'item'::regclass"),
	'77|199', '... and no pinned page was evicted');

pool_is_sound($node);
ok(!$node->log_contains('pin leak'), 'no leak was reported');

done_testing();
