# Pins against eviction and dropping, in a pool that has one frame to give.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node('pins', 'buffers.size' => '1MB');
my ($main, $reader, $evictor, $dropper) = map { session($node) } 1 .. 4;
my $ballast = pin_all_but($main, 1);
create_all_pages($node);
create_marked($main, $_, 1) for qw(old new);

my $read_old = read_mark('old', 0);
my $read_new = read_mark('new', 0);
my $drop_old = q{SELECT buffers.drop_relation('old')};
my $no_frame = qr/ERROR: +no unpinned frame/;

sub occupant
{
	return $main->must(q{SELECT relation FROM all_pages WHERE relation <> 'ballast'::regclass});
}

# Each race starts with the page of "old" in the frame, and must leave no pin behind.
sub race
{
	my ($name, $steps) = @_;

	return subtest $name => sub {
		$main->must("$read_old; SELECT buffers.reset_stats()");
		$steps->();
		is($main->must('SELECT pinned FROM buffers.summary'), $ballast, 'no pin is left');
		is($main->must('SELECT * FROM buffers.verify()'), '', 'the pool is sound');
	};
}

for my $point (qw(pin-published validate-header-read))
{
	race "eviction meets a pin at $point" => sub {
		$reader->stop($read_old, $point);
		like($evictor->run($read_new), $no_frame, 'the evictor leaves the frame');
		is($reader->finish, '<old 0>', 'the reader gets its page');
	};
}

race 'a frame is evicted between finding and pinning' => sub {
	$reader->stop($read_old, 'pin-found');
	is($evictor->run($read_new), '<new 0>', 'the evictor takes the frame');
	is($reader->finish, '<old 0>', 'the reader gets its page');
	is(counted($main, qw(pin_retries misses)), '1|2', 'by giving up the pin and loading it');
};

for my $point (qw(claim-locked claim-slots-empty))
{
	race "a pin arrives under the header lock, at $point" => sub {
		$evictor->stop($read_new, $point);
		$reader->stop($read_old, 'validate-header-read');
		like($evictor->finish, $no_frame, 'the evictor leaves the frame');
		is($reader->finish, '<old 0>', 'the reader gets its page');
	};
}

race 'a pin comes and goes under the header lock' => sub {
	$evictor->stop($read_new, 'claim-slots-empty');
	is($reader->run($read_old), '<old 0>', 'the reader does not wait');
	is($evictor->finish, '<new 0>', 'the evictor takes the frame afterwards');
};

race 'a pin is published after the evictor has read the slots' => sub {
	$evictor->stop($read_new, 'claim-slots-empty');
	$reader->stop($read_old, 'pin-published');
	is($evictor->finish, '<new 0>', 'the evictor takes the frame');
	is($reader->finish, '<old 0>', 'the reader gets its page');
	is(counted($main, 'pin_retries'), 1, 'by giving up the pin');
};

race 'a drop meets a pin in a slot' => sub {
	$reader->stop($read_old, 'validate-header-read', 'claim-slots-empty');
	is($dropper->run($drop_old), 1, 'the drop does not wait');
	is(occupant(), '', 'the page has gone');
	like($evictor->run($read_new), $no_frame, 'its frame is not given away');
	is($reader->advance->finish, '<old 0>', 'the reader gets its page');
	is($evictor->run($read_new), '<new 0>', 'its unpin frees the frame');
};

race 'a drop meets a counted pin' => sub {
	my $frame = $reader->must(q{SELECT buffers.pin('old', 0)});

	is($dropper->run($drop_old), 1, 'the drop does not wait');
	like($evictor->run($read_new), $no_frame, 'the frame is not given away');
	$reader->stop("SELECT buffers.unpin($frame)", 'claim-slots-empty')->finish;
	is($evictor->run($read_new), '<new 0>', 'the last unpin frees it');
};

for my $point (qw(pin-found pin-published))
{
	race "a page is dropped while its reader is at $point" => sub {
		$reader->stop($read_old, $point);
		is($dropper->run($drop_old), 1, 'the drop does not wait');
		is($reader->finish, '<old 0>', 'the reader gets its page');
		is(counted($main, qw(hits misses)), '0|1', 'by loading it again');
	};
}

race 'a listed frame is given to another table before it is dropped' => sub {
	$dropper->stop($drop_old, 'discard-listed');
	is($evictor->run($read_new), '<new 0>', 'the evictor takes the frame');
	is($dropper->finish, 0, 'nothing is dropped');
	is(occupant(), 'new', 'the new page stays');
};

race 'a page is dropped under the header lock' => sub {
	$evictor->stop($read_new, 'claim-slots-empty');
	is($dropper->run($drop_old), 1, 'the drop does not wait');
	is($evictor->finish, '<new 0>', 'the evictor gets the frame');
	is(counted($main, 'evictions'), 0, 'without unlinking it a second time');
};

race 'a drop meets an evicted page that is still linked' => sub {
	$evictor->stop($read_new, 'unlink');
	is($dropper->run($drop_old), 0, 'the page is left to the evictor');
	is($main->must('SELECT * FROM buffers.verify()'), '', 'this is no broken invariant');
	is($evictor->finish, '<new 0>', 'the evictor gets the frame');
};

$reader->stop($read_old, 'unlink');
ok($node->stop('immediate'), 'a stopped backend lets an immediate shutdown through');

done_testing;
