# Evictors skip the seats of idle backends, and must never skip one that holds a pin.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node('seats', 'buffers.size' => '1MB', max_connections => 100);
my $main = session($node);
my $ballast = pin_all_but($main, 1);

create_marked($main, $_, 1) for qw(old new);
$main->must(
	q{CREATE FUNCTION seat() RETURNS int AS 'buffers', 'buffers_test_seat' LANGUAGE c;
	  CREATE FUNCTION listed(int) RETURNS bool AS 'buffers', 'buffers_test_seat_is_listed' LANGUAGE c;
	  CREATE FUNCTION unlist(int) RETURNS void AS 'buffers', 'buffers_test_unlist_seat' LANGUAGE c});

my $read_old = read_mark('old', 0);
my $read_new = read_mark('new', 0);
my $no_frame = qr/ERROR: +no unpinned frame/;

# Enough to push the reader's seat into the list's second word.
$main->must($read_old);
my @idle = map { session($node) } 1 .. 66;
$_->must($read_old) for @idle;

my ($reader, $evictor, $reviewer) = map { session($node) } 1 .. 3;
my $seat = $reader->must('SELECT seat()');
my $unlist = "SELECT unlist($seat)";
my $count_listed = 'SELECT count(*) FROM generate_series(0, 99) AS n WHERE listed(n)';

sub is_listed { return $main->must("SELECT listed($seat)") eq 't' }

cmp_ok($seat, '>', 64, 'the reader has a high seat');
ok(!is_listed(), 'a seat that has never held a pin is not listed');
cmp_ok($main->must($count_listed), '>=', 66, 'one that has is, while nobody reads the slots');

$reader->stop(read_mark('ballast', 0), 'validate-header-read');
ok( $node->poll_query_until(
		'postgres',
		"SELECT ($count_listed) <= 5 FROM buffers.read('old', 0) o, buffers.read('new', 0) n"),
	'evictions take idle seats off the list');
ok(is_listed(), 'but not one that holds a pin');
is($reader->finish, '<ballast 0>', 'whose reader gets its page');

# Each race starts with the page of "old" in the frame and the reader's seat listed.
sub race
{
	my ($name, $steps) = @_;

	return subtest $name => sub {
		$reader->must("$read_old; $read_old; SELECT buffers.reset_stats()");
		$steps->();
		is($main->must('SELECT pinned FROM buffers.summary'), $ballast, 'no pin is left');
		is($main->must('SELECT * FROM buffers.verify()'), '', 'the pool is sound');
	};
}

race 'an unlisted seat pins again' => sub {
	$reviewer->must($unlist);
	ok(!is_listed(), 'the seat is off the list');
	$reader->stop($read_old, 'validate-header-read');
	like($evictor->run($read_new), $no_frame, 'the evictor sees its next pin');
	is($reader->finish, '<old 0>', 'the reader gets its page');
	is(counted($main, 'pin_retries'), 0, 'in a slot');
};

race 'a frame is evicted before its pin is listed' => sub {
	$reviewer->must($unlist);
	$reader->stop($read_old, 'seat-listing');
	is($evictor->run($read_new), '<new 0>', 'the evictor takes the frame');
	is($reader->finish, '<old 0>', 'the reader gets its page');
	is(counted($main, qw(pin_retries misses)), '1|2', 'by giving up the pin and loading it');
};

for my $point (qw(pin-published validate-header-read))
{
	race "a review meets a pin at $point" => sub {
		$reader->stop($read_old, $point);
		$reviewer->must($unlist);
		ok(is_listed(), 'the seat stays');
		like($evictor->run($read_new), $no_frame, 'the evictor leaves the frame');
		is($reader->finish, '<old 0>', 'the reader gets its page');
	};
}

for my $point (qw(seat-locked seat-empty seat-unlisted))
{
	race "a pin meets a review at $point" => sub {
		$reviewer->stop($unlist, $point);
		$reader->stop($read_old, 'validate-header-read');
		$reviewer->finish;
		ok(!is_listed(), 'the seat leaves the list');
		like($evictor->run($read_new), $no_frame, 'the evictor leaves the frame');
		is($reader->finish, '<old 0>', 'the reader gets its page');
		is(counted($main, 'pin_retries'), 1, 'under a counted pin');
		$reader->must($read_old);
		ok(is_listed(), 'its next pin lists the seat');
	};
}

$reader->quit;
ok($node->poll_query_until('postgres', "SELECT NOT listed($seat)"),
	'a backend takes its seat off the list as it exits');

done_testing;
