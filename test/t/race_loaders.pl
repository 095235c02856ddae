# Backends that miss on the same page, against each other and against a drop.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node('loaders');
my ($main, $first, $second) = map { session($node) } 1 .. 3;
create_marked($main, 'cold', 1);

my $read = read_mark('cold', 0);
my $drop = q{SELECT buffers.drop_relation('cold')};

# Each race starts with an empty pool, and must end with this many copies of the page.
sub race
{
	my ($name, $copies, $steps) = @_;

	return subtest $name => sub {
		$main->must("$drop; SELECT buffers.reset_stats()");
		$steps->();
		is($main->must('SELECT used, pinned FROM buffers.summary'),
			"$copies|0", "$copies frame in use, and no pin");
		is($main->must('SELECT * FROM buffers.verify()'), '', 'the pool is sound');
	};
}

race 'the second loader finds the first one filling', 1, sub {
	$first->stop($read, 'load-mapped');
	$second->start($read)->sleeps;
	is($_->finish, '<cold 0>', 'a loader gets the page') for $first, $second;
	is(counted($main, qw(misses hits)), '1|1', 'it was loaded once');
};

race 'both loaders have taken a frame', 1, sub {
	$_->stop($read, 'load-indexed') for $first, $second;
	is($_->finish, '<cold 0>', 'a loader gets the page') for $second, $first;
	is(counted($main, qw(misses hits)), '1|1', 'it was loaded once');
};

race 'the loser of the race for the mapping waits for the winner', 1, sub {
	$first->stop($read, 'load-indexed');
	$second->stop($read, 'load-mapped');
	$first->advance->sleeps;
	is($_->finish, '<cold 0>', 'a loader gets the page') for $second, $first;
};

race 'a waiter is cancelled', 1, sub {
	$first->stop($read, 'load-mapped');
	$second->start($read)->sleeps;
	$main->must("SELECT pg_cancel_backend($second->{pid})");
	like($second->finish, qr/canceling statement/, 'it does not wait for the load');
	is($first->finish, '<cold 0>', 'the loader gets the page');
};

race 'a page is dropped while it is filled', 0, sub {
	$first->stop($read, 'load-mapped');
	is($main->run($drop), 1, 'the drop does not wait');
	is($first->finish, '<cold 0>', 'the loader gets the page');
};

race 'a waiter outlasts the drop of its page', 1, sub {
	$first->stop($read, 'load-mapped');
	$second->start($read)->sleeps;
	$main->must($drop);
	is($_->finish, '<cold 0>', 'a loader gets the page') for $first, $second;
	is(counted($main, 'misses'), 2, 'the waiter loaded it again');
};

race 'a page is loaded while its dropped frame is still linked', 1, sub {
	$main->must($read);
	$first->stop($drop, 'unlink');
	is($second->run($read), '<cold 0>', 'the loader does not wait');
	is($first->finish, 1, 'the drop takes only the old frame');
};

done_testing;
